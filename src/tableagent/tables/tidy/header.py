"""The steps that find a table's title, header and units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from tableagent.errors import TableError
from tableagent.tables.grid import Grid, Row
from tableagent.tables.kinds.units import known_unit
from tableagent.tables.kinds.vocabulary import NOTHING, SCALES
from tableagent.tables.tidy.shapes import is_year, names_columns, shape, value_columns
from tableagent.tables.wording import quoted

_MOST_TITLE_ROWS = 40
_REMARK = re.compile(r"#\s|//|```|[^:]{2,40}:(\s|$)")


def take_chosen_header(grid: Grid, number: int) -> None:
    if number == 0:
        grid.header = [""] * grid.width
        return
    chosen = next((row for row in grid.rows if row.number == number), None)
    if not chosen or not chosen.filled:
        raise TableError(f"row {number} is empty, so it can't be the header. Rows count from 1")
    above = [row for row in grid.rows if row.number < number and row.filled]
    grid.set_aside(above, "above the header", routine=True)
    grid.rows = [row for row in grid.rows if row.number > number]
    grid.header = chosen.cells


def set_titles_aside(grid: Grid) -> None:
    """Titles and export details: whatever stands above the header."""
    rows = grid.rows[: _MOST_TITLE_ROWS + 60]
    width = median_high(_extent(row) for row in rows[len(rows) // 2 :])
    count = _preamble(grid, rows)
    while count < min(len(rows) - 1, _MOST_TITLE_ROWS) and _is_title(grid, rows[count:], width):
        count += 1
    titles = rows[:count]
    labels = [row.label for row in titles if row.label and not _REMARK.match(row.label)]
    grid.title = grid.title or next(iter(labels), None)
    grid.set_aside(titles, "above the header", routine=all(row.label for row in titles))


def _extent(row: Row) -> int:
    return len(row.filled)


def _preamble(grid: Grid, rows: Sequence[Row]) -> int:
    """The length of a block of names and values that a blank row parts from the header."""
    for count, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        above, below = rows[:count], rows[count + 1 :]
        if row.after_gap and above and not row.label:
            narrower = max(map(_extent, above)) < _extent(row)
            remarks = all(other.label or _REMARK.match(other.filled[0]) for other in above)
            if (narrower or remarks) and names_columns(grid, row, below):
                return count
        if _extent(row) > 2 and not row.label and not _REMARK.match(row.filled[0]):
            break
    return 0


def _is_title(grid: Grid, rows: Sequence[Row], width: int) -> bool:
    row, below = rows[0], rows[1:]
    remark = bool(_REMARK.match(row.filled[0]))
    if width == 1:
        if grid.width > 1 and any(_extent(other) > 1 for other in below):
            return bool(row.label) and (row.short or below[0].after_gap)
        lone_gap = below[0].after_gap and not any(other.after_gap for other in below[1:])
        return len(below) > 1 and (remark or lone_gap) and names_columns(grid, below[0], below[1:])
    if not row.label:
        narrow = _extent(row) * 2 <= width or (_extent(row) == 2 and width > 2)
        valued = _extent(row) == 2 and shape(grid, row.filled[1]) in ("date", "clock")
        wordy = row.filled[0].startswith("# ") and row.short
        return wordy or (
            narrow and (remark or below[0].after_gap or valued) and _header_follows(grid, below)
        )
    if _spans_part(rows, width):
        return False
    if remark or row.short or below[0].after_gap:
        return row.short or _header_follows(grid, below)
    return _header_follows(grid, below) and (width > 2 or bool(value_columns(grid, below[1:])))


def _header_follows(grid: Grid, rows: Sequence[Row]) -> bool:
    """False if the next full row is already data, so that the row above it must be the header."""
    widest = max(map(_extent, rows))
    first = next(n for n, row in enumerate(rows) if _extent(row) * 2 > widest)
    while rows[first].label and first + 1 < len(rows):
        first += 1
    return not _is_data(grid, rows[first], rows[first + 1 :])


def _spans_part(rows: Sequence[Row], width: int) -> bool:
    """Whether a lone label heads some of the columns, rather than the table."""
    row, under = rows[0], rows[1]
    if under.after_gap or under.label:
        return False
    start = row.cells.index(row.filled[0])
    repeats = len(set(under.filled)) < len(under.filled)
    return any(under.cells[:start]) and (1 < _extent(row) < width or repeats)


def _is_data(grid: Grid, row: Row, below: Sequence[Row]) -> bool:
    columns = value_columns(grid, below)
    cells = {position: row.cells[position] for position in columns if row.cells[position]}
    if not cells or any(shape(grid, text) != columns[p] for p, text in cells.items()):
        return False
    if any(_has_other_unit(grid, text, [r.cells[p] for r in below]) for p, text in cells.items()):
        return False
    years = [int(text) for text in cells.values() if is_year(text)]
    if len(years) > 2 and years == list(range(years[0], years[0] + len(cells))):
        return False
    if any(is_year(text) and not is_year(below[0].cells[p]) for p, text in cells.items()):
        return sum(map(is_year, cells.values())) * 2 < len(cells)
    numbers = [grid.readings[text].point for p, text in cells.items() if columns[p] == "number"]
    return not _is_scale([float(number or 0) for number in numbers], row, below, list(cells))


def _has_other_unit(grid: Grid, text: str, column: Sequence[str]) -> bool:
    """As the header 100 m has, above times."""
    suffixes = (grid.readings.of(each).suffix for each in column)
    suffix = grid.readings.of(text).suffix
    return suffix.startswith(" ") and suffix.rstrip("s") not in {s.rstrip("s") for s in suffixes}


def _is_scale(numbers: list[float], row: Row, below: Sequence[Row], positions: list[int]) -> bool:
    """Whether numbers count off the columns, as rounds, sizes or ages do."""
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if not steps or min(steps) <= 0 or len(positions) == len(row.filled):
        return False
    rising_below = all(
        [other.cells[p].zfill(20) for p in positions]
        == sorted(other.cells[p].zfill(20) for p in positions)
        for other in below[:5]
    )
    return len(numbers) > 2 and (steps == {1} or not rising_below)


def take_header(grid: Grid) -> None:
    first, below = grid.rows[0], grid.rows[1:40]
    if _is_data(grid, first, below):
        grid.header = [""] * grid.width
        grid.notes.append(
            f"The first row ({quoted([first.text])}) is read as data, and the columns are "
            f"numbered. If it is the header, pass --header-row {first.number}."
        )
    else:
        grid.header = grid.rows.pop(0).cells
        if first.number > 1:
            grid.details.append(f"The header is row {first.number}.")


def join_second_level(grid: Grid) -> None:
    """A header whose cells span several columns, with the columns' own names below it."""
    for _ in range(2):
        if len(grid.rows) < 2 or not any(grid.header) or not _has_second_level(grid):
            return
        lower = grid.rows.pop(0)
        joined, group = [], ""
        for levels in zip(grid.header, lower.cells, strict=True):
            above, below = ("" if text in NOTHING else text for text in levels)
            parts = [above or group, below] if below else [above]
            group = (above or group) if below and below != above else ""
            joined.append(" ".join(dict.fromkeys(part for part in parts if part)))
        grid.header = joined
        grid.details.append(f"Row {lower.number} is a further level of the header.")


def _has_second_level(grid: Grid) -> bool:
    upper, lower, below = grid.header, grid.rows[0], grid.rows[1:]
    spanned = [
        position
        for position, text in enumerate(lower.cells)
        if text
        and any(upper[:position])
        and (not upper[position] or upper[position] == upper[position - 1])
    ]
    if lower.after_gap or lower.label or _is_units(grid, lower):
        return False
    repeated = sum(bool(text) and text == upper[p] for p, text in enumerate(lower.cells))
    if not spanned:
        unnamed = any(text and not upper[p] for p, text in enumerate(lower.cells))
        partly_repeated = repeated > 0 and lower.cells != upper
        return (unnamed or partly_repeated) and _names_all_values(grid, lower, below)
    if columns := value_columns(grid, below):
        under = [p for p in columns if lower.cells[p]]
        kept = [
            Row(0, [c if p in under else "" for p, c in enumerate(r.cells)]) for r in below[:30]
        ]
        return bool(under) and names_columns(grid, lower, kept)
    names = lower.filled
    fresh = not any(lower.cells[p] == row.cells[p] for row in below[:30] for p in spanned)
    return fresh and (repeated > 0 or len(set(names)) < len(names) or len(spanned) > 1)


def _names_all_values(grid: Grid, row: Row, below: Sequence[Row]) -> bool:
    columns = value_columns(grid, below)
    named = all(row.cells[p] and row.cells[p] not in grid.readings for p in columns)
    return named and names_columns(grid, row, below)


def take_units(grid: Grid) -> None:
    if len(grid.rows) > 1 and _is_units(grid, grid.rows[0]):
        row = grid.rows[0]
        grid.units = {p: text.strip("()[]") for p, text in enumerate(row.cells) if _is_unit(text)}
        grid.set_aside([row], "of units", routine=True)


def _is_units(grid: Grid, row: Row) -> bool:
    if not any(map(_is_unit, row.cells)):
        return False
    columns = value_columns(grid, grid.rows[1:])
    units = [p for p in columns if _is_unit(row.cells[p])]
    others = [
        p for p, text in enumerate(row.cells) if p not in units and shape(grid, text) != "blank"
    ]
    if any(p in columns and row.cells[p] in grid.readings for p in others):
        return False
    labels = [row.cells[p] for p in others if p not in columns]
    if len(set(row.filled)) < len(row.filled) and len(set(grid.header)) < len(grid.header):
        return False
    return len(units) >= max(1, len(others)) and all(
        re.fullmatch(r"(?i)units?:?|[(\[].*[)\]]|text|name", label) for label in labels
    )


def _is_unit(text: str) -> bool:
    bare = text.strip("()[]").removeprefix("in ")
    bracketed = len(text) > 2 and text[0] in "([" and text[-1] in ")]" and not bare[:1].isdigit()
    parts = bare.split()
    return bracketed or (bool(parts) and all(known_unit(p) or p.lower() in SCALES for p in parts))


def unique_names(header: Sequence[str]) -> list[str]:
    """A name for each column: its header, made unique whatever the letter case."""
    written = [" ".join(text.split()) or f"column_{n}" for n, text in enumerate(header, 1)]
    reserved = {name.lower() for name in written}
    names: dict[str, str] = {}
    copies: dict[str, int] = {}
    for name in written:
        unique = name
        while unique.lower() in names or (unique != name and unique.lower() in reserved):
            copies[name] = copies.get(name, 1) + 1
            unique = f"{name}_{copies[name]}"
        names[unique.lower()] = unique
    return list(names.values())
