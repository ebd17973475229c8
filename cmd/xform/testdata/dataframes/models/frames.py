"""Datasets whose rows must be the same under xform and under PySpark."""

import datetime
import decimal

import pandas as pd
from pyspark import pipelines as dp
from pyspark.sql import Row, Window
from pyspark.sql import functions as F
from pyspark.sql.functions import *
from pyspark.sql.types import *

ORDERS = "id INT, customer BIGINT, Amount DOUBLE, placed DATE, status STRING, payload STRING, `数量` INT"
CUSTOMERS = (
    StructType()
    .add("id", LongType())
    .add("name", StringType())
    .add("boss", "long")
    .add("seen", TimestampType())
    .add("address", StructType([StructField("city", StringType()), StructField("zip", IntegerType())]))
    .add("tags", ArrayType(StringType()))
)


def order_files():
    return spark.read.option("header", True).option("escape", '"').schema(ORDERS).csv("data/orders.csv")


@dp.materialized_view
def orders():
    return order_files()


@dp.temporary_view
def customers():
    return spark.read.format("json").schema(CUSTOMERS).load("data/customers.json")


def case(function):
    @dp.materialized_view(name=function.__name__)
    def _():
        return function(spark.read.table("orders"), spark.table("customers"))


@udf(returnType=IntegerType())
def length_or_zero(text):
    return len(text or "")


@pandas_udf("double")
def halved(values: pd.Series) -> pd.Series:
    return values / 2


@case
def selected(o, c):
    return o.select("ID", o.customer, o["Amount"], col("数量") * 2, upper("status"), col("id").cast("string").alias("a b.c"), lit(1.5).alias("x"))


@case
def filtered(o, c):
    return o.filter(col("status").isin("new", "paid") & ~o.Amount.isNull()).where("id < 6").filter(col("placed").isNotNull()).drop("payload")


@case
def filtered_by_dropped(o, c):
    return o.select("id").filter(col("amount") > 5).orderBy(desc("placed"), "id").limit(2)


@case
def none_listed(o, c):
    return o.filter(col("id").isin([])).select("id")


@case
def columns_added(o, c):
    return (
        o.withColumn("AMOUNT", abs(col("Amount")))
        .withColumn("size", when(col("amount") > 50, "large").when(col("amount") > 5, "medium").otherwise(None))
        .withColumn("label", concat(col("status"), lit("-"), col("id")))
        .withColumn("most", greatest("amount", "数量", lit(4)))
        .withColumn("known", coalesce("status", lit("it's \\ unknown")))
        .withColumn("ratio", col("id") / 4)
        .withColumn("whole", col("amount").cast(IntegerType()))
        .withColumnRenamed("missing", "other")
        .withColumnRenamed("STATUS", "state")
        .drop("payload", "missing")
    )


@case
def dates(o, c):
    return o.select(
        "id",
        to_date(lit("2024-03-05")).alias("plain"),
        to_date(lit("05/03/2024"), "dd/MM/yyyy").alias("patterned"),
        datediff(lit("2024-03-05"), "placed").alias("days"),
        (datediff(current_date(), "placed") > 0).alias("past"),
        (to_date(current_timestamp()) == current_date()).alias("today"),
        date_add("placed", 1).alias("next"),
        date_format("placed", "yyyy/MM").alias("month"),
        year("placed"),
        lit(datetime.date(2020, 1, 2)).alias("day"),
    )


@case
def intervals(o, c):
    return c.select("id", expr("seen + interval 2 hours").alias("later"), hour("seen").alias("hour")).filter("name RLIKE '^[A-Za-z]+( \\\\w+)?$'")


@case
def json_values(o, c):
    shape = StructType([StructField("tags", ArrayType(StringType()))])
    return o.filter("id != 4").select("id", get_json_object("payload", "$.ship.city").alias("city"), from_json("payload", shape).tags.alias("tags"))


@case
def file_names(o, c):
    return order_files().select("id").withColumn("file", regexp_extract(input_file_name(), "[^/]+$", 0))


@case
def file_metadata(o, c):
    return order_files().filter("id = 1").select("id", "_metadata.file_name")


@case
def aggregated(o, c):
    return o.groupBy("status").agg(
        count("*"), count("amount"), F.countDistinct("customer"), sum("Amount"), sum("id").alias("ids"), avg("id"), min("placed"), max("id"), stddev("id")
    )


@case
def summed(o, c):
    return o.groupBy(o.customer, lit(2).alias("two")).sum("Amount", "id").withColumnRenamed("sum(Amount)", "total")


@case
def summed_whole(o, c):
    return o.select("id", "status", "Amount").groupBy().sum().crossJoin(o.agg({"id": "max"})).crossJoin(o.select(count(lit(1)).alias("n")))


@case
def counted_by_expression(o, c):
    return o.groupBy(month("placed").alias("month")).count().filter(col("count") > 1)


@case
def rolled_up(o, c):
    return o.filter("status is not null").rollup("status", "customer").agg(sum("id").alias("ids"))


@case
def pivoted(o, c):
    return o.groupBy("customer").pivot("status").count()


@case
def unpivoted(o, c):
    return o.filter("id < 3").unpivot("id", ["customer", "数量"], "what", "value")


@case
def windowed(o, c):
    recent = Window.partitionBy(year("placed")).orderBy(desc("amount"), "id")
    return o.select("id", row_number().over(recent).alias("place"), sum("id").over(recent.rowsBetween(Window.unboundedPreceding, 0)).alias("running"))


@case
def time_windows(o, c):
    return c.groupBy(window("seen", "12 hours")).count().select("window.start", col("window.end"), "count")


@case
def sorted_twice(o, c):
    return o.orderBy("id").orderBy(col("amount").desc(), o.id.desc()).select("id").limit(3)


@case
def nulls_sort_first(o, c):
    return o.sort("amount", "id", ascending=[True, False]).limit(3).select("id")


@case
def joined_by_name(o, c):
    people = c.select(col("id").alias("customer"), "name")
    parts = [o.select("id", "customer").join(people, "customer", how).withColumn("how", lit(how)) for how in ("inner", "left", "right", "full_outer")]
    return parts[0].union(parts[1]).unionAll(parts[2]).unionByName(parts[3].select("how", "name", "id", "customer"))


@case
def joined_by_condition(o, c):
    joined = o.join(c, o.customer == c.id, "left").withColumn("one", lit(1)).filter(c.id.isNotNull())
    return joined.drop(o.id).select("id", "name", o.Amount, c.address.city.alias("city"), "one")


@case
def joined_with_itself(o, c):
    return c.alias("a").join(c.alias("b"), col("a.boss") == col("b.id"), "left").select("a.id", col("b.name").alias("boss_name"), "a.address.zip")


@case
def joined_with_its_totals(o, c):
    totals = o.groupBy("customer").agg(max("id").alias("last"))
    return o.join(F.broadcast(totals), ["customer"]).filter(o.id == totals.last).select(o["*"]).drop("payload")


@case
def joined_to_test(o, c):
    return o.join(c, o.customer == c.id, "left_anti").select("id").union(o.join(c, [o.customer == c.id, c.boss > 0], "semi").select(-o.id))


@case
def hidden_key(o, c):
    people = c.withColumnRenamed("id", "customer")
    return o.join(people, "customer", "left").filter(people.customer.isNull()).select("id")


@case
def sets(o, c):
    left, right = o.select("customer"), c.select("id")
    return left.subtract(right).union(left.exceptAll(right)).union(left.intersect(right)).union(left.distinct())


@case
def united_loosely(o, c):
    return o.select("id", "status").unionByName(c.select("name", "id"), allowMissingColumns=True).cache().repartition(3).repartition("id").coalesce(1)


@case
def without_duplicates(o, c):
    return o.withColumn("row_num", lit(7)).dropDuplicates(["placed", "Amount"]).select("placed", "Amount", "row_num")


@case
def nulls_filled(o, c):
    return o.drop("payload").fillna(0).na.fill("none").fillna({"placed": "2000-01-01"}).replace("new", "fresh").replace([7], [8])


@case
def nulls_dropped(o, c):
    return o.dropna().select("id").union(o.na.drop(subset=["placed", "status"]).select("id")).union(o.dropna(thresh=6).select("id"))


@case
def nested(o, c):
    return c.filter("id != 20").select("id", "address.*", struct("name", col("boss").alias("Chief")).alias("pair"), c.tags[0].alias("first"), transform("tags", lambda t: upper(t)).alias("loud"))


@case
def fields_edited(o, c):
    address = c.address.withField("zip", col("id").bitwiseAND(12)).withField("Known", lit(True)).dropFields("city")
    return c.select(address.alias("address"), col("id").alias("key").cast("int"), col("name").alias("raw__name__"))


@case
def exploded(o, c):
    return c.select("id", explode("tags")).union(c.withColumn("tag", explode_outer(c.tags)).select("id", "tag"))


@case
def exploded_with_places(o, c):
    return c.select("id", posexplode("tags"))


@case
def through_sql(o, c):
    o.filter("id > 1").createOrReplaceTempView("later")
    return spark.sql("select l.id, c.name from later l join customers c on l.customer = c.id where l.id < :most", args={"most": 6}).selectExpr("id * 2 as twice", "name")


@case
def by_columns(o, c):
    texts = [field.name for field in o.schema.fields if isinstance(field.dataType, StringType)]
    return o.select(*[col(name).alias(name.lower()) for name in o.columns if name not in texts], lit(f"{o.isStreaming} {c.dtypes}").alias("about"))


@case
def by_actions(o, c):
    first = c.orderBy("id").first()
    total = o.agg(sum("id").alias("total")).collect()[0]["total"]
    frame = o.toPandas()
    about = f"{o.count()} {total!r} {first.address.city} {first['tags']} {first.seen} {frame['id'].sum()} {frame['数量'].dtype} {o.filter('false').first()}"
    return spark.range(2).withColumn("about", lit(about))


@case
def created(o, c):
    rows = [(1, None, decimal.Decimal("1.25"), [1, None], Row(a="x"), {"k": 1.5}), (None, datetime.datetime(2024, 1, 2, 3, 4, 5, 6), None, None, None, None)]
    return spark.createDataFrame(rows, ["n", "at", "exact", "list", "struct", "map"])


@case
def created_with_schema(o, c):
    typed = spark.createDataFrame([{"n": 9007199254740993, "s": "a"}, {"n": None}], "n long, s string")
    return typed.union(spark.createDataFrame(pd.DataFrame({"n": [1], "s": ["b"]}))).union(spark.createDataFrame([Row(n=2, s="c")]))


@case
def with_udfs(o, c):
    pair = udf(lambda id, address: (id + 1, address and address.city), "next long, city string")
    return (
        c.withColumn("length", length_or_zero(udf(lambda name: name and name.title())("name")) + 1)
        .filter(length_or_zero(c.name) != 3)
        .select(c.id, "length", pair("id", "address").alias("pair"), halved(col("id").cast("double")).alias("half"), "seen", "tags")
    )


@case
def udf_as_key(o, c):
    return o.groupBy(length_or_zero("status").alias("length")).agg(sum(length_or_zero("payload")).alias("bytes"))


@case
def mapped(o, c):
    def positive(frames):
        for frame in frames:
            yield frame[frame.Amount > 0].assign(twice=lambda f: f["数量"] * 2)[["id", "placed", "twice"]]

    return o.mapInPandas(positive, "id int, placed date, twice long")


@case
def mapped_by_group(o, c):
    return o.select("id", "数量").groupBy("数量").applyInPandas(lambda key, frame: pd.DataFrame([(key[0], frame.id.sum())]), "quantity int, ids long")


@case
def decimals_in_python(o, c):
    exact = spark.createDataFrame([Row(n=decimal.Decimal("12345678901234567.89"))])
    return spark.createDataFrame([(repr(exact.first().n), repr(exact.select(struct("n")).first()[0].n))], "plain string, nested string")


@case
def zipped(o, c):
    return c.select("id", arrays_zip("tags", array("id"), col("tags").alias("again")).alias("pairs"))


@case
def described(o, c):
    return o.describe("id", "status", "placed").where("summary != 'stddev'").union(o.select("id", "status").summary("25%", "count_distinct"))


@case
def above_median(o, c):
    [median] = o.approxQuantile("Amount", [0.5], 0.0)
    return o.where(col("Amount") > median).sortWithinPartitions("id").select(o.colRegex("`(ID|st.*)`"))


@case
def conformed(o, c):
    wanted = StructType().add("STATUS", StringType()).add("id", LongType()).add("absent", DateType())
    return o.withMetadata("id", {"comment": "the key"}).to(wanted)


@case
def positions(o, c):
    arrays = spark.createDataFrame([([3, 1],), ([],), (None,)], "numbers array<int>")
    return arrays.select(array_position("numbers", 1).alias("place"))
