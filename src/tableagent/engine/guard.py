"""Refuses any program that holds something not known to be a harmless part of a query."""

from __future__ import annotations

from sqlglot import exp

from tableagent.engine.functions import ALLOWED
from tableagent.engine.names import Field, field_of
from tableagent.engine.parse import ONE_QUERY
from tableagent.engine.trees import brief, call_name, is_call
from tableagent.errors import ProgramError

MAX_DEPTH = 120
MAX_SPELT_OUT = 10_000

_SET_OPERATION = "this expression distinct with_ order limit offset"
_CLAUSES: dict[type[exp.Expr], str] = {
    exp.Select: "with_ expressions distinct from_ joins where group having qualify "
    "order limit offset",
    exp.Union: _SET_OPERATION,
    exp.Intersect: _SET_OPERATION,
    exp.Except: _SET_OPERATION,
    exp.Subquery: "this alias",
    exp.CTE: "this alias materialized",
    exp.With: "expressions recursive",
    exp.Table: "this alias db catalog",
    exp.Join: "this on side kind using method",
    exp.Group: "expressions all",
    exp.Star: "except_",
    exp.Limit: "expression",
    exp.Unnest: "expressions alias",
}
_PARTS = frozenset((
    exp.From, exp.Where, exp.Having, exp.Qualify, exp.Offset, exp.Ordered, exp.Distinct,
    exp.TableAlias, exp.Values, exp.Tuple, exp.WindowSpec, exp.Column, exp.Identifier, exp.Literal,
    exp.Null, exp.Var, exp.DataType, exp.DataTypeParam, *_CLAUSES,
))  # fmt: skip
_STATEMENTS = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock, exp.Command)


def check_shape(tree: exp.Expr) -> None:
    """The checks that must pass before anything recurses over the tree."""
    stack = [(tree, 0.0)]
    while stack:
        node, depth = stack.pop()
        if isinstance(node, _STATEMENTS):
            raise ProgramError(ONE_QUERY)
        if isinstance(node, exp.Func) and node.error_messages():
            raise ProgramError(f"{node.sql_name()} lacks an argument.")
        if depth > MAX_DEPTH:
            raise ProgramError(f"The program is nested over {MAX_DEPTH} levels deep; simplify it.")
        # A long list of ORs is deep only as a tree.
        depth += 0.5 if isinstance(node, exp.Connector) else 1
        stack += ((child, depth) for child in node.iter_expressions())


def check_aliases(tree: exp.Expr) -> None:
    """An alias is spelt out wherever it is used, so a chain of them can double at each link."""
    sizes: dict[Field, int] = {}

    def size(root: exp.Expr) -> int:
        aliases = [named for node in root.walk() if (named := field_of(node)) and not named.source]
        for named in aliases:
            if named not in sizes:
                sizes[named] = sum(size(each) + len([*each.walk()]) for each in named.definitions)
        return sum(sizes[named] for named in aliases)

    if size(tree) > MAX_SPELT_OUT:
        raise ProgramError("The program is too large once its aliases are spelt out.")


def guard(tree: exp.Expr) -> None:
    if pivot := tree.find(exp.Pivot):
        raise ProgramError(
            "A program can't use UNPIVOT; select each column, and stack them with UNION ALL."
            if pivot.args.get("unpivot")
            else "A program can't use PIVOT; write SUM(x) FILTER (WHERE ...) for each column."
        )
    if not isinstance(tree, (exp.Select, exp.SetOperation)):
        raise ProgramError(ONE_QUERY)
    for node in tree.walk():
        kind = type(node)
        if kind in (exp.Rollup, exp.Cube, exp.GroupingSets):
            raise ProgramError(f"{brief(node)} is not allowed; add the totals with UNION ALL.")
        if call_name(node) == "age":
            raise ProgramError(f"For {brief(node)}, write DATE_SUB('year', start, end).")
        if kind not in ALLOWED and kind not in _PARTS and not is_call(node):
            what = "function" if isinstance(node, exp.Func) else "syntax"
            raise ProgramError(
                f"The {what} {brief(node)} is not allowed in a program. Use the usual SQL "
                "functions on numbers, text and dates, or llm_map and llm_ask."
            )
        allowed = _CLAUSES.get(kind)
        if allowed and any(
            value and key not in allowed.split() for key, value in node.args.items()
        ):
            raise ProgramError(f"{brief(node)} has a clause that a program can't use.")
        # A bare word is written into the query as it stands.
        if isinstance(node, exp.Var) and not node.name.replace("_", "").isalpha():
            raise ProgramError(f"{brief(node.parent or node)} names no unit of time.")
