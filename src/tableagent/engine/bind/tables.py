"""A table's rows, without its totals unless the program asks for them."""

from __future__ import annotations

from sqlglot import exp

from tableagent.engine import trees
from tableagent.engine.bind import sizes
from tableagent.engine.findings import Findings
from tableagent.engine.names import Source
from tableagent.engine.plan import Block, Bound, Key, Lineage, aliased
from tableagent.engine.spellings import relation
from tableagent.tables.schema import Column, Table


def table_rows(source: Source, table: Table, findings: Findings) -> Block:
    label = source.label
    rows: exp.Expr = relation(table, label)
    findings.note(*table.notes)
    if table.total_flag:
        asked = [
            trees.among(trees.column(column.written or column.value, label), cells)
            for column, cells in source.totals
        ]
        kept = trees.chain(exp.Or, [trees.negated(trees.column(table.total_flag, label)), *asked])
        rows = aliased(exp.select("*").from_(rows, copy=False).where(kept, copy=False), label)
        if not asked:
            findings.note(f"The total rows of '{table.name}' were left out.")
    row_id = trees.column(table.row_id, label) if table.row_id else None
    return Block(
        rows,
        outputs=[_cell(each.column, label) for each in source.fields if each.column],
        position=[Key(row_id)] if row_id else [],
        is_positioned=bool(row_id),
        lineage=[Lineage(source, row_id)],
    )


def _cell(column: Column, label: str) -> Bound:
    written = trees.column(column.written, label) if column.written else None
    size = sizes.CELL if column.kind == "text" else 100
    return Bound(trees.column(column.value, label), column.kind, written, column, column.unit, size)
