from dataclasses import replace

import pytest
from programs import SHOPS, Runner

from tableagent.limits import Limits
from tableagent.tables import Catalog, open_catalog


def as_database(catalog):
    """The same cells as a database would offer them: typed, with no row ids and no text."""
    tables = {
        name: replace(
            table,
            row_id=None,
            total_flag=None,
            columns=tuple(replace(each, written=None, misfits=0) for each in table.columns),
        )
        for name, table in catalog.tables.items()
    }
    return Catalog(tables, catalog.backend, lambda: "database")


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Opens CSV texts as tables, named by their keywords, and gives a runner for them."""
    catalogs = []

    def opened(limits=None, database=False, **texts):
        folder, limits = tmp_path_factory.mktemp("tables"), limits or Limits()
        for name, text in texts.items():
            (folder / f"{name}.csv").write_text(text, encoding="utf-8")
        catalogs.append(open_catalog([folder / f"{name}.csv" for name in texts], limits=limits))
        return Runner(as_database(catalogs[-1]) if database else catalogs[-1], limits)

    yield opened
    for catalog in catalogs:
        catalog.close()


@pytest.fixture(scope="module")
def shops(load):
    return load(shops=SHOPS)
