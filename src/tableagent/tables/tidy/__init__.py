"""From the rows that a source laid out to the rows of a table, one small step at a time."""

from __future__ import annotations

from tableagent.tables.grid import Grid
from tableagent.tables.tidy import body, header

ABOVE_THE_DATA = (
    header.set_titles_aside,
    header.take_header,
    header.join_second_level,
    header.take_units,
)
AMONG_THE_DATA = (
    body.drop_repeated_headers,
    body.set_footers_aside,
    body.name_sections,
    body.report_long_rows,
)


def tidy(grid: Grid, header_row: int | None) -> list[Grid]:
    """The tables in a grid: one, unless others are stacked below it."""
    grid.readings.add(cell for row in grid.rows for cell in row.cells)
    if grid.header:
        body.drop_blank_rows(grid)
        return [grid]
    if header_row is not None:
        header.take_chosen_header(grid, header_row)
    body.drop_blank_rows(grid)
    tables = []
    rest: Grid | None = grid
    while rest and (rest.rows or rest.header):
        if not rest.header:
            for step in ABOVE_THE_DATA:
                step(rest)
        table, rest = rest, body.split_off_next_table(rest)
        for step in AMONG_THE_DATA:
            step(table)
        tables.append(table)
    return tables
