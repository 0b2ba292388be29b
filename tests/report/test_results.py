import csv
import io
from datetime import date
from decimal import Decimal

import pytest

from tableagent.records import Result
from tableagent.report.chart import choose_chart
from tableagent.report.spreadsheet import to_csv


def result(kinds, *rows, **changes):
    kinds = kinds.split()
    return Result(
        columns=list("abcd"[: len(kinds)]),
        kinds=kinds,
        units=[None] * len(kinds),
        rows=[list(row) for row in rows],
        written=[["" if cell is None else str(cell) for cell in row] for row in rows],
        row_count=len(rows),
    ).replace(**changes)


def cells(table):
    return list(csv.reader(io.StringIO(to_csv(table).decode("utf-8-sig"), newline="")))


def test_bars_start_from_zero_on_either_side():
    chart = choose_chart(result("text number", ("up", 30), ("down", -10), ("blank", None)))
    assert (chart.kind, chart.zero) == ("bar", 25)
    assert [(each.label, each.value) for each in chart.points] == [("up", 100), ("down", 0)]


@pytest.mark.parametrize(
    ("kind", "moments"),
    [
        ("date", [date(2024, 1, 5), date(2024, 1, 1), date(2024, 1, 2)]),
        ("number", [2024, 2020, 2021]),
        ("text", ["2024-03", "2023-11", "2023-12"]),
    ],
)
def test_a_line_is_sorted_and_spaced_by_time(kind, moments):
    chart = choose_chart(result(f"{kind} number", *zip(moments, [4, 1, 2], strict=True)))
    assert chart.kind == "line"
    assert [(each.time, each.value) for each in chart.points] == [(0, 25), (25, 50), (100, 100)]


@pytest.mark.parametrize(
    "table",
    [
        result("text number", ("one", 1)),
        result("number", (1,), (2,)),
        result("text text", ("a", "b"), ("c", "d")),
        result("text number", ("same", 1), ("same", 2)),
        result("text number", ("a", 1), ("b", 2), row_count=900),
        result("text number", *((f"n{n}", n) for n in range(31))),
        result("text number", ("a", float("nan")), ("b", float("inf"))),
    ],
)
def test_no_chart_where_one_would_mislead(table):
    assert choose_chart(table) is None


def test_all_zeros_can_be_charted():
    assert choose_chart(result("number number", (2020, 0), (2021, 0), (2022, 0))).kind == "line"


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@A1", "\t=1", "\r\n =1", "＝1"])
def test_a_formula_stays_text_in_a_cell_a_header_and_a_misfit(text):
    table = result("text number", (text, None), columns=[text, "b"], written=[[text, text]])
    assert cells(table) == [[f"'{text}", "b"], [f"'{text}", f"'{text}"]]


def test_numbers_and_dates_stay_usable():
    table = result(
        "text number date",
        ('é, "x"\ny', Decimal("-1234.50"), date(2024, 3, 1)),
        units=[None, "$", None],
        written=[['é, "x"\ny', "($1,234.50)", "1 March 2024"]],
    )
    assert cells(table) == [["a", "b ($)", "c"], ['é, "x"\ny', "-1234.5", "2024-03-01"]]
