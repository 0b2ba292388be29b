import csv
import io

import pytest
from tables.support import Loaded

from tableagent.tables import open_catalog
from tableagent.tables.readers import columnar, delimited, records


@pytest.fixture
def as_large(monkeypatch):
    """Send every source down the path that files of many megabytes take."""
    monkeypatch.setattr(delimited, "SMALL_BYTES", 0)
    monkeypatch.setattr(records, "SMALL_BYTES", 0)
    monkeypatch.setattr(columnar, "SMALL_CELLS", 0)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("as_large")


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def load(save):
    return lambda content, name="t.csv", **options: Loaded(
        open_catalog(save(content, name), **options)
    )


@pytest.fixture
def column(load):
    """A table with these cells under `header`, beside a column of names."""

    def column(cells, header="value", **options):
        text = io.StringIO()
        rows = [(f"name{chr(97 + n % 26)}", cell) for n, cell in enumerate(cells)]
        csv.writer(text).writerows([("name", header), *rows])
        return load(text.getvalue(), **options)

    return column
