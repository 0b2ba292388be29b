"""A result as CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io

from tableagent.engine import plain
from tableagent.records import Kind, Result

_STARTS_A_FORMULA = tuple("=+-@＝＋－＠")


def to_csv(result: Result) -> bytes:
    """Numbers are plain, with their unit in the header; dates are ISO; text is as written."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(
        _defuse(name if not unit or unit in name else f"{name} ({unit})")
        for name, unit in zip(result.columns, result.units, strict=True)
    )
    for row, written in zip(result.rows, result.written, strict=True):
        writer.writerow(map(_cell, result.kinds, row, written))
    # Excel reads a file as UTF-8 only if it starts with the byte-order mark.
    return text.getvalue().encode("utf-8-sig")


def _cell(kind: Kind, value: object, written: str) -> str:
    if value is None or kind == "text":
        return _defuse(written)
    return plain(value) if kind == "number" else _defuse(plain(value))


def _defuse(text: str) -> str:
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
