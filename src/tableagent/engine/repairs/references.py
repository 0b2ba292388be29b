"""Names that were meant as values, and numbers that were meant as names."""

from __future__ import annotations

from sqlglot import exp

from tableagent.engine.functions import EQUALITIES, ON_TEXT, ORDERINGS, STATISTICS
from tableagent.engine.names import Field
from tableagent.engine.scopes import reference
from tableagent.engine.trees import is_call, is_string


def reinterpret(node: exp.Expr, header: Field | None) -> tuple[str, exp.Expr] | None:
    """The rule that applies to an unknown name, or to a number that is also a header."""
    if header:
        return ("number_as_header", reference(header)) if _wants_a_column(node) else None
    is_quoted = isinstance(node.this, exp.Identifier) and node.this.quoted
    if is_quoted and not node.text("table") and _wants_a_value(node):
        return "double_quoted_string", exp.Literal.string(node.name)
    return None


def _wants_a_column(node: exp.Expr) -> bool:
    """SUM(2019), or WHERE 2019 > 5."""
    parent = node.parent or exp.Null()
    if isinstance(parent, (*EQUALITIES, *ORDERINGS, exp.Is)) and node.arg_key == "this":
        other = parent.args.get("expression") or parent.args.get("low")
        return isinstance(other, (exp.Literal, exp.Null))
    if isinstance(parent, exp.Group):
        return True
    if isinstance(parent, exp.Select):
        return len(node.name) == 4 and not isinstance(parent.parent, exp.SetOperation)
    aggregates = (*STATISTICS, exp.Min, exp.Max, exp.Count, exp.Ordered)
    return isinstance(parent, aggregates) and node.arg_key == "this"


def _wants_a_value(node: exp.Expr) -> bool:
    """WHERE shop = "Birch", but never SELECT "profit" or WHERE "profit" > 5."""
    parent = node.parent or exp.Null()
    if is_call(parent):
        return node.index == 0
    if isinstance(parent, exp.If):
        return node.arg_key != "this"
    if isinstance(parent, (*EQUALITIES, *ORDERINGS, exp.In)):
        in_join = isinstance(parent.find_ancestor(exp.Join, exp.Select), exp.Join)
        return node.arg_key != "this" and not in_join and not isinstance(parent.this, exp.Literal)
    if isinstance(parent, (exp.DPipe, exp.Concat)):
        return not any(character.isalpha() for character in node.name)
    if isinstance(parent, exp.TimeToStr):
        return "%" in node.name
    holds_values = isinstance(parent, (*ON_TEXT, exp.Case, exp.GroupConcat, exp.Nullif))
    return holds_values and node.arg_key != "this" and not is_string(parent.this)


def is_row_position(node: exp.Expr) -> bool:
    """An unknown `id` that is only compared with another row's, so that its base can't matter."""
    test = node.find_ancestor(exp.Predicate)
    query = test and test.expression and test.expression.find(exp.Select)
    if node.name.lower() not in ("id", "rowid") or not test or not query or not query.expressions:
        return False
    sides = [test.this, query.expressions[0]]
    if all(isinstance(side, exp.Column) and side.name == node.name for side in sides):
        test.meta["positions"] = True
    return any(side is node for side in sides) and bool(test.meta_get("positions"))
