"""Load a table that is too large for Python. Its cells stay as written, and a view types them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from tableagent.tables.drafting import Draft
from tableagent.tables.duck import DuckBackend, kind_of, select_rows
from tableagent.tables.folding import literal
from tableagent.tables.grid import Grid, Row, Scan
from tableagent.tables.kinds.evidence import Evidence, Typing
from tableagent.tables.kinds.units import settle_unit
from tableagent.tables.options import ReadOptions
from tableagent.tables.outline import Outliner
from tableagent.tables.schema import Table
from tableagent.tables.survey import Survey
from tableagent.tables.tidy.totals import Sums

_SAMPLE_ROWS = 2000
_SAMPLE_CELLS = 100_000
_MOST_INLINE = 12
"""More exceptions than this are looked up by a join."""


def load_scan(
    backend: DuckBackend, name: str, scan: Scan, options: ReadOptions, relation: str
) -> Table:
    backend.use_all_cores()
    if scan.in_place:
        backend.keep_readable(scan.in_place)
    return _Loader(backend, name, scan, options, relation).load()


class _Loader:
    def __init__(
        self, backend: DuckBackend, name: str, scan: Scan, options: ReadOptions, relation: str
    ) -> None:
        self.execute, self.scan, self.relation = backend.connection.execute, scan, relation
        columns = self.execute(f"SELECT COLUMNS('^w') FROM {scan.relation} LIMIT 0").description
        self.types = [str(column[1]) for column in columns]
        outliner = Outliner(backend.connection, scan, self.types)
        grid, self.rows, self.row_ids = outliner.outline(
            options.get("header_row"), f"{relation}_rows"
        )
        [(self.row_count,)] = self.execute(f"SELECT count(*) FROM {self.rows}").fetchall()
        self.sources = self._drop_blank_columns(grid)
        """Each column's name among `rows`."""
        self.draft = Draft(name, grid, options)
        self._retype_as_text()
        samples = self._samples()
        grid.readings.add(text for sample in samples.values() for text in sample)
        self.draft.agree_on_decimal([samples.get(p, {}) for p in range(len(self.sources))])
        self.surveys = {
            p: Survey(
                backend.connection,
                self.rows,
                self.sources[p],
                partial(self.draft.evidence, p),
                sample,
            )
            for p, sample in samples.items()
        }

    def load(self) -> Table:
        for survey in self.surveys.values():
            survey.run()
        positions = range(len(self.sources))
        counts = [self.surveys[p].counts if p in self.surveys else {} for p in positions]
        self.draft.type_columns(counts, self._runs, self._typed)
        query, joined = self._select()
        if joined and not self.scan.in_place:
            self.execute(f"CREATE TABLE {self.relation} AS {query}")
            self._drop_sources()
        else:
            self.execute(f"CREATE VIEW {self.relation} AS {query}")
        native = [position for position in positions if position not in self.surveys]
        return self.draft.table(self.relation, self.row_count, unwritten=native)

    def _drop_blank_columns(self, grid: Grid) -> list[str]:
        unnamed = [p for p, name in enumerate(grid.header) if not name]
        counts = ", ".join(["0", *(f"count(w{position})" for position in unnamed)])
        [(_, *filled)] = self.execute(f"SELECT {counts} FROM {self.rows} LIMIT 1").fetchall() or [
            (0,)
        ]
        blank = {position for position, count in zip(unnamed, filled, strict=True) if not count}
        kept = [position for position in range(grid.width) if position not in blank]
        grid.keep_columns(kept)
        self.types = [self.types[position] for position in kept]
        return [f"w{position}" for position in kept]

    def _retype_as_text(self) -> None:
        """A typed column that the user wants as another kind is read again from its text."""
        casts = []
        for position, (source, sql_type) in enumerate(zip(self.sources, self.types, strict=True)):
            wanted = self.draft.evidence(position, {}).kind
            if sql_type != "VARCHAR" and wanted not in (None, kind_of(sql_type)):
                casts.append(rf"regexp_replace({source}::VARCHAR, '\.0$', '') AS {source}")
                self.types[position] = "VARCHAR"
        if casts:
            self.rows = f"(SELECT * REPLACE ({', '.join(casts)}) FROM {self.rows})"

    def _samples(self) -> dict[int, Counter[str]]:
        texts = [position for position, sql_type in enumerate(self.types) if sql_type == "VARCHAR"]
        if not texts:
            return {}
        step = 1 + self.row_count // max(50, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(texts)))
        rows = self.execute(f"""
            SELECT {", ".join(self.sources[position] for position in texts)} FROM {self.rows}
            WHERE hash(row_id) % {step} = 0 ORDER BY row_id
        """).fetchall()
        return {p: Counter(row[n] for row in rows if row[n]) for n, p in enumerate(texts)}

    def _typed(self, position: int, evidence: Evidence) -> Typing | None:
        if position in self.surveys:
            return self.surveys[position].typed(evidence)
        typing = Typing(kind_of(self.types[position]))
        if typing.kind == "number":
            settle_unit(evidence, [], typing)
            typing.values = {text: Decimal(text) for text in evidence.counts if text}
        return typing

    def _select(self) -> tuple[str, bool]:
        """The typed table as a query, and whether it has joins."""
        totals = ", ".join(str(self.row_ids[row.number]) for row in self.draft.totals)
        parts, joins = ["row_id", f"row_id IN ({totals or -1}) AS is_total"], []
        for position, source in enumerate(self.sources):
            if position not in self.surveys:
                parts.append(f"{source} AS c{position}")
                continue
            value, join = self._value(position)
            parts += [f"{value} AS c{position}", f"{source} AS w{position}"]
            joins.append(join)
        inner = f"SELECT {', '.join(parts)} FROM {self.rows} AS cells {' '.join(joins)}"
        return inner, any(joins)

    def _value(self, position: int) -> tuple[str, str]:
        source, typing = self.sources[position], self.draft.typings[position]
        value, wrong = self.surveys[position].conversion(typing)
        first = self.execute(f"SELECT {source}, value::VARCHAR {wrong} LIMIT {_MOST_INLINE + 1}")
        if len(exceptions := first.fetchall()) <= _MOST_INLINE and not any(
            "\0" in t for t, _ in exceptions
        ):
            cases = " ".join(
                f"WHEN {literal(text)} THEN {'NULL' if typed is None else literal(typed)}::{typing.sql_type}"
                for text, typed in exceptions
            )
            return f"CASE {source} {cases} ELSE {value} END" if cases else value, ""
        lookup = f"{self.relation}_c{position}"
        self.execute(f"CREATE OR REPLACE TABLE {lookup} AS SELECT {source} AS cell, value {wrong}")
        looked_up = f"CASE WHEN {lookup}.cell IS NULL THEN {value} ELSE {lookup}.value END"
        return looked_up, f"LEFT JOIN {lookup} ON {lookup}.cell = {source}"

    def _runs(self, suspects: Sequence[Row]) -> list[dict[int, Sums]]:
        summed = [p for p, typing in enumerate(self.draft.typings) if typing.kind == "number"]
        places = [-1, *(self.row_ids[row.number] for row in suspects)]
        starts = select_rows({"run": "BIGINT", "place": "BIGINT"}, enumerate(places))
        sums = "".join(f", [sum(c{p}), count(c{p}), max(c{p})]::DOUBLE[]" for p in summed)
        runs: list[dict[int, Sums]] = [{} for _ in places]
        for run, *found in self.execute(f"""
            SELECT run {sums} FROM ({self._select()[0]}) ASOF JOIN ({starts}) ON row_id >= place
            WHERE row_id != place GROUP BY run
        """).fetchall():
            for position, (total, rows, largest) in zip(summed, found, strict=True):
                runs[run][position] = Sums(total, int(rows), largest) if rows else Sums()
        return runs

    def _drop_sources(self) -> None:
        """The typed copy holds all that they did."""
        used = re.findall(rf"\b(?:source\d+|{self.relation}_rows)\b", self.rows)
        for table in [*used, *(f"{self.relation}_c{position}" for position in self.surveys)]:
            self.execute(f"DROP TABLE IF EXISTS {table}")
