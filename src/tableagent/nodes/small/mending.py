"""The slips that small models make most, each in a program that is otherwise right."""

from __future__ import annotations

from sqlglot import exp

from tableagent.nodes.small.intent import Intent
from tableagent.nodes.small.sketch import Sketch


def drop_the_measure(query: exp.Select, intent: Intent, sketch: Sketch) -> None:
    """Asked which is best, it also selects the figure that it ranked by."""
    name, *figures = query.expressions
    if not intent.thing or intent.several_parts or len(figures) != 1:
        return
    order, (figure,) = query.args.get("order"), figures
    if order and query.args.get("limit") and order.expressions[0].this == figure:
        query.set("expressions", [name])
    elif isinstance(figure, (exp.Max, exp.Min)) and not order and not query.args.get("group"):
        query.set("expressions", [name])
        query.order_by(exp.Ordered(this=figure.this, desc=isinstance(figure, exp.Max)), copy=False)
        query.limit(1, copy=False)


def take_the_neighbour(query: exp.Select, intent: Intent, sketch: Sketch) -> None:
    """Asked for the one before, it selects all that come before."""
    if not intent.single or intent.amount or query.args.get("limit") or query.args.get("order"):
        return
    for test in query.find_all(exp.LT, exp.GT):
        by_position = test.this.name == "row_id" and isinstance(test.expression, exp.Subquery)
        if by_position and test.parent_select is query and not query.selects[0].find(exp.AggFunc):
            query.order_by(
                exp.Ordered(this=test.this.copy(), desc=isinstance(test, exp.LT)), copy=False
            )
            query.limit(1, copy=False)
            return


def add_up_the_group(query: exp.Select, intent: Intent, sketch: Sketch) -> None:
    """Asked how many for a category, it selects the figure of each of the category's rows."""
    figure, *others = query.expressions
    where = query.args.get("where")
    clauses = others or any(query.args.get(each) for each in ("group", "order", "limit"))
    if not intent.amount or intent.several_parts or clauses or not where or where.find(exp.Select):
        return
    tested = {column.name for column in where.find_all(exp.Column)}
    is_figure = isinstance(figure, exp.Column) and figure.name in sketch.figures
    if is_figure and tested <= sketch.categories:
        query.set("expressions", [exp.Sum(this=figure)])


MENDS = (drop_the_measure, take_the_neighbour, add_up_the_group)
