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
