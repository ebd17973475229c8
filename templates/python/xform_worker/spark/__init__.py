"""Declarative pipelines: dlt, pyspark.pipelines and the DataFrames that they return."""
