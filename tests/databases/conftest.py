import pytest
from engines import ENGINES, SHOP, load
from services import spark_server  # noqa: F401 (a fixture)

from tableagent.tables import open_catalog


@pytest.fixture(scope="session")
def make_source(request, tmp_path_factory):
    """Puts tables on an engine, and gives what a user would pass as the source."""

    def make(engine, tables):
        if engine == "postgres":
            place = request.getfixturevalue("postgres_server").new_database()
        elif engine == "spark":
            place = request.getfixturevalue("spark_server")[0]
        else:
            place = tmp_path_factory.mktemp(engine) / f"shop.{engine}"
        return load(engine, place, tables)

    return make


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def shop(engine, make_source):
    return make_source(engine, SHOP)


@pytest.fixture(scope="session")
def catalog(shop):
    opened = open_catalog(shop)
    yield opened
    opened.close()
