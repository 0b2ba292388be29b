"""Tables that stay where they live: SQLite, DuckDB, PostgreSQL and Spark."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from tableagent.errors import TableError, require
from tableagent.limits import Limits
from tableagent.tables.catalog import Catalog
from tableagent.tables.options import ReadOptions

if TYPE_CHECKING:
    from tableagent.tables.databases.database import Database

SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3", ".duckdb", ".ddb")
_URL = re.compile(r"(?:jdbc:)?(\w{2,})(?:\+\w+)?://(.*)", re.DOTALL)


def connect(sources: object, limits: Limits, options: ReadOptions) -> Catalog | None:
    """The catalog of a database, or None if there is no database among the sources."""
    if isinstance(sources, Mapping):
        named = {str(name): source for name, source in sources.items()}
    else:
        listed = sources if isinstance(sources, list | tuple) else [sources]
        named = {f"data_{n}" if n > 1 else "data": source for n, source in enumerate(listed, 1)}
    if not any(map(_is_database, named.values())):
        return None
    from tableagent.tables.databases.catalog import DatabaseCatalog

    if all(_is_spark(source, "DataFrame") for source in named.values()):
        return DatabaseCatalog(_frames(named, limits), options)
    if len(named) > 1:
        raise TableError("A database can't be joined with other sources; give it alone.")
    return DatabaseCatalog(_open(next(iter(named.values())), limits), options)


def _is_database(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return bool(_URL.match(str(source))) or str(source).lower().endswith(SUFFIXES)
    return _is_spark(source, "SparkSession", "DataFrame") or _is_a(source, __name__, "Database")


def _is_spark(source: object, *classes: str) -> bool:
    return _is_a(source, "pyspark.sql", *classes)


def _is_a(source: object, package: str, *classes: str) -> bool:
    """By name, so that nothing is imported for a source that is only a file."""
    ancestors = type(source).__mro__
    return any(c.__module__.startswith(package) and c.__name__ in classes for c in ancestors)


def _open(source: Any, limits: Limits) -> Database:
    if _is_spark(source, "SparkSession"):
        return _engine("spark", "Spark")(source, limits)
    if not isinstance(source, str | os.PathLike):
        return cast("Database", source)
    if not (url := _URL.match(str(source))):
        return _file(Path(os.path.expanduser(source)), limits)  # noqa: PTH111
    match url[1].lower():
        case "postgresql" | "postgres":
            return _engine("postgres", "Postgres")(f"postgresql://{url[2]}", limits)
        case "sc":
            require("grpc", extra="spark")
            return _engine("spark", "SparkConnect")(source, limits)
        case "sqlite" | "duckdb":
            return _file(Path(url[2].removeprefix("/")), limits)
    raise TableError(
        f"Can't read a URL that starts {url[1]}://. Give a postgresql:// or sc:// URL, "
        "or download the file and give its path."
    )


def _engine(extra: str, name: str) -> Callable[..., Database]:
    return cast(
        "Callable[..., Database]", getattr(require(f"{__name__}.{extra}", extra=extra), name)
    )


def _frames(frames: Mapping[str, Any], limits: Limits) -> Database:
    first, *others = (frame.sparkSession for frame in frames.values())
    if any(session is not first for session in others):
        raise TableError("The DataFrames belong to different Spark sessions; use one session.")
    return _engine("spark", "Spark")(first, limits, frames)


def _file(path: Path, limits: Limits) -> Database:
    from tableagent.tables.databases.duck_file import DuckFile
    from tableagent.tables.databases.sqlite import SQLiteFile

    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError as error:
        raise TableError(f"Can't read {path.name}: {error.strerror}. Check its path.") from error
    if head == b"SQLite format 3\0":
        return SQLiteFile(path, limits)
    if head[8:12] == b"DUCK":
        return DuckFile(path, limits)
    problem = "it is no SQLite or DuckDB database, or it is encrypted" if head else "it is empty"
    raise TableError(f"Can't read {path.name}: {problem}.")
