"""Sums and averages over rows that a join repeats."""

import pytest

ITEMS = "orders o JOIN items i ON i.order_id = o.id"
SOLD = "items i JOIN products p ON p.sku = i.sku"


@pytest.fixture(scope="module")
def shop(load):
    return load(
        orders="id,buyer,total\n1,Ada,10\n2,Bo,40\n3,Ada,7\n",
        items="order_id,sku,qty\n1,tea,1\n1,jam,2\n2,tea,4\n3,jam,1\n",
        products="sku,unit_price\ntea,2\njam,3\n",
        buyers="buyer,city\nAda,Oslo\nBo,Rome\n",
    )


@pytest.mark.parametrize(
    "program",
    [
        f"SELECT SUM(o.total) FROM {ITEMS}",
        f"SELECT AVG(o.total) FROM {ITEMS}",
        f"SELECT buyer, SUM(o.total) FROM {ITEMS} GROUP BY 1",
        f"SELECT SUM(CASE WHEN qty > 0 THEN total ELSE 0 END) FROM {ITEMS}",
        "SELECT SUM(total) FROM items JOIN orders ON order_id = id",
        f"WITH lines AS (SELECT total, qty FROM {ITEMS}) SELECT SUM(total) FROM lines",
        "SELECT SUM(total) FROM (SELECT * FROM orders) o JOIN items ON order_id = id",
        f"SELECT SUM(qty), SUM(unit_price) FROM {SOLD}",
    ],
)
def test_adding_repeated_rows_is_doubted(shop, program):
    [doubt] = shop(program).doubts
    assert "The join repeats rows" in doubt


@pytest.mark.parametrize(
    ("program", "values"),
    [
        ("SELECT SUM(total) FROM orders JOIN buyers USING (buyer)", [57]),
        (f"SELECT SUM(qty) FROM {ITEMS}", [8]),
        (f"SELECT SUM(qty * unit_price) FROM {SOLD}", [19]),
        (f"SELECT SUM(unit_price) FROM {SOLD}", [10]),
        (f"SELECT SUM(total) FROM {ITEMS} WHERE sku = 'tea'", [50]),
        (f"SELECT SUM(total) FROM {ITEMS} GROUP BY sku", [50, 17]),
        (f"SELECT SUM(CASE WHEN sku = 'tea' THEN total ELSE 0 END) FROM {ITEMS}", [50]),
        (f"SELECT SUM(CASE WHEN buyer = 'Ada' THEN 1 ELSE 0 END) FROM {ITEMS}", [3]),
        (f"SELECT AVG(total) FROM {ITEMS} GROUP BY id", [10, 40, 7]),
        (f"SELECT SUM(total) FROM (SELECT DISTINCT id, total FROM {ITEMS})", [57]),
        ("SELECT SUM(total) FROM orders WHERE id IN (SELECT order_id FROM items)", [57]),
    ],
)
def test_adding_each_row_as_meant_is_not(shop, program, values):
    assert shop(program).doubts == []
    assert shop.rows(program) == [[value] for value in values]
