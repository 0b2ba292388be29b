"""Choose a chart for a result, where one fits, and scale it."""

from __future__ import annotations

import datetime
import math
from dataclasses import dataclass
from typing import Literal

from tableagent.records import Result

MOST_BARS = 30


@dataclass(frozen=True)
class Point:
    label: str
    written: str
    value: float
    """From 0 to 100 along the axis of values."""
    time: float = 0
    """From 0 to 100 along a line's axis of time."""


@dataclass(frozen=True)
class Chart:
    kind: Literal["bar", "line"]
    title: str
    points: list[Point]
    zero: float
    ticks: list[tuple[float, str]]


def choose_chart(result: Result) -> Chart | None:
    """The last numeric column, against time as a line or against labels as bars."""
    numeric = [at for at, kind in enumerate(result.kinds) if kind == "number" and at > 0]
    if not numeric or result.truncated:
        return None
    measure = numeric[-1]
    labelling = [at for at in range(len(result.columns)) if at not in numeric]
    rows = [
        (row, written)
        for row, written in zip(result.rows, result.written, strict=True)
        if row[measure] is not None and math.isfinite(row[measure])
    ]
    labels = [" · ".join(written[at] or "(blank)" for at in labelling) for _, written in rows]
    times = [_moment(row[0]) for row, _ in rows]
    over_time = len(labelling) == 1 and len({*times, None}) == len(rows) + 1 and len(rows) > 2
    if len(set(labels)) < len(rows) or not (over_time or 1 < len(rows) <= MOST_BARS):
        return None

    values = [float(row[measure]) for row, _ in rows]
    ticks = _round_ticks(min(*values, 0), max(*values, 0))
    ends = (ticks[0], ticks[-1]) if over_time else (min(*values, 0), max(*values, 0))
    known = [time or 0 for time in times]
    points = [
        Point(label, written[measure], _scale(value, *ends), _scale(time, min(known), max(known)))
        for label, (_, written), value, time in zip(labels, rows, values, known, strict=True)
    ]
    return Chart(
        kind="line" if over_time else "bar",
        title=f"{result.columns[measure]} by {', '.join(result.columns[at] for at in labelling)}",
        points=sorted(points, key=lambda point: point.time) if over_time else points,
        zero=_scale(0, *ends),
        ticks=[(_scale(tick, *ends), _shorten(tick)) for tick in ticks],
    )


def _moment(value: object) -> float | None:
    """A date, a year or a month such as 2024-03, as a number that grows evenly with time."""
    if isinstance(value, datetime.datetime):
        return (value.replace(tzinfo=None) - datetime.datetime.min) / datetime.timedelta(days=1)
    if isinstance(value, datetime.date):
        return value.toordinal()
    year, dash, month = str(value).partition("-")
    if len(year) == 4 and year.isdecimal() and 1800 <= int(year) <= 2100:
        if not dash:
            return int(year)
        if len(month) == 2 and month.isdecimal() and 1 <= int(month) <= 12:
            return int(year) + (int(month) - 1) / 12
    return None


def _scale(value: float, low: float, high: float) -> float:
    return round((value - low) / (high - low) * 100, 2) if high > low else 0


def _round_ticks(low: float, high: float) -> list[float]:
    rough = high / 4 - low / 4 or 1
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= rough)
    return [step * each for each in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _shorten(number: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:g}{suffix}"
    return f"{number:g}"
