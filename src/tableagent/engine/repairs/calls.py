"""Gives model calls one shape, and finds the kind of answer that each one's context asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from tableagent.engine import functions
from tableagent.engine.kinds import kind_of, kind_of_type
from tableagent.engine.names import Shared, defined, field_of, projections
from tableagent.engine.repairs.literals import TRUTHS, is_numeral
from tableagent.engine.trees import call_name, constant, inner_query, is_call, is_string, own_nodes
from tableagent.errors import ProgramError
from tableagent.records import Kind

_YES_OR_NO = re.compile(
    r"(is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b", re.IGNORECASE
)
_ABOUT_DATES = re.compile(r"^when\b|\b(date|birthday)\b", re.IGNORECASE)
_ABOUT_NAMES = re.compile(r"^who\b|\b(name|surname|title|country|city|letter)\b", re.IGNORECASE)
_ABOUT_AMOUNTS = re.compile(r"\b(how (many|much|old|long)|number|year)\b", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_PRECEDENCE: tuple[Kind, ...] = ("number", "date", "boolean", "text")
_TRANSPARENT = (exp.Paren, exp.Alias, exp.Distinct, exp.Min, exp.Max, exp.Coalesce, exp.Lower)


@dataclass
class Demands(Shared):
    """What a program does with the answers to one question."""

    kinds: set[Kind] = field(default_factory=set)
    options: list[str] = field(default_factory=list)
    is_ranked: bool = False
    is_category: bool = False


def query_argument(node: exp.Expr, _: object) -> exp.Expr | None:
    """SELECT llm_map('q', (SELECT a FROM w)) -> SELECT llm_map('q', a) FROM w"""
    if is_call(node) and any(isinstance(each, exp.Select) for each in node.expressions):
        call = node.copy()
        for each in call.expressions:
            if isinstance(each, exp.Select):
                each.replace(exp.Subquery(this=each.copy()))
        return call
    if not isinstance(node, exp.Select) or node.args.get("from_") or len(node.expressions) != 1:
        return None
    call = node.expressions[0]
    if call_name(call) != "llm_map" or len(call.expressions) != 2 or node.args.get("with_"):
        return None
    rows = inner_query(call.expressions[1])
    if not isinstance(rows, exp.Select) or rows.is_star or rows.find(exp.Alias):
        return None
    select = rows.copy()
    arguments = [call.expressions[0].copy(), *select.expressions]
    select.set("expressions", [exp.Anonymous(this="llm_map", expressions=arguments)])
    return select


def ask_over_columns(node: exp.Expr, _: object) -> exp.Expr | None:
    """SELECT llm_ask('q', a) FROM w WHERE b -> SELECT llm_ask('q', (SELECT a FROM w WHERE b))"""
    if not isinstance(node, exp.Select) or not node.args.get("from_") or not _asks(node):
        return None
    select = node.copy()
    for ask in _asks(select):
        question, *columns = ask.expressions
        if select.args.get("group"):
            ask.replace(_ask_each_group(question, columns))
            continue
        is_filter = isinstance(ask.find_ancestor(exp.Where, exp.Select), exp.Where)
        is_all = len(select.expressions) == 1 and not is_filter
        clauses = ["from_", "joins", *["where"] * (not is_filter), *["order", "limit"] * is_all]
        rows = {key: value for key, value in node.copy().args.items() if key in clauses}
        ask.set(
            "expressions", [question, exp.Subquery(this=exp.Select(expressions=columns, **rows))]
        )
    nodes = (each for output in select.expressions for each in own_nodes(output))
    if any(isinstance(each, (exp.Column, exp.Star, exp.AggFunc)) for each in nodes):
        return select
    return exp.Select(expressions=select.expressions, with_=select.args.get("with_"))


def _asks(select: exp.Select) -> list[exp.Expr]:
    return [
        node
        for node in own_nodes(select)
        if call_name(node) == "llm_ask"
        and not isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join)
        and any(
            isinstance(each, (exp.Column, exp.Star))
            for argument in node.expressions[1:]
            if not isinstance(argument, exp.Query)
            for each in own_nodes(argument)
        )
    ]


def _ask_each_group(question: exp.Expr, columns: list[exp.Expr]) -> exp.Expr:
    row = exp.ConcatWs(expressions=[constant(" | "), *columns]) if columns[1:] else columns[0]
    rows = exp.GroupConcat(this=row, separator=constant("; "))
    return exp.Anonymous(this="llm_map", expressions=[question, rows])


def infer_kinds(tree: exp.Expr) -> None:
    """Calls that ask the same question get one kind, so that they share their judgements."""
    calls = [node for node in tree.find_all(exp.Anonymous) if is_call(node)]
    demands: dict[tuple[str | None, str], Demands] = {}
    for call in calls:
        call.meta["demands"] = demands.setdefault((call_name(call), _question(call)), Demands())
    for node in tree.walk() if calls else ():
        is_value = is_call(node) or field_of(node) or isinstance(node, exp.Subquery)
        if is_value and is_call(source := _source(node)):
            _note_use(node, source)
    for call in calls:
        call.meta["kind"] = _choose(call.meta["demands"], _question(call))
    # Kinds that were looked up before the calls had theirs are out of date.
    for node in tree.walk() if calls else ():
        if named := field_of(node):
            named.kind = None


def _source(node: exp.Expr) -> exp.Expr:
    while isinstance(node := defined(node), (exp.Min, exp.Max, exp.Coalesce)):
        node = node.this
    return node


def _question(call: exp.Expr) -> str:
    least = 2 if call_name(call) == "llm_map" else 1
    if len(call.expressions) < least or not is_string(call.expressions[0]):
        raise ProgramError(
            "Write a model call as llm_map('question', column, ...) "
            "or llm_ask('question', (SELECT ...)), with the question in single quotes."
        )
    return str(call.expressions[0].name)


def _note_use(node: exp.Expr, call: exp.Expr) -> None:
    demands: Demands = call.meta["demands"]
    while isinstance(node.parent, _TRANSPARENT):
        node = node.parent
        demands.is_ranked |= isinstance(node, (exp.Min, exp.Max))
    parent = node.parent or exp.Null()
    is_condition = isinstance(
        parent, (exp.Where, exp.Having, exp.And, exp.Or, exp.Not, exp.CountIf)
    )
    if is_condition or (type(parent), node.arg_key) in ((exp.If, "this"), (exp.Join, "on")):
        demands.kinds.add("boolean")
    elif isinstance(parent, (*functions.EQUALITIES, *functions.ORDERINGS, exp.In, exp.Is)):
        for other in _compared(parent, node):
            _note_comparison(other, isinstance(parent, functions.ORDERINGS), demands)
    elif isinstance(parent, exp.Cast):
        demands.kinds.add(kind_of_type(parent.to))
    elif isinstance(parent, functions.ON_DATES):
        demands.kinds.add("date")
    elif isinstance(parent, (*functions.MATH, *functions.ARITHMETIC, *functions.STATISTICS)):
        is_span = isinstance(parent, exp.Sub) and _ABOUT_DATES.search(_question(call))
        demands.kinds.add("date" if is_span else "number")
    is_distinct = isinstance(parent, exp.Select) and bool(parent.args.get("distinct"))
    demands.is_category |= is_distinct or isinstance(parent, exp.Group)
    demands.is_ranked |= isinstance(parent, (exp.Ordered, exp.ArgMax, exp.ArgMin))


def _compared(comparison: exp.Expr, node: exp.Expr) -> Iterator[exp.Expr]:
    for other in comparison.iter_expressions():
        if other is not node:
            yield projections(inner_query(other))[0] if other.arg_key == "query" else other


def _note_comparison(other: exp.Expr, is_ordering: bool, demands: Demands) -> None:
    demands.is_ranked |= is_ordering
    if not is_string(other):
        kind = kind_of(other)
        demands.kinds |= {"date" if kind == "timestamp" else kind} if kind else set()
    elif is_ordering and is_numeral(other.name):
        demands.kinds.add("number")
    elif _ISO_DATE.fullmatch(other.name):
        demands.kinds.add("date")
    elif other.name.lower() in TRUTHS:
        demands.kinds.add("boolean")
    elif other.name and other.name not in demands.options:
        demands.options.append(other.name)


def _choose(demands: Demands, question: str) -> Kind:
    if demands.options and not demands.kinds - {"boolean", "text"}:
        return "text"
    is_closed = _YES_OR_NO.match(question) and " or " not in question
    if is_closed and "text" not in demands.kinds and (demands.kinds or demands.is_ranked):
        return "boolean"
    if demands.kinds:
        return next((kind for kind in _PRECEDENCE if kind in demands.kinds), "text")
    if not demands.is_ranked:
        return "text"
    if _ABOUT_DATES.search(question):
        return "date"
    is_label = demands.is_category or _ABOUT_NAMES.search(question)
    return "text" if is_label and not _ABOUT_AMOUNTS.search(question) else "number"
