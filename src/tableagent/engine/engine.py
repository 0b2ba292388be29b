"""Runs one program over a catalog."""

from __future__ import annotations

from typing import Any

import sqlglot
from sqlglot import exp

from tableagent.engine.calls import ModelCalls
from tableagent.engine.results import plain
from tableagent.errors import ProgramError
from tableagent.limits import Deadline, Limits
from tableagent.records import Execution, Result


class Engine:
    def __init__(self, catalog: Any, limits: Limits) -> None:
        self._catalog = catalog
        self._limits = limits

    def run(
        self, program: str, calls: ModelCalls, deadline: Deadline, *, cite: bool = True
    ) -> Execution:
        whole = self.rows(program, calls, deadline)
        cap = self._limits.result_rows
        result = whole.replace(rows=whole.rows[:cap], written=whole.written[:cap])
        return Execution(program=program, result=result)

    def rows(self, program: str, calls: ModelCalls, deadline: Deadline) -> Result:
        try:
            tree = sqlglot.parse_one(program.replace("`", '"'), read="duckdb")
        except sqlglot.errors.SqlglotError as error:
            raise ProgramError("The program is not valid SQL.") from error
        tables = {name.lower(): table for name, table in self._catalog.tables.items()}
        if len(tables) == 1:
            tables["w"] = next(iter(tables.values()))
        for node in list(tree.find_all(exp.Table)):
            if table := tables.get(node.name.lower()):
                named = {each.name: each.value for each in table.columns}
                named = named | {"row_id": table.row_id} if table.row_id else named
                columns = (exp.column(v, quoted=True).as_(k, quoted=True) for k, v in named.items())
                source = exp.select(*columns).from_(exp.Table(this=exp.var(table.relation)))
                node.replace(source.subquery(node.alias_or_name))
        with self._catalog.backend.query(tree, deadline) as found:
            rows = [list(row) for row in found.rows]
        return Result(
            columns=list(found.columns),
            kinds=list(found.kinds),
            units=[None] * len(found.columns),
            rows=rows,
            written=[[plain(value) for value in row] for row in rows],
            row_count=len(rows),
        )
