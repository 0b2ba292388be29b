"""What rows and columns look like, before they are typed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from tableagent.tables.grid import Grid, Row
from tableagent.tables.kinds.cells import is_blank, is_status
from tableagent.tables.kinds.units import measure

Shape = Literal["blank", "text", "number", "date", "clock"]
_YEAR = re.compile(r"(1[6-9]|20)\d\d")
_ALSO_NAMES = ("total", "totals", "subtotal", "current", "present", "x", "error")
_LOOK_AHEAD = 30


def shape(grid: Grid, text: str) -> Shape:
    if text not in grid.readings:
        return "blank" if is_blank(text) or is_status(text) else "text"
    cell = grid.readings[text]
    if cell.is_date:
        return "date"
    if cell.is_number and measure(cell, scaled=True):
        return "number"
    return "text" if cell.clock is None and cell.seconds is None else "clock"


def value_columns(grid: Grid, rows: Sequence[Row]) -> dict[int, Shape]:
    """The columns in which the first of these rows mostly hold numbers, dates or times."""
    found = {}
    for position, cells in enumerate(zip(*(row.cells for row in rows[:_LOOK_AHEAD]), strict=True)):
        shapes = Counter(shape(grid, cell) for cell in cells)
        del shapes["blank"]
        for commonest, count in shapes.most_common(1):
            if commonest != "text" and count >= shapes.total() * 2 / 3:
                found[position] = commonest
    return found


def is_year(text: str) -> bool:
    return bool(_YEAR.fullmatch(text))


def names_columns(grid: Grid, row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has names, and nothing else, above the columns of values."""
    labelled = 0
    columns = value_columns(grid, below)
    for position, usual in columns.items():
        text = row.cells[position]
        if is_year(text):
            if any(is_year(other.cells[position]) for other in below[:_LOOK_AHEAD]):
                return False
        elif shape(grid, text) == usual:
            return False
        labelled += not is_blank(text) and (not is_status(text) or text.lower() in _ALSO_NAMES)
    return labelled * 2 > len(columns)
