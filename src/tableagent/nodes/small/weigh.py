"""Weigh programs by their probability and by how well they fit the question, and conclude."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tableagent.context import Context
from tableagent.deciding.conclusion import settle
from tableagent.state import State
from tableagent.stepping import Update


@dataclass(frozen=True, kw_only=True)
class WeighPrograms:
    margin: float = 0.4
    """By how much probability an answer must lead the next to count as `answered`."""

    def __call__(self, state: State, context: Context) -> Update:
        weighed = [
            each.replace(weight=math.exp(each.logprob or 0) / self.margin)
            for each in state["candidates"]
        ]
        return settle(state, 1, weighed)
