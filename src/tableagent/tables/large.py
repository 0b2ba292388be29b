"""Load a table that DuckDB scans itself."""

from tableagent.errors import TableError


def load_scan(backend, name, part, options, relation):  # type: ignore[no-untyped-def]
    raise TableError("it is too large")
