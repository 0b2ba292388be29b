"""Spans of time, where SQL's own answers surprise."""

import datetime

import pytest

from tableagent.errors import ProgramError

STAYS = "Born,Came,Left\n1990-06-15,2024-06-14 23:00,2024-06-17 04:30\n"


@pytest.fixture(scope="module")
def stays(load):
    return load(stays=STAYS)


@pytest.mark.parametrize(
    ("outputs", "row"),
    [
        ('EXTRACT(DAY FROM "Left" - Came)', [2]),
        ('EXTRACT(HOUR FROM "Left" - Came)', [53]),
        ('EXTRACT(DAY FROM "Left" - Came) * 24 + EXTRACT(HOUR FROM "Left" - Came)', [53]),
        ("DATE_PART('day', DATE '1990-07-01' - Born)", [16]),
        ("EXTRACT(YEAR FROM AGE(Came, Born)), MONTH(AGE(Came, Born))", [33, 11]),
        ("DATE_SUB('year', Born, \"Left\"), DATE_SUB('year', Came, Born)", [34, -33]),
        ('TIMESTAMPDIFF(YEAR, Born, Came), TIMESTAMPDIFF(DAY, Came, "Left")', [33, 2]),
        ("DATE_DIFF('year', Born, \"Left\")", [34]),
        ("TO_CHAR(Born, 'YYYY-MM'), TO_CHAR(Born, 'FMMonth')", ["1990-06", "June"]),
        ("DATEADD(day, -15, Born)", [datetime.date(1990, 5, 31)]),
    ],
)
def test_spans(stays, outputs, row):
    found = stays(f"SELECT {outputs} FROM stays")
    assert (found.result.rows, found.doubts) == ([row], [])
    assert stays.rows(found.program) == [row]


def test_an_age_that_counts_new_years_is_doubted(stays):
    [doubt] = stays("SELECT AVG(DATE_DIFF('year', Born, Came)) FROM stays").doubts
    assert "DATE_SUB" in doubt


def test_the_year_of_a_serial_number_is_refused(load):
    table = load(t="Shipped,Season\n45322,2024\n45323,2023\n")
    assert table.rows("SELECT MAX(YEAR(Season)) FROM t") == [[2024]]
    with pytest.raises(ProgramError, match="Shipped=date"):
        table("SELECT COUNT(*) FROM t WHERE YEAR(Shipped) = 2024")


@pytest.mark.parametrize(
    "periods",
    [
        ["January", "February", "April"],
        ["Mon", "Fri", "Sun"],
        ["Q4 2023", "Q1 2024", "Q2 2024"],
        ["4Q23", "1Q24", "2Q24"],
        ["12/2023", "1/2024", "10/2024"],
        ["Week 2", "Week 9", "Week 10"],
    ],
)
def test_periods_are_in_the_calendars_order(load, periods):
    first, second, last = periods
    table = load(t=f"Period,Sold\n{last},9\n{first},1\n{second},4\n")
    assert table.values("SELECT Period FROM t ORDER BY Period") == periods
    assert table.values("SELECT MAX(Period) FROM t") == [last]
    growth = "SELECT Sold - LAG(Sold) OVER (ORDER BY Period) FROM t ORDER BY Period"
    assert table.rows(growth) == [[None], [3], [5]]
    early = table(f"SELECT SUM(Sold) FROM t WHERE Period BETWEEN '{first}' AND '{second}'")
    assert (early.result.rows, early.doubts) == ([[5]], [])


def test_a_month_is_compared_with_a_day_as_its_first(load):
    table = load(t="Month,Sold\n2023-12,1\n2024-01,4\n")
    assert table.rows("SELECT SUM(Sold) FROM t WHERE Month >= '2024-01-01'") == [[4]]


def test_dates_written_as_text_are_sorted_rightly_or_doubted(shops):
    dated = "FROM w WHERE Opened IS NOT NULL ORDER BY 1"
    assert shops.values(f"SELECT STRFTIME(Opened, '%b') {dated}") == ["Jan", "Feb", "Mar", "May"]
    assert not shops(f"SELECT STRFTIME(Opened, '%Y-%m') {dated}").doubts
    assert "letter by letter" in shops(f"SELECT STRFTIME(Opened, '%b %Y') {dated}").doubts[0]


def test_a_duration_has_no_years(stays):
    with pytest.raises(ProgramError, match="DATE_SUB"):
        stays("SELECT EXTRACT(YEAR FROM Came - Born) FROM stays")
