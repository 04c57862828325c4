"""DepthLGP on Spark, for graphs that are too large for one machine."""

from graphtide._core.extras import require_extra

require_extra("spark", "pyspark")

from graphtide.spark.model import SparkModel  # noqa: E402

__all__ = ["SparkModel"]
