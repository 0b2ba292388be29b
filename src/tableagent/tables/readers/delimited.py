"""CSV and its relatives."""

from __future__ import annotations

import csv
import re
from itertools import islice
from pathlib import Path

import duckdb

from tableagent.errors import TableError
from tableagent.tables.folding import literal
from tableagent.tables.grid import Grid, Scan, check_size
from tableagent.tables.readers import Reading
from tableagent.tables.readers.dialect import Dialect, lines_of, sniff
from tableagent.tables.readers.text import decode, encoding_of
from tableagent.tables.wording import quoted

SMALL_BYTES = 2**20
_HEAD_BYTES = 2**18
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
    encoding = encoding_of(head)
    text = decode(
        head.decode(encoding, "ignore").encode() if b"\0" in head[:99] or b"\n" in head else head,
        "utf-8",
    )
    dialect, declared = sniff(text)
    rows = list(islice(dialect.rows(lines_of(text)), 1000))
    width = max(map(len, rows))
    table = f"scanned_{reading.scratch_file().name}"
    padded = text.count(dialect.separator + " ") * 2 > text.count(dialect.separator)
    try:
        if not encoding.startswith("utf-8") or re.search(r"[*?\[]", str(path)):
            raise duckdb.InvalidInputException
        _load(reading, table, path, dialect, width, declared, padded)
    except (
        duckdb.InvalidInputException,
        duckdb.ConversionException,
        duckdb.NotImplementedException,
    ):
        # DuckDB takes only regular UTF-8, so anything else is first rewritten as that.
        encoding = encoding_of(_unusual_lines(path)) if encoding == "utf-8" else encoding
        regular = reading.scratch_file()
        width = _rewrite(path, encoding, dialect, regular)
        _load(reading, table, regular, Dialect(","), width, declared, padded, parallel=False)
    return Scan(
        table, usual_decimal=_usual_decimal(dialect), details=[_described(dialect, encoding)]
    )


def _load(
    reading: Reading,
    table: str,
    path: Path,
    dialect: Dialect,
    width: int,
    declared: bool,
    padded: bool,
    parallel: bool = True,
) -> None:
    """As text, in an explicit dialect: DuckDB's own guesses lose rows and digits."""
    check_size(1, width)
    columns = ", ".join(f"w{position}: 'VARCHAR'" for position in range(width))
    cells = "nullif(trim(COLUMNS(*)), '') AS '\\0'" if padded else "*"
    reading.connection.execute("RESET GLOBAL threads")
    reading.connection.execute(f"""
        CREATE TABLE {table} AS SELECT {cells} FROM read_csv({literal(str(path))},
            auto_detect = false, header = false, skip = {int(declared)}, columns = {{{columns}}},
            delim = {literal(dialect.separator)}, quote = '"',
            escape = {literal(dialect.escape or '"')}, compression = 'none',
            hive_partitioning = false, null_padding = true, parallel = {parallel})
    """)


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
