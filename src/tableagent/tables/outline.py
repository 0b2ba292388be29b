"""Tidy a large table by its first, last and unusual rows."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from typing import Any, NamedTuple

from tableagent.errors import TableError
from tableagent.tables.duck import Connection, select_rows
from tableagent.tables.folding import literal
from tableagent.tables.grid import Grid, Row, Scan, as_text, cleaned
from tableagent.tables.tidy import clear_body, find_header
from tableagent.tables.wording import counted

_HEAD_ROWS = 120
_TAIL_ROWS = 40
_MOST_UNUSUAL = 100_000


class Outline(NamedTuple):
    grid: Grid
    rows: str
    """A relation of the data rows: `row_id`, and the cells as `w0`, `w1`..."""
    row_ids: dict[int, int]
    """Of the grid's rows, by number."""


class Outliner:
    def __init__(self, connection: Connection, scan: Scan, types: Sequence[str]) -> None:
        self._connection, self._scan = connection, scan
        self._cells = [f"w{position}" for position in range(len(types))]
        self._texts = [c for c, kind in zip(self._cells, types, strict=True) if kind == "VARCHAR"]
        self._places: dict[int, int] = {}
        """The source's rowid for each row number."""

    def outline(self, header_row: int | None, name: str) -> Outline:
        scan = self._scan
        blank = "false" if scan.header else f"coalesce({', '.join(self._cells)}) IS NULL"
        [(last,)] = self._query(f"SELECT max(rowid) FROM {scan.relation} WHERE NOT ({blank})")
        if last is None:
            raise TableError("it is empty")
        head_rows = _HEAD_ROWS + (header_row or 0)
        head = self._rows(f"rowid < {min(head_rows, last + 1)}")
        gaps = [Row(n, [""] * len(self._cells)) for n in scan.empty_lines if n < head[-1].number]
        grid = Grid(
            sorted([*head, *gaps], key=lambda row: row.number),
            header=list(map(cleaned, scan.header)),
            usual_decimal=scan.usual_decimal,
            details=list(scan.details),
            complete=False,
        )
        find_header(grid, header_row)
        first = self._places[grid.rows[0].number] if grid.rows else head_rows
        above = [row for row in head if self._places[row.number] < first and any(row.cells)]

        tail = max(head_rows, last + 1 - _TAIL_ROWS)
        rest = self._unusual(grid, above, f"rowid >= {head_rows} AND rowid < {tail}")
        rest += self._rows(f"rowid BETWEEN {tail} AND {last} AND NOT ({blank})")
        if 0 < scan.last_block <= min(len(rest), _TAIL_ROWS):
            rest[-scan.last_block].after_gap = True
        grid.readings.add(cell for row in rest for cell in row.cells)
        grid.rows += rest
        if not scan.header:
            clear_body(grid)
        return self._kept(grid, first, last, blank, name)

    def _unusual(self, grid: Grid, above: Sequence[Row], within: str) -> list[Row]:
        """Rows that repeat the header, or may be totals."""
        totals = [f"contains({c}, '{part}')" for c in self._texts[:4] for part in ("otal", "OTAL")]
        repeats = [
            f"w{row.cells.index(row.filled[0])} = {literal(row.filled[0])}" for row in above[-3:]
        ]
        where = f"{within} AND ({' OR '.join([*totals, *repeats, 'false'])})"
        rows = self._rows(where, _MOST_UNUSUAL)
        if len(rows) < _MOST_UNUSUAL:
            return rows
        grid.notes.append(
            f"Over {_MOST_UNUSUAL:,} rows have the word 'total' in them; they count as data."
        )
        return self._rows(f"{within} AND ({' OR '.join([*repeats, 'false'])})", _MOST_UNUSUAL)

    def _kept(self, grid: Grid, first: int, last: int, blank: str, name: str) -> Outline:
        """Rows set aside at either end only move the bounds; others need a copy of the table."""
        source, cells = self._scan.relation, ", ".join(self._cells)
        kept = {self._places[row.number] for row in grid.rows}
        last = max(kept, default=last)
        dropped = {place for place in self._places.values() if first <= place <= last} - kept
        bounds = f"rowid BETWEEN {first} AND {last}"
        blanks = {
            row[0] for row in self._query(f"SELECT rowid FROM {source} WHERE {bounds} AND {blank}")
        }
        if self._scan.header or not (gone := sorted(dropped | blanks)):
            rows = f"(SELECT rowid - {first} AS row_id, {cells} FROM {source} WHERE {bounds})"
            return Outline(
                grid, rows, {r.number: self._places[r.number] - first for r in grid.rows}
            )
        if blanks - dropped:
            grid.details.append(f"Left out {counted(len(blanks - dropped), 'more blank row')}.")
        listed = select_rows({"place": "BIGINT"}, ([place] for place in gone))
        self._connection.execute(f"""
            CREATE TABLE {name} AS SELECT {cells} FROM {source}
            WHERE {bounds} AND rowid NOT IN ({listed}) ORDER BY rowid;
            DROP TABLE {source}
        """)
        places = {row.number: self._places[row.number] for row in grid.rows}
        row_ids = {number: p - first - bisect(gone, p) for number, p in places.items()}
        return Outline(grid, f"(SELECT rowid AS row_id, {cells} FROM {name})", row_ids)

    def _rows(self, where: str, limit: int | None = None) -> list[Row]:
        rows = []
        for place, *values in self._query(f"""
            SELECT rowid, {", ".join(self._cells)} FROM {self._scan.relation} WHERE {where}
            ORDER BY rowid LIMIT {limit or "ALL"}
        """):
            number = place + 1
            for empty in self._scan.empty_lines:
                number += empty <= number
            self._places[number] = place
            rows.append(Row(number, [cleaned(as_text(value)) for value in values]))
        return rows

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()
