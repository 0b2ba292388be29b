"""SQLite lets a column stand beside an aggregate."""

from __future__ import annotations

from sqlglot import exp

from tableagent.engine.names import Scope, field_of, signature
from tableagent.engine.trees import aggregates, is_aggregate, own_nodes


def bare_column(node: exp.Expr, _: object) -> exp.Expr | None:
    """SELECT shop, MAX(sale) -> SELECT ARG_MAX(shop, sale), MAX(sale)

    Without a single MIN or MAX to go by, it is ANY_VALUE(shop), which is doubted if rows differ.
    """
    named = field_of(node)
    if not named or not named.source or not isinstance(node, exp.Column):
        return None
    path = _path(node)
    select = path[-1].parent
    if not isinstance(select, exp.Select) or path[-1].arg_key in (
        "where",
        "joins",
        "group",
        "from_",
    ):
        return None
    scope: Scope = select.meta["scope"]
    if named.source not in scope.sources or not scope.is_grouped:
        return None
    keys = {signature(key) for key in group_keys(select)}
    if any(_folds(each) or signature(each) in keys for each in path):
        return None
    extremes = [each for each in aggregates(select) if isinstance(each, (exp.Min, exp.Max))]
    if len({signature(each) for each in extremes}) != 1:
        return exp.AnyValue(this=node.copy())
    pick = exp.ArgMin if isinstance(extremes[0], exp.Min) else exp.ArgMax
    return pick(this=node.copy(), expression=extremes[0].this.copy())


def group_keys(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    if not group or not group.args.get("all"):
        return list(group.expressions) if group else []
    return [
        output
        for output in select.expressions
        if not any(isinstance(each, exp.AggFunc | exp.Window) for each in own_nodes(output))
    ]


def _path(node: exp.Expr) -> list[exp.Expr]:
    """`node` and its ancestors, up to a clause of its own query."""
    path = [node]
    while (parent := path[-1].parent) and not isinstance(parent, exp.Query):
        path.append(parent)
    return path


def _folds(node: exp.Expr) -> bool:
    return is_aggregate(node) or isinstance(node, exp.Filter)
