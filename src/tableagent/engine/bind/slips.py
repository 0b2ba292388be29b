"""Doubts about SQL that is valid, and seldom means what its writer meant."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from tableagent.engine import trees
from tableagent.engine.bind.place import Place
from tableagent.engine.functions import PATTERNS
from tableagent.engine.names import Source, field_of, origin
from tableagent.engine.plan import Bound, Flag
from tableagent.engine.reading import Reading
from tableagent.engine.repairs.comparisons import comparison, is_negated
from tableagent.engine.trees import bare, binary, brief


def _number(node: exp.Expr) -> float | None:
    node = bare(node)
    return float(node.name) if isinstance(node, exp.Literal) and node.is_number else None


def _taken_for_a_fraction(node: exp.Expr, reading: Reading) -> None:
    reading.findings.doubt(f"{brief(node)} takes a percentage for a fraction, but 12% is 12 here.")


def doubt_percent_arithmetic(node: exp.Expr, left: Bound, right: Bound, reading: Reading) -> None:
    """1 - discount, or price * discount in a program that never divides."""
    if isinstance(node, (exp.Add, exp.Sub)):
        is_slip = right.unit == "%" and _number(node.this) == 1
    else:
        is_slip = (
            isinstance(node, exp.Mul)
            and "%" in (left.unit, right.unit)
            and all(_number(side) is None for side in (node.this, node.expression))
            and not node.find_ancestor(exp.Order)
            and not any(isinstance(n, exp.Div) or _number(n) == 0.01 for n in node.root().walk())
        )
    if is_slip:
        _taken_for_a_fraction(node, reading)


def doubt_percent_comparison(node: exp.Expr, reading: Reading) -> None:
    """discount > 0.1, where no discount is anywhere near a tenth of one percent."""
    compared = comparison(node)
    found = origin(compared.subject) if compared else None
    if not compared or not found or found[2].unit != "%":
        return
    if not any(0 < abs(_number(each) or 0) < 1 for each in compared.others):
        return
    listing = reading.listing(compared.subject)
    if listing and all(abs(each.value) >= 1 for each in listing.spellings if each.value):
        _taken_for_a_fraction(node, reading)


def report_dropped_blanks(node: exp.Expr, reading: Reading) -> None:
    """`note NOT LIKE '%rush%'` also drops the rows with no note, which is seldom meant."""
    is_pattern = isinstance(node, PATTERNS)
    if not (is_pattern or node.meta_get("exact")) or not is_negated(node):
        return
    where, found = node.find_ancestor(exp.Where, exp.Select), origin(node.this)
    if not isinstance(where, exp.Where) or not found or found[2].kind != "text":
        return
    shows_only_it = where.parent and all(origin(each) == found for each in where.parent.expressions)
    if shows_only_it or any(origin(test.this) == found for test in where.find_all(exp.Is)):
        return
    listing = reading.spellings.of(found[1], found[2], reading.deadline)
    literals = (each.name for each in node.find_all(exp.Literal))
    excluded = {*(node.meta_get("cells") or ())} if is_pattern else {*literals}
    in_data = (each for each in listing.spellings if not each.only_in_totals)
    if listing.has_blanks and any({each.written, each.value} & excluded for each in in_data):
        report = reading.findings.doubt if is_pattern else reading.findings.note
        report(f'The filter on "{found[2].name}" also leaves out the rows where it is blank.')


def repeated_by_a_join(
    total: exp.Expr, cell: Bound, place: Place, wrap: Callable[[exp.Expr], exp.Expr]
) -> Flag | None:
    """SUM(sale) beside SUM(target) adds each target once for every sale that it is joined to.

    A sum that stands alone is left be: the prices of the things sold are meant to repeat.
    """
    sources, select = _sources(total), total.find_ancestor(exp.Select)
    if len(sources) != 1 or not select:
        return None
    sums = (each for each in trees.aggregates(select) if isinstance(each, exp.Sum))
    row_id = next((each.row_id for each in place.rows.lineage if each.source in sources), None)
    if not row_id or not any(_sources(each) - sources for each in sums):
        return None
    added = trees.when(trees.negated(trees.is_null(cell.value)), row_id)
    counts = exp.Count(this=added), exp.Count(this=exp.Distinct(expressions=[added]))
    doubt = f"The join repeats rows that {brief(total)} adds up; add them before joining."
    return Flag(binary(exp.NEQ, *map(wrap, counts)), doubt)


def _sources(node: exp.Expr) -> set[Source]:
    fields = map(field_of, trees.own_nodes(node))
    return {each.source for each in fields if each and each.source}
