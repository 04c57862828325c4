"""Fit a model on Spark, and place a day's newcomers with it.

spark-submit examples/spark_job.py fit EDGES VECTORS MODEL
spark-submit examples/spark_job.py predict MODEL NEW_EDGES OUTPUT

All paths are Parquet folders, on any file system that Spark can reach.
"""

import sys

from pyspark.sql import SparkSession

from graphtide.spark import SparkModel


def fit(spark, edges, vectors, model):
    SparkModel.fit(spark.read.parquet(edges), spark.read.parquet(vectors)).save(model)


def predict(spark, model, edges, output):
    SparkModel.load(spark, model).predict(spark.read.parquet(edges)).write.parquet(output)


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[1] not in ("fit", "predict"):
        sys.exit(__doc__)
    with SparkSession.builder.appName("graphtide").getOrCreate() as session:
        {"fit": fit, "predict": predict}[sys.argv[1]](session, *sys.argv[2:])
