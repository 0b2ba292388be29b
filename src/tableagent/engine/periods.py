"""Texts that name periods, whose order is the calendar's and not the alphabet's."""

from __future__ import annotations

import re
from collections.abc import Collection

from tableagent.tables.kinds.vocabulary import MONTHS, WEEKDAY

_MOST = 500
_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTH = r"(?P<part>0?[1-9]|1[0-2])"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PATTERNS = (
    r"(?P<kind>[qh])(?P<part>[1-4])\W*(?:fy ?)?(?P<year>\d\d|\d{4})",
    r"(?P<part>[1-4])(?P<kind>[qh])\W*(?:fy ?)?(?P<year>\d\d|\d{4})",
    rf"{_MONTH}[-/.]{_YEAR}",
    rf"{_YEAR}[-/]{_MONTH}(?:-(?P<day>\d\d))?",
    r"(?P<kind>w|wk|week|day|month|year|period|round|sprint|stage)\W*(?P<part>\d{1,3})",
)


def period_ranks(texts: Collection[str]) -> dict[str, int] | None:
    """A number for each text to sort by, if all name the same kind of period."""
    if not 1 < len(texts) <= _MOST:
        return None
    found = {text: period for text in texts if (period := _period(text.lower().strip(" .")))}
    if len(found) < len(texts) or len({kind for kind, _ in found.values()}) > 1:
        return None
    return {text: rank for text, (_, rank) in found.items()}


def _period(text: str) -> tuple[str, int] | None:
    if text in MONTHS:
        return "month name", MONTHS[text]
    if re.fullmatch(WEEKDAY, text):
        return "weekday", _DAYS.index(text[:3])
    for pattern in _PATTERNS:
        if match := re.fullmatch(pattern, text):
            parts = match.groupdict()
            year, part, day = (int(parts.get(name) or 1) for name in ("year", "part", "day"))
            year += 0 if year > 99 else 1900 if year >= 50 else 2000
            return parts.get("kind", ""), (year * 1000 + part) * 100 + day
    return None
