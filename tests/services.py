"""Real, throwaway services for tests and benchmarks: PostgreSQL and Spark, on loopback.

A test whose service is missing skips with the reason, or fails if TABLEAGENT_REQUIRE_SERVICES
is set.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

PASSWORD = "kept-s3cret"
"""The superuser's. Tests look for it in errors and traces."""


def missing(reason):
    if os.environ.get("TABLEAGENT_REQUIRE_SERVICES"):
        pytest.fail(f"A required service is missing: {reason}", pytrace=False)
    pytest.skip(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, programs, folder):
        self.port = free_port()
        self._programs = programs
        self._folder = folder
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(folder, self._user)
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        login = ["--username=owner", "--pwfile=password", "--auth=scram-sha-256"]
        self._run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")

    def url(self, database="postgres"):
        return f"postgresql://owner:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database, as its superuser."""
        name = f"test_{uuid.uuid4().hex[:8]}"
        execute(self.url(), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        settings = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={settings}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _run(self, program, *arguments):
        command = [self._programs / program, "--pgdata=data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()


def execute(url, sql):
    """Run statements as the URL's login, and give the rows of the first."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    if not initdb:
        missing("PostgreSQL's server is not installed (no initdb)")
    if not find_spec("psycopg"):
        missing("psycopg is not installed (the 'postgres' extra)")
    with tempfile.TemporaryDirectory(prefix="tableagent-postgres-") as folder:
        server = Postgres(Path(initdb).resolve().parent, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database of the test's own."""
    return postgres_server.new_database()


@contextmanager
def running_spark(cores=1, tuning=None):
    """A local session, and the URL at which Spark Connect serves the same catalog."""
    if not find_spec("pyspark"):
        missing("pyspark is not installed (the 'spark' extra)")
    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        missing("Spark needs Java, which is not installed")
    from pyspark.sql import SparkSession

    port = free_port()
    with tempfile.TemporaryDirectory(prefix="tableagent-spark-") as folder:
        settings = {
            "spark.master": f"local[{cores}]",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "OFF",
            "spark.sql.shuffle.partitions": cores,
            "spark.sql.warehouse.dir": folder,
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": port,
        }
        session = SparkSession.builder.config(map=settings | (tuning or {})).getOrCreate()
        try:
            yield session, f"sc://127.0.0.1:{port}"
        finally:
            session.stop()


@pytest.fixture(scope="session")
def spark_server():
    for_tiny_tables = {
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
    }
    with running_spark(tuning=for_tiny_tables) as started:
        yield started
