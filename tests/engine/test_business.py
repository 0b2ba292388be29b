"""Everyday questions over an order book, in the SQL that models write for them."""

import pytest

from tableagent.errors import ProgramError

ORDERS = """\
Region,Status,Qty,Price,Discount,Fee,Rate,Notes
North,Paid,2,$1.10,5%,0.2%,1.5,rush
North,Cancelled,1,$1.20,10%,0.4%,1.5,
UK,,3,$4.00,15%,2%,0.9,late
UK,Paid,4,$1.00,0%,1%,0.9,
Total,,10,$7.30,,,,
"""
TARGETS = "Region,Target\nNorth,$5\nUK,$6\n"
JOINED = "orders JOIN targets USING (Region)"


@pytest.fixture(scope="module")
def book(load):
    return load(orders=ORDERS, targets=TARGETS)


@pytest.mark.parametrize("middle", ["median(Price)", "quantile_cont(Price, 0.5)"])
def test_a_median_keeps_its_last_place(load, middle):
    assert load(t="Price\n1.1\n1.2\n").rows(f"SELECT {middle} FROM t") == [[1.15]]


@pytest.mark.parametrize(
    ("program", "doubt"),
    [
        ("SELECT SUM(Price * (1 - COALESCE(Discount, 0))) FROM orders", "fraction"),
        ("SELECT SUM(Price * Discount) FROM orders", "fraction"),
        ("SELECT COUNT(*) FROM orders WHERE Discount > 0.1", "fraction"),
        (f"SELECT Region, SUM(Price) - SUM(Target) FROM {JOINED} GROUP BY 1", "SUM(Target)"),
        ("SELECT COUNT(*) FROM orders WHERE Notes NOT LIKE '%rush%'", "blank"),
        ("SELECT COUNT(*) FROM orders WHERE Region IN ('North', 'Norway')", "Norway"),
    ],
)
def test_slips_are_doubted(book, program, doubt):
    [found] = book(program).doubts
    assert doubt in found


@pytest.mark.parametrize(
    "program",
    [
        "SELECT SUM(Price * (1 - Discount / 100)) FROM orders",
        "SELECT SUM(Price * Discount) / SUM(Price) FROM orders",
        "SELECT SUM(Price * Discount * 0.01) FROM orders",
        "SELECT COUNT(*) FROM orders WHERE Fee > 0.3",
        f"SELECT Region, SUM(Price) - MAX(Target) FROM {JOINED} GROUP BY 1",
        f"SELECT SUM(Price), SUM(Qty * Target) FROM {JOINED}",
        f"SELECT SUM(Price) - SUM(Target) FROM {JOINED} WHERE Status = 'Paid'",
        "SELECT COUNT(*) FROM orders WHERE Notes IS NULL OR Notes NOT LIKE '%rush%'",
        "SELECT COUNT(*) FROM orders WHERE Region NOT LIKE 'N%'",
        "SELECT COUNT(*) FROM orders WHERE Status IN ('cancelled', 'canceled')",
        "SELECT COUNT(*) FROM orders WHERE Region IN ('UK', 'United Kingdom')",
    ],
)
def test_sound_programs_are_not(book, program):
    assert book(program).doubts == []


def test_blanks_that_an_exclusion_drops_are_mentioned(book):
    assert any("blank" in n for n in book("SELECT Qty FROM orders WHERE Status <> 'Paid'").notes)
    assert not any(
        "blank" in n for n in book("SELECT Status FROM orders WHERE Status <> 'Paid'").notes
    )


@pytest.mark.parametrize(
    ("amount", "unit"),
    [
        ("SUM(Qty * Price)", "$"),
        ("SUM(Price) / COUNT(*)", "$"),
        ("SUM(Price) / SUM(Qty)", "$"),
        ("SUM(Price * Rate)", None),
        ("SUM(Price) / 1000", None),
        ("SUM(Price) / MAX(Price)", None),
        ("100.0 * COUNT(*) FILTER (WHERE Qty > 1) / COUNT(*)", "%"),
        ("ROUND((MAX(Price) - MIN(Price)) / MIN(Price) * 100, 1)", "%"),
        ("100 * SUM(Rate) / SUM(Qty)", None),
    ],
)
def test_units(book, amount, unit):
    assert book(f"SELECT {amount} FROM orders").result.units == [unit]


@pytest.mark.parametrize(
    ("rest", "is_noted"),
    [
        ("", True),
        ("WHERE Qty > 2", True),
        ("WHERE Qty = 10", True),
        ("WHERE Region <> 'UK'", True),
        ("WHERE Status = 'Paid' OR Qty > 2", True),
        ("WHERE Region = 'north'", False),
        ("WHERE Qty > 1 AND Discount > 5", False),
    ],
)
def test_totals_are_mentioned_only_where_they_could_have_counted(book, rest, is_noted):
    notes = book(f"SELECT SUM(Price) FROM orders {rest}").notes
    assert any("total rows" in note for note in notes) == is_noted


@pytest.mark.parametrize(
    ("rest", "instead"),
    [("GROUP BY ROLLUP (Region)", "UNION ALL"), ("ANTI JOIN targets USING (Region)", "NOT EXISTS")],
)
def test_a_refusal_says_what_to_write_instead(book, rest, instead):
    with pytest.raises(ProgramError, match=instead):
        book(f"SELECT Region FROM orders {rest}")
