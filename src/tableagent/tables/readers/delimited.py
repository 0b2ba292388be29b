"""CSV and its relatives."""

from __future__ import annotations

import csv
from functools import partial
from itertools import islice
from pathlib import Path

import duckdb

from tableagent.errors import TableError
from tableagent.tables.duck import Connection, is_pattern
from tableagent.tables.folding import literal
from tableagent.tables.grid import Grid, Scan, check_size
from tableagent.tables.readers import Reading
from tableagent.tables.readers.dialect import Dialect, lines_of, sniff
from tableagent.tables.readers.text import checked, decode, encoding_of
from tableagent.tables.wording import quoted

SMALL_BYTES = 2**20
_HEAD_BYTES = 2**18
_TAIL_BYTES = 4096
_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "\x1f": "nothing (one column)"}


def read(path: Path, reading: Reading) -> list[Grid | Scan]:
    if path.stat().st_size > SMALL_BYTES:
        return [_scan(path, reading)]
    data = path.read_bytes()
    encoding = encoding_of(data)
    text = decode(data, encoding).rstrip("\x1a")
    dialect, declared = sniff(text)
    rows = list(dialect.rows(lines_of(text)))
    grid = Grid.of(rows)
    grid.rows = grid.rows[declared:]
    grid.usual_decimal = _usual_decimal(dialect)
    grid.details.append(_described(dialect, encoding))
    _report_swallowed(grid, dialect)
    return [grid]


def _usual_decimal(dialect: Dialect) -> str | None:
    """Semicolons are the habit of places with a decimal comma, but not only of those."""
    return None if dialect.separator == ";" else "."


def _described(dialect: Dialect, encoding: str) -> str:
    separator = _NAMES.get(dialect.separator, f"'{dialect.separator}'")
    return f"Text in {encoding}, separated by {separator}."


def _report_swallowed(grid: Grid, dialect: Dialect) -> None:
    """Two stray quotes make one valid cell of all the rows between them."""
    for row in grid.rows if grid.width > 1 else ():
        for cell in row.cells:
            if "\n" in cell and any(
                line.count(dialect.separator) == grid.width - 1
                and f"{dialect.separator} " not in line
                for line in cell.splitlines()[1:-1]
            ):
                grid.notes.append(
                    f"A quoted cell in row {row.number} holds what look like more rows "
                    f"({quoted([cell])}); check for a stray quote."
                )
                return


def _scan(path: Path, reading: Reading) -> Scan:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        _, gap, last_block = file.read().replace(b"\r", b"").rstrip().rpartition(b"\n\n")
    encoding = encoding_of(head)
    text = checked(head.decode(encoding, "replace"))
    dialect, declared = sniff(text)
    rows = list(islice(dialect.rows(lines_of(text)), 1000))
    padded = text.count(dialect.separator + " ") * 2 > text.count(dialect.separator)
    table = reading.new_table()
    load = partial(_load, reading.connection, table, skip=int(declared), padded=padded)
    width = max(map(len, rows[declared:]), default=1) or 1
    if not (encoding.startswith("utf-8") and load(path, dialect, width)):
        # DuckDB takes only regular UTF-8, so anything else is first rewritten as that.
        encoding = encoding_of(_unusual_lines(path)) if encoding == "utf-8" else encoding
        regular = reading.scratch_file()
        width = _rewrite(path, encoding, dialect, regular)
        if not load(regular, Dialect(","), width):
            raise TableError("it has a row over the limit of 2 MB. Look for an unclosed quote")
    empty = [number for number, row in enumerate(rows, 1) if not row and width > 1]
    return Scan(
        table,
        usual_decimal=_usual_decimal(dialect),
        details=[_described(dialect, encoding)],
        empty_lines=[1] * declared + empty,
        last_block=len(last_block.splitlines()) if gap else 0,
    )


def _load(
    connection: Connection,
    table: str,
    path: Path,
    dialect: Dialect,
    width: int,
    skip: int,
    padded: bool,
) -> bool:
    """As text, in an explicit dialect: DuckDB's own guesses lose rows and digits."""
    check_size(1, width)
    if is_pattern(path):
        return False
    columns = ", ".join(f"w{position}: 'VARCHAR'" for position in range(width))
    cells = "nullif(trim(COLUMNS(*)), '') AS '\\0'" if padded else "*"
    connection.execute("RESET GLOBAL threads")
    # Short rows can't be padded in parallel where quoted cells hold line breaks.
    for short_rows, parallel in ((True, True), (False, True), (True, False)):
        try:
            connection.execute(f"""
                CREATE TABLE {table} AS SELECT {cells} FROM read_csv({literal(str(path))},
                    auto_detect = false, header = false, skip = {skip}, columns = {{{columns}}},
                    delim = {literal(dialect.separator)}, quote = '"', compression = 'none',
                    escape = {literal(dialect.escape or '"')}, hive_partitioning = false,
                    null_padding = {short_rows}, parallel = {parallel})
            """)
        except duckdb.Error as error:
            if isinstance(error, duckdb.OutOfMemoryException):
                raise
        else:
            return True
    return False


def _unusual_lines(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"".join(islice((line for line in file if not line.isascii()), 5000))


def _rewrite(path: Path, encoding: str, dialect: Dialect, target: Path) -> int:
    width = 1
    with (
        path.open(encoding=encoding, newline="") as source,
        target.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        try:
            for row in dialect.rows(source):
                writer.writerow(row)
                if len(row) > width:
                    width = len(row)
        except UnicodeError:
            raise TableError("it mixes text encodings. Save it again as UTF-8") from None
    return width
