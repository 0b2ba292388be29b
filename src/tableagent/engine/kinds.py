"""The kind of value that an expression gives."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from tableagent.engine import functions
from tableagent.engine.names import Field, branches, field_of
from tableagent.engine.trees import brief, is_call
from tableagent.errors import ProgramError
from tableagent.records import Kind

MOMENTS: tuple[Kind, ...] = ("date", "timestamp")
_TYPES: dict[Kind, set[exp.DType]] = {
    "number": {*exp.DataType.NUMERIC_TYPES} - {exp.DType.BIT},
    "text": {*exp.DataType.TEXT_TYPES},
    "boolean": {exp.DType.BOOLEAN},
    "date": {exp.DType.DATE},
    "timestamp": {exp.DType.TIMESTAMP, exp.DType.TIMESTAMPNTZ, exp.DType.DATETIME},
    "time": {exp.DType.TIME},
    "duration": {exp.DType.INTERVAL},
}


def kind_of(node: exp.Expr | None) -> Kind | None:
    """None for NULL, which fits any kind."""
    if node is None:
        return None
    if named := field_of(node):
        return _kind_of_field(named)
    if isinstance(node, exp.Literal):
        return "text" if node.is_string else "number"
    if is_call(node):
        wanted: Kind | None = node.meta_get("kind")
        return wanted
    if isinstance(node, exp.Cast):
        return kind_of_type(node.to)
    if isinstance(node, functions.ARITHMETIC):
        return _kind_of_arithmetic(node)
    if isinstance(node, functions.KEEP_UNIT) and kind_of(node.this) == "duration":
        return "duration"
    return functions.RESULT_KINDS.get(type(node)) or common(map(kind_of, alternatives(node)))


def alternatives(node: exp.Expr) -> list[exp.Expr]:
    """The expressions whose value `node` may pass on."""
    if isinstance(node, exp.Query):
        return [row[0] for row in branches(node)]
    if isinstance(node, (exp.Case, exp.If)):
        thens = [each.args["true"] for each in node.args.get("ifs") or [node]]
        return [*thens, *filter(None, [node.args.get("default"), node.args.get("false")])]
    first = [node.this] if isinstance(node.this, exp.Expr) else []
    return [*first, *node.expressions] if _is_list(node) else first


def _is_list(node: exp.Expr) -> bool:
    return isinstance(node, (*functions.CHOICES, exp.Distinct, exp.Array))


def common(kinds: Iterable[Kind | None]) -> Kind | None:
    known = {kind for kind in kinds if kind}
    if len(known) <= 1:
        return next(iter(known), None)
    if known == {"number", "boolean"}:
        return "number"
    return "timestamp" if known == set(MOMENTS) else "text"


def kind_of_type(to: exp.DataType) -> Kind:
    for kind, types in _TYPES.items():
        if isinstance(to.this, exp.DType) and to.this in types:
            return kind
    raise ProgramError(f"Can't cast to {brief(to)}; use DOUBLE, INT, TEXT, DATE or BOOLEAN.")


def _kind_of_field(named: Field) -> Kind | None:
    if named.column:
        return named.column.kind
    # A recursive query is defined by itself.
    if named.kind is None and not named.is_typing:
        named.is_typing = True
        named.kind = common(map(kind_of, named.definitions))
        named.is_typing = False
    return named.kind


def _kind_of_arithmetic(node: exp.Expr) -> Kind:
    left, right = kind_of(node.this), kind_of(node.expression)
    if left in MOMENTS and right in MOMENTS:
        return "number" if left == right == "date" else "duration"
    if left == right == "time":
        return "duration"
    if left == right == "duration" and isinstance(node, exp.Div):
        return "number"
    order: tuple[Kind, ...] = ("timestamp", "date", "time", "duration")
    return next((kind for kind in order if kind in (left, right)), "number")
