"""Blocks that read other blocks: subqueries in FROM, DISTINCT, and set operations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from sqlglot import exp

from tableagent.engine import trees
from tableagent.engine.bind import cells
from tableagent.engine.kinds import MOMENTS, common
from tableagent.engine.plan import Block, Bound, Key, Lineage, aliased
from tableagent.engine.trees import binary, constant
from tableagent.records import Kind


def exposed(block: Block) -> list[exp.Expr]:
    """Everything that an outer block may want of this one."""
    faces = [
        face
        for output in block.outputs
        for face in (output.written, output.row_unit and output.row_unit.value)
        if face
    ]
    keys = [key.value for key in _carried(block)]
    ids = [each.row_id for each in passed_lineage(block) if each.row_id]
    return [*(output.value for output in block.outputs), *faces, *keys, *ids]


def _carried(block: Block) -> list[Key]:
    return [*block.ranking, *block.position] if block.is_positioned or block.ranking else []


def passed_lineage(block: Block) -> list[Lineage]:
    return block.lineage if block.group is None else []


def reading_from(block: Block, source: exp.Expr, label: str) -> Block:
    """A block that selects all of `block`, which `source` holds as `exposed` lists it."""
    columns = (trees.column(f"c{number}", label) for number in range(len(exposed(block))))
    values = [next(columns) for _ in block.outputs]
    outputs = [
        output._replace(
            value=value,
            written=output.written and next(columns),
            row_unit=output.row_unit and output.row_unit._replace(value=next(columns)),
        )
        for output, value in zip(block.outputs, values, strict=True)
    ]
    position = [key._replace(value=next(columns)) for key in _carried(block)]
    lineage = [
        Lineage(each.source, each.row_id and next(columns)) for each in passed_lineage(block)
    ]
    is_positioned = block.is_positioned or block.group == []
    return Block(
        source, outputs=outputs, position=position, is_positioned=is_positioned, lineage=lineage
    )


def folded_position(rows: Block, keys: Sequence[exp.Expr]) -> list[Key]:
    """A group stands where its first row stood."""
    firsts = [
        key._replace(value=(exp.Max if key.descending else exp.Min)(this=key.value))
        for key in rows.position
    ]
    is_settled = rows.is_positioned and len(firsts) == 1
    return firsts if is_settled else [*firsts, *map(Key, keys)]


def distinct(rows: Block) -> Block:
    pairs = [cells.grouped(output) for output in rows.outputs]
    keys = [key for group, _ in pairs for key in group]
    outputs = [output for _, output in pairs]
    return replace(rows, group=keys, outputs=outputs, position=folded_position(rows, keys))


def combined(node: exp.Expr, sides: Sequence[Block], label: str) -> Block:
    """UNION, INTERSECT or EXCEPT, as a grouping of both sides' rows, so cells keep their text."""
    pairs = list(zip(*(side.outputs for side in sides), strict=True))
    merged = [_merged(pair) for pair in pairs]
    is_positioned = all(side.is_positioned for side in sides)
    selects: list[exp.Expr] = []
    for number, side in enumerate(sides):
        both = list(zip(side.outputs, merged, strict=True))
        values = [_converted(own, model.kind) for own, model in both]
        texts = [
            own.written or trees.cast(exp.Null(), "TEXT") for own, model in both if model.written
        ]
        order = side.order() if is_positioned else None
        place = exp.Window(this=exp.RowNumber(), order=order) if order else constant(0)
        offset = binary(exp.Add, place, constant(number << 40))
        selects.append(side.select([*values, *texts, offset]))
    union = reduce(
        lambda left, right: exp.Union(this=left, expression=right, distinct=False), selects
    )
    shape = Block(outputs=merged, position=[Key(constant(0))])
    rows = reading_from(shape, aliased(union, label), label)
    place = rows.position[0].value
    rows.is_positioned = is_positioned
    if isinstance(node, exp.Union) and not node.args.get("distinct"):
        return rows
    block = distinct(rows)
    in_second = binary(exp.GTE, exp.Max(this=place), constant(1 << 40))
    if isinstance(node, exp.Except):
        block.having = trees.negated(in_second)
    elif isinstance(node, exp.Intersect):
        in_first = binary(exp.LT, exp.Min(this=place), constant(1 << 40))
        block.having = binary(exp.And, in_first, in_second)
    return block


def _merged(outputs: Sequence[Bound]) -> Bound:
    """What one column of the sides has in common."""
    first, kind = outputs[0], common(each.kind for each in outputs)
    is_mixed = any(each.column is not first.column for each in outputs)
    for each in outputs if is_mixed else ():
        cells.typed(each)
    # Any column with odd cells will do to have the odd cells of all told apart.
    columns = [
        each.column for each in outputs if each.column and each.written and each.kind == kind
    ]
    is_whole = len(columns) == len(outputs)
    column = max(columns, key=lambda each: each.misfits) if is_whole else None
    written = next((each.written for each in outputs if each.written), None)
    unit = first.unit if all(each.unit == first.unit for each in outputs) else None
    return Bound(first.value, kind, written, column, unit, max(each.size for each in outputs))


def _converted(cell: Bound, kind: Kind | None) -> exp.Expr:
    if cell.kind in (kind, None) or kind in MOMENTS:
        return cell.value
    return cells.text(cell) if kind == "text" else cells.numeric(cell)
