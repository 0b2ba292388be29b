"""The flags that hints are made of, and the words of a question that call for them."""

from __future__ import annotations

import re
from collections.abc import Callable
from enum import IntEnum

HINTS_VERSION = 1
"""Saved with a reader. Any change to what a flag means needs a new version."""


class Hint(IntEnum):
    """Bit positions. A row's flags go on all its cells, and so do a column's."""

    # Rows
    NAMED = 0
    BEST_NAMED = 1
    FIRST_NAMED = 2
    LAST_NAMED = 3
    NEXT = 4
    PREVIOUS = 5
    LATER = 6
    FIRST = 7
    LAST = 8
    TOTAL = 9
    HIGHEST = 10
    LOWEST = 11
    HIGHEST_NAMED = 12
    LOWEST_NAMED = 13
    ABOVE = 14
    BELOW = 15
    LEVEL = 16
    ALIKE = 17
    CUED = 18
    PASSED_OVER = 19
    # Cells
    QUOTED = 20
    ECHOED = 21
    COMMONEST = 22
    REPEATED = 23
    UNIQUE = 24
    # Columns
    HEADER_QUOTED = 25
    HEADER_ECHOED = 26
    ASKED_FOR = 27
    NAMES_ROWS = 28
    MEASURE = 29
    KEY = 30
    NUMBERS = 31
    DATES = 32


_MORE = "more|greater|higher|larger|bigger|longer|taller|heavier|older|later"
_LESS = "less|fewer|lower|smaller|shorter|lighter|younger|earlier|faster"
_MOST = "most|highest|largest|biggest|greatest|longest|tallest|heaviest|maximum|latest"
_LEAST = "least|fewest|lowest|smallest|shortest|lightest|minimum|earliest|fastest"
_CUES = (
    (r"at least|or more|no less than", [(Hint.ABOVE, Hint.LEVEL)]),
    (r"at most|or less|or fewer|no more than", [(Hint.BELOW, Hint.LEVEL)]),
    (rf"({_MORE})( \w+){{0,3}} than|(over|above) \W?\d\w*", [(Hint.ABOVE,)]),
    (rf"({_LESS})( \w+){{0,3}} than|(under|below) \W?\d\w*", [(Hint.BELOW,)]),
    (r"(many|number)\b.* (after|since)", [(Hint.LATER,), (Hint.ABOVE,)]),
    (r"(many|number)\b.* (before|prior)", [(Hint.BELOW,)]),
    (r"after|next|below|following|behind", [(Hint.NEXT,), (Hint.ABOVE,)]),
    (r"before|previous|above|prior|preceding|ahead", [(Hint.PREVIOUS,), (Hint.BELOW,)]),
    (r"same", [(Hint.ALIKE,)]),
    (f"{_MOST}|{_MORE}", [(Hint.HIGHEST_NAMED,), (Hint.HIGHEST,)]),
    (f"{_LEAST}|{_LESS}", [(Hint.LOWEST_NAMED,), (Hint.LOWEST,)]),
    (r"last|final|bottom", [(Hint.LAST_NAMED,), (Hint.LAST,)]),
    (r"first|top", [(Hint.FIRST_NAMED,), (Hint.FIRST,)]),
)
"""The first wording found counts, and for it the first set of flags that any row has."""


def cued(question: str, rows_with: Callable[[Hint], list[int]]) -> list[int]:
    """The rows that the wording suggests. The reader learns when to believe it."""
    text = " ".join(question.lower().split())
    options = next((flags for words, flags in _CUES if re.search(rf"\b({words})\b", text)), [])
    found = ([row for flag in flags for row in rows_with(flag)] for flags in options)
    return next(filter(None, found), [])
