"""How far a figure from a sample can be trusted."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from tableagent.records import Record

_Z = 1.96


class Estimate(Record):
    """A share from 0 to 1, with its 95% confidence interval."""

    value: float
    low: float
    high: float
    count: int

    @classmethod
    def around(cls, value: float, margin: float, count: int) -> Estimate:
        low, high = max(value - margin, 0), min(value + margin, 1)
        return cls(value=value, low=low, high=high, count=count)

    def __str__(self) -> str:
        return f"{100 * self.value:.1f} ({100 * self.low:.0f}–{100 * self.high:.0f})"


def estimate(scores: Sequence[float]) -> Estimate:
    """Wilson's interval for right-or-wrong scores, and the normal one for partial credit."""
    count, mean = len(scores), statistics.fmean(scores)
    if not set(scores) <= {0, 1}:
        margin = _Z * statistics.stdev(scores) / math.sqrt(count) if count > 1 else 1
        return Estimate.around(mean, margin, count)
    weight = count + _Z**2
    centre = (count * mean + _Z**2 / 2) / weight
    margin = _Z * math.sqrt(count * mean * (1 - mean) + _Z**2 / 4) / weight
    return Estimate.around(centre, margin, count).replace(value=mean)


def sign_test(gained: int, lost: int) -> float:
    """The chance of so uneven a split between two equally good strategies (exact McNemar)."""
    changed = gained + lost
    tail = sum(math.comb(changed, count) for count in range(min(gained, lost) + 1))
    return min(2 * tail / (1 << changed), 1)
