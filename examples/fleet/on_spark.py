"""Runs regressions.sql on a local Spark. It needs `pip install pyspark`, and Java.

Usage: on_spark.py DIRECTORY
"""

import sys
from pathlib import Path

from pyspark.sql import SparkSession


def main() -> None:
    builder = SparkSession.builder.master("local[*]")
    spark = (
        builder.config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )
    spark.read.parquet(sys.argv[1]).createOrReplaceTempView("layers")
    spark.sql(Path(__file__).with_name("regressions.sql").read_text()).show(truncate=False)


if __name__ == "__main__":
    main()
