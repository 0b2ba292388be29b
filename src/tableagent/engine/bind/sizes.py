"""Bounds the text that a program can build, which no limit of DuckDB's does."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from sqlglot import exp

from tableagent.engine import trees
from tableagent.engine.trees import brief, constant, is_string
from tableagent.errors import ProgramError

CELL = 2_000
"""What a cell of text is reckoned at."""
AGGREGATE = 50_000
"""The most that a list or a joined text may hold."""
BUILT = 300_000
"""The most that a program may build for one row, over all of its expressions."""
RECURSIVE = BUILT * 6 // 10
"""A recursive query may add to its text, but to double it would pass the bound."""

_JOINERS = (exp.Concat, exp.DPipe, exp.Array)
BUILDERS = (
    *_JOINERS,
    exp.ConcatWs,
    exp.Repeat,
    exp.Pad,
    exp.Replace,
    exp.RegexpReplace,
    exp.ArrayToString,
    exp.Format,
    exp.TimeToStr,
)


def size_of(node: exp.Expr, sizes: Mapping[str, Sequence[int]]) -> int:
    """A bound on the result's length, from those of the arguments under each key."""
    every = [size for listed in sizes.values() for size in listed]
    first = next(iter(sizes.get("this") or every), 0)
    if isinstance(node, _JOINERS):
        return sum(every)
    if isinstance(node, exp.ConcatWs):
        return sum(every) + first * len(every)
    if isinstance(node, exp.Repeat):
        return first * _count(node, "times")
    if isinstance(node, exp.Pad):
        return max(first, _count(node, "expression"))
    if isinstance(node, (exp.Replace, exp.RegexpReplace, exp.ArrayToString)):
        return first * _growth(node, sizes)
    if isinstance(node, exp.Format):
        return _formatted(node, max(every))
    return max([50, *every]) * (16 if isinstance(node, exp.TimeToStr) else 1)


def _growth(node: exp.Expr, sizes: Mapping[str, Sequence[int]]) -> int:
    added = max(sizes.get("replacement") or sizes.get("expression") or [1])
    is_exact = isinstance(node, exp.Replace) and is_string(node.expression)
    return max(1, math.ceil(added / max(1, len(node.expression.name) if is_exact else 1)))


def _count(node: exp.Expr, key: str) -> int:
    count = node.args[key]
    if not count.is_int or len(count.name) > 9:
        raise ProgramError(f"{brief(node)} needs a small whole number, written out.")
    return max(int(count.to_py()), 0)


def _formatted(node: exp.Expr, largest: int) -> int:
    fields = re.findall(r"%[^a-zA-Z%]*|\{[^}]*", node.this.name)
    if not is_string(node.this) or any(re.search(r"\d{3}|\*|.\{", each) for each in fields):
        raise ProgramError(f"{brief(node)} needs a format that is written out, with short fields.")
    return len(node.this.name) + len(fields) * (largest + 500)


def too_much(node: exp.Expr) -> ProgramError:
    return ProgramError(f"{brief(node)} could build too much text; simplify the program.")


def checked(aggregate: exp.Expr, is_list: bool) -> exp.Expr:
    """An aggregate's length can't be known beforehand, so DuckDB is made to check it."""
    length = exp.Length(this=trees.cast(aggregate, "TEXT") if is_list else aggregate)
    message = f"A joined text or list is over {AGGREGATE:,} characters; select the rows instead."
    error = exp.Anonymous(this="error", expressions=[constant(message)])
    return trees.when(trees.binary(exp.GT, length, constant(AGGREGATE)), error, aggregate)
