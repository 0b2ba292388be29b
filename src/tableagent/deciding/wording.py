"""A result in words, for a person or a prompt."""

from __future__ import annotations

import re
import unicodedata

from tableagent.records import Result

NONE = "none"
_PLAIN_NUMBER = re.compile(r"(-?)(\d+)(\.\d+)?")


def describe(result: Result) -> str:
    """Cells as written, computed values with their units, and the length of a list that was cut."""
    if not result.values and not result.truncated:
        return NONE
    rows = [
        [_with_unit(cell, unit) for cell, unit in zip(row, result.units, strict=True)]
        for row in result.written
    ]
    if len(result.columns) == 1:
        cells = [cell for (cell,) in rows if cell]
        text = ("; " if any("," in cell for cell in cells) else ", ").join(cells)
    else:
        text = "\n".join(" | ".join(row) for row in rows)
    if result.truncated:
        text += f"\n… the first {len(rows):,} of {result.row_count:,} rows"
    return text


def shorten(text: str, length: int = 120) -> str:
    line = " ".join(text.replace("\n", "; ").split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _with_unit(cell: str, unit: str | None) -> str:
    number = _PLAIN_NUMBER.fullmatch(cell)
    if not unit or not number:
        return cell
    if unicodedata.category(unit[-1]) == "Sc":
        sign, whole, fraction = number.groups("")
        return f"{sign}{unit}{int(whole):,}{fraction.ljust(3, '0') if fraction else ''}"
    return cell + unit if unit == "%" else f"{cell} {unit}"
