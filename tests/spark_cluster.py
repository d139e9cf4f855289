"""A real Spark on loopback: a driver and two worker processes. The benchmark uses it too."""

import contextlib
import os
import sys
import tempfile
from unittest import mock

import pyspark
from pyspark.sql import SparkSession


@contextlib.contextmanager
def two_workers():
    with tempfile.TemporaryDirectory(prefix="spark-") as folder:
        for name in ("bin", "jars", "python"):  # A home of its own, as the workers write there.
            os.symlink(os.path.join(pyspark.__path__[0], name), os.path.join(folder, name))
        environment = {
            "SPARK_HOME": folder,
            "SPARK_SCALA_VERSION": "2.13",
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
            "SPARK_LOCAL_DIRS": folder,
            "PYSPARK_PYTHON": sys.executable,
        }
        java = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.io.tmpdir={folder}"  # Quick to start.
        settings = {
            "spark.master": "local-cluster[2,1,1024]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": java,
            "spark.executor.extraJavaOptions": java,
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.locality.wait": "0",
            "spark.sql.session.timeZone": "UTC",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        with mock.patch.dict(os.environ, environment), SparkSession.builder.config(map=settings).getOrCreate() as spark:
            yield spark
