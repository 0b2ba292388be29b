"""Each engine must give what DuckDB gives, for every function that it accepts."""

from decimal import Decimal

import pytest
from engines import SHOP
from sqlglot import exp, parse_one

from tableagent.errors import ProgramError
from tableagent.limits import Deadline
from tableagent.tables import fold, open_catalog
from tableagent.tables.backend import Rows

ROWS = {
    "arithmetic": r"""
        quantity / 2; quantity // 2; -quantity // 2; weight // 2; -quantity % 3; weight % 1
        price * quantity; price / 3; quantity * 1.5; weight + price; abs(weight); sign(weight)
        round(weight); round(weight, 1); round(price); round(quantity / 3, 2); round(price * 99, -1)
        floor(weight); ceil(weight); trunc(weight); trunc(price, 1); trunc(quantity)
        sqrt(price); power(quantity, 2); exp(weight); ln(price); log(price); log2(price)
        greatest(quantity, weight); least(quantity, 2, NULL); coalesce(quantity, weight, 0)
    """,
    "casts": r"""
        CAST(weight + 0.1 AS INT); CAST(quantity AS DOUBLE); CAST(weight / 3 AS DECIMAL(9, 2))
        CAST(quantity > 2 AS INT); CAST(quantity AS BOOLEAN); CAST(quantity AS TEXT)
        CAST(vip AS TEXT); CAST(joined AS TEXT); CAST(placed AS TEXT); CAST(placed AS DATE)
        CAST(joined AS TIMESTAMP); TRY_CAST(product AS DOUBLE); TRY_CAST(product AS DATE)
        TRY_CAST(CAST(quantity AS TEXT) AS INT); TRY_CAST(CAST(placed AS TEXT) AS TIMESTAMP)
        TRY_CAST(trunc(weight) AS BIGINT); CAST('0.1' AS DOUBLE); CAST(NULL AS DATE)
    """,
    "logic": r"""
        quantity = '3'; vip = 1; vip IS TRUE; NOT vip; quantity IS DISTINCT FROM 3; product < 'b'
        product BETWEEN 'I' AND 'b'; quantity NOT IN (1, 2); if(vip, 'a', 'b'); nullif(quantity, 0)
        joined > '2022-12-31'; joined IN ('2023-01-01'); placed = DATE '2024-01-01'; joined < placed
        placed BETWEEN '2024-01-01' AND '2024-01-31'; coalesce(joined, '2000-01-01')
        CASE joined WHEN '2023-01-01' THEN joined ELSE '1999-01-01' END
    """,
    "text": r"""
        lower(name); upper(name); length(name); reverse(name); trim(' ' || name); ltrim(name, 'Ab')
        substr(name, 2, 3); substr(name, -3); substr(name, -3, 2); substr(name, 0, 2)
        substr(name, length(name) - 1, id); left(name, 2); left(name, -2); right(name, 2)
        right(name, -2); right(name, 0); strpos(name, 'o'); replace(name, 'o', '0')
        split_part(name, ' ', 2); split_part(name, ' ', -1); string_split(name, ' ')[2]
        len(string_split(name, ' ')); lpad(name, 6, '*'); rpad(name, 12, '.-'); name || quantity
        concat(name, NULL, quantity); concat_ws('-', name, product); translate(name, 'oa', 'x')
        contains(name, '%'); starts_with(name, 'Ém'); ends_with(name, ''); '' || 'a\b''c${env:HOME}'
    """,
    "patterns": r"""
        name LIKE 'a%'; name LIKE 'A%'; name NOT LIKE '_o%'; name ILIKE 'é%'; name NOT ILIKE 'B%'
        name LIKE '%\ %'; name LIKE '%!%' ESCAPE '!'; name ILIKE 'z%\%' ESCAPE '\'
        regexp_matches(name, '\d+'); regexp_matches(name, '^a', 'i'); regexp_matches(name, 'b\b')
        regexp_full_match(name, '\w+'); regexp_extract(product, '\d+')
        regexp_extract(name, '(.) (.)', 2); regexp_replace(name, 'o', '0')
        regexp_replace(name, '([ao])(.)', '\2$\1'); regexp_replace(name, '([ao])', '<\1>', 'g')
    """,
    "dates": r"""
        year(joined); quarter(joined); month(placed); day(placed); week(joined); week(placed)
        dayofweek(joined); isodow(joined); dayofyear(placed); hour(placed); minute(placed)
        second(placed); extract(year FROM placed); extract(dow FROM placed); epoch(placed)
        epoch(joined); monthname(joined); dayname(placed); strftime(placed, '%d %b %y, %H:%M')
        strftime(joined, '%Y-%m'); last_day(joined); make_date(2020 + id, 2, 28)
        date_trunc('year', placed); date_trunc('quarter', joined); date_trunc('month', joined)
        date_trunc('week', placed); date_trunc('day', placed); date_trunc('hour', placed)
    """,
    "date arithmetic": r"""
        joined + 1; joined - id; joined - DATE '2020-01-01'; placed - joined
        joined + INTERVAL 1 MONTH; joined - INTERVAL 1 YEAR; placed + INTERVAL '36 hours'
        joined + INTERVAL (quantity) DAY; placed - INTERVAL 2 WEEK; weight * INTERVAL 1 SECOND
        date_diff('day', joined, placed); date_diff('month', joined, placed)
        date_diff('year', placed, joined); date_diff('week', joined, placed)
        date_diff('hour', joined, placed); epoch(placed - joined); joined < current_date
    """,
    "windows": r"""
        rank() OVER (ORDER BY quantity); rank() OVER (ORDER BY weight DESC)
        dense_rank() OVER (ORDER BY product); dense_rank() OVER (ORDER BY product NULLS FIRST)
        lag(joined) OVER (ORDER BY id); sum(price) OVER (PARTITION BY product ORDER BY id)
        avg(quantity) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
        arg_max(id, weight) OVER (PARTITION BY vip)
        max(product) OVER (); count(*) FILTER (WHERE vip) OVER (); ntile(3) OVER (ORDER BY id)
    """,
}
AGGREGATES = r"""
    count(*); count(DISTINCT product); count(DISTINCT (product, vip)); sum(quantity); sum(price)
    sum(vip); avg(quantity); avg(price); min(product); max(product); max(joined); min(placed)
    max(vip); bool_and(vip); count_if(vip); sum(price) FILTER (WHERE vip); median(quantity)
    quantile_cont(weight, 0.25); quantile_disc(quantity, 0.5); stddev(weight); var_pop(quantity)
    variance(price); corr(quantity, weight); regr_slope(weight, quantity); covar_pop(id, weight)
    arg_max(product, weight); arg_min(product, quantity) FILTER (WHERE vip)
    mode(product ORDER BY product); mode(product ORDER BY product DESC)
    first(product ORDER BY weight DESC, product); first(id ORDER BY joined, product DESC)
    first(id ORDER BY quantity NULLS FIRST); first(id ORDER BY weight) FILTER (WHERE vip)
"""
QUERIES = [
    "SELECT string_agg(product, '/' ORDER BY vip DESC, id) FROM t",
    "SELECT string_agg(DISTINCT product, '/' ORDER BY product) FROM t",
    "SELECT product FROM t ORDER BY product DESC",
    "SELECT DISTINCT product FROM t ORDER BY 1 LIMIT 3 OFFSET 1",
    "SELECT id FROM t ORDER BY id OFFSET 6",
    "SELECT product, sum(quantity) AS n FROM t GROUP BY ALL HAVING n > 1 ORDER BY n / 2, product",
    "SELECT CAST('x' AS TEXT), count(*) FROM t GROUP BY CAST('x' AS TEXT)",
    """SELECT id FROM t QUALIFY rank() OVER (PARTITION BY name ORDER BY weight DESC) = 1
        ORDER BY quantity LIMIT 3""",
    """SELECT product, sum(price) FROM t GROUP BY product
        QUALIFY rank() OVER (ORDER BY sum(price) DESC) <= 2 ORDER BY 2""",
    "SELECT DISTINCT ON (name) name, id FROM t ORDER BY name, id DESC",
    "(SELECT id FROM t ORDER BY id LIMIT 1) UNION ALL (SELECT id FROM t WHERE id = 8) ORDER BY 1",
    """SELECT id FROM t a WHERE joined = (SELECT max(joined) - 0 FROM t b WHERE b.vip = a.vip)
        ORDER BY 1""",
    "SELECT id FROM t WHERE quantity > ALL (SELECT id FROM t WHERE id < 5) ORDER BY 1",
    "SELECT id FROM t WHERE quantity <= ANY (SELECT id FROM t WHERE id < 3) ORDER BY 1",
    "SELECT a.id, b.id FROM t a FULL JOIN t b ON a.id = b.quantity ORDER BY 1, 2",
    "SELECT v.a, v.b FROM (VALUES (1, 'x'), (2, 'y')) AS v(a, b) ORDER BY 1",
    """WITH RECURSIVE d AS (SELECT DATE '2024-02-28' AS day UNION ALL
        SELECT day + 1 FROM d WHERE day < '2024-03-01') SELECT day FROM d ORDER BY 1""",
]


@pytest.fixture(scope="module")
def reference(make_source):
    opened = open_catalog(make_source("duckdb", SHOP))
    yield opened
    opened.close()


def run(catalog, sql, data=None):
    def listed(name):
        table = catalog.tables[name]
        columns = (f'{column.value} AS "{column.name}"' for column in table.columns)
        return f"(SELECT {', '.join(columns)} FROM {table.relation})"

    joined = f"""SELECT o.*, c."Full Name" AS name, c.joined, c.vip FROM {listed("orders")} AS o
        LEFT JOIN {listed("customers")} AS c ON c.id = o.customer_id"""
    query = parse_one(sql, read="duckdb")
    query = query.with_("t", joined, recursive="RECURSIVE" in sql, dialect="duckdb")
    with catalog.backend.query(query, Deadline(), data) as found:
        return [[comparable(cell) for cell in row] for row in found.rows]


def comparable(cell):
    """Floats lose their noise, and a boolean no longer equals 1."""
    if isinstance(cell, float | Decimal):
        return round(float(cell), 9)
    return str(cell) if isinstance(cell, bool) else cell


def by_expression(catalog, listed, ending):
    expressions = [each.strip() for line in listed.strip().splitlines() for each in line.split(";")]
    rows = run(catalog, f"SELECT {', '.join(expressions)} FROM t {ending}")
    return dict(zip(expressions, zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize("topic", ROWS)
def test_functions_of_a_row(catalog, reference, topic):
    found, expected = (by_expression(c, ROWS[topic], "ORDER BY id") for c in (catalog, reference))
    assert found == expected


@pytest.mark.parametrize("ending", ["", "WHERE id > 99"])
def test_aggregates(catalog, reference, ending):
    found, expected = (by_expression(c, AGGREGATES, ending) for c in (catalog, reference))
    assert found == expected


@pytest.mark.parametrize("sql", QUERIES, ids=lambda sql: sql[:60])
def test_clauses(catalog, reference, sql):
    assert run(catalog, sql) == run(reference, sql) != []


def test_data_travels_as_data_and_folds_as_in_python(catalog):
    texts = [
        "São  Paulo[1]", " ÉMILE\xa0Roy† ", "A*", "Total*", "O’Neil", "1990–95", "ΟΔΟΣ",
        "Łódź", "e\u0301", "Việt Nam", "東京", "a`b", "x'); DROP TABLE orders; --",
        "Йошкар-Ола", "\\", "${env:HOME}", "plain text", "tab\there", "😀",
    ]  # fmt: skip
    rows = [(text, n, n / 2, n % 2 == 0) for n, text in enumerate(texts)]
    data = Rows(["text", "n", "half", "even"], ["text", "number", "number", "boolean"], iter(rows))
    folded = catalog.backend.fold(exp.column("text")).sql("duckdb")
    found = run(catalog, f"SELECT *, {folded} FROM sent ORDER BY n", {"sent": data})
    assert found == [[*map(comparable, row), fold(row[0])] for row in rows]


@pytest.mark.parametrize(
    "source", ["orders", "pg_catalog.pg_authid", "pg_settings", "sqlite_master", "range(3)"]
)
def test_only_defined_relations_can_be_read(catalog, source):
    with pytest.raises(ProgramError, match="not one of the visible tables"):
        run(catalog, f"SELECT * FROM {source}")


def test_a_cte_cannot_lend_its_name_to_a_real_table(catalog):
    with pytest.raises(ProgramError):
        run(catalog, "WITH sqlite_master AS (SELECT * FROM sqlite_master) FROM sqlite_master")


@pytest.mark.parametrize("call", ["current_setting('TimeZone')", "version()", "md5(product)"])
def test_a_function_without_a_rule_is_not_sent(catalog, engine, call):
    if engine == "duckdb":
        assert run(catalog, f"SELECT {call} FROM t")  # Only the guard stands before DuckDB.
        return
    with pytest.raises(ProgramError, match="can't be run on"):
        run(catalog, f"SELECT {call} FROM t")
