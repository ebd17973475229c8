"""From landed files to a table for each region."""

from pyspark import pipelines as dp
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from units import celsius

spark = SparkSession.active()


@dp.table(comment="Readings as the stations sent them.")
def raw_readings() -> DataFrame:
    return (
        spark.readStream.format("cloudFiles")
        .option("cloudFiles.format", "json")
        .schema("station STRING, taken_at TIMESTAMP, fahrenheit DOUBLE")
        .load(spark.conf.get("landing"))
    )


@dp.table(comment="Readings that a thermometer could have given.")
@dp.expect_or_drop("plausible", "celsius BETWEEN -60 AND 60")
def readings() -> DataFrame:
    raw = spark.readStream.table("raw_readings").dropna(subset=["fahrenheit"])
    return raw.select("station", "taken_at", F.udf(celsius, "double")("fahrenheit").alias("celsius"))


@dp.materialized_view(comment="The mean of each station and day.")
def daily() -> DataFrame:
    return (
        spark.read.table("readings")
        .join(spark.read.table("stations"), "station")
        .groupBy("region", "station", F.to_date("taken_at").alias("day"))
        .agg(F.round(F.avg("celsius"), 1).alias("mean"))
    )


def declare_region(region: str) -> None:
    @dp.materialized_view(name=f"daily_{region}")
    def of_region() -> DataFrame:
        return spark.read.table("daily").filter(F.col("region") == region).drop("region")


for name in ("north", "south"):
    declare_region(name)
