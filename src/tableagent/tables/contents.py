"""What one table holds, read through its backend and remembered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from rapidfuzz import fuzz, process
from sqlglot import exp, parse_one

from tableagent.errors import BudgetError, ProgramError
from tableagent.limits import Deadline
from tableagent.tables.backend import Backend
from tableagent.tables.folding import fold
from tableagent.tables.grid import as_text
from tableagent.tables.schema import Column, Table
from tableagent.tables.search import WordIndex, telling_words

HELD_CELLS = 200_000
"""A table up to this size is held whole in memory, and searched there."""
MOST_VALUES = 10_000
"""Distinct values remembered for one column of a larger table."""
DATABASE_ROWS = 20_000
"""A database table is profiled on this many of its rows."""
_SAMPLE_ROWS = 1000
_SEARCH_SECONDS = 5


class Line(NamedTuple):
    row_id: int | None
    is_total: bool
    cells: Sequence[str]


class Values(NamedTuple):
    counts: Counter[str]
    complete: bool


class Contents:
    def __init__(self, table: Table, backend: Backend) -> None:
        self.table = table
        self.positions = {column.name: n for n, column in enumerate(table.columns)}
        self._backend = backend
        self._values: dict[str, Values] = {}
        self._ranges: dict[str, tuple[Any, Any, int]] = {}

    @cached_property
    def sample(self) -> list[Line]:
        """Every row if the table is small enough, else its first rows."""
        room = HELD_CELLS // max(len(self.table.columns), 1)
        small = self.table.row_id and (self.table.row_count or 0) <= room
        most = room if small else min(room, _SAMPLE_ROWS)
        if self.table.row_id:
            return self._lines(
                exp.LT(this=_column(self.table.row_id), expression=exp.convert(most))
            )
        return self._lines(limit=most)

    @cached_property
    def held(self) -> bool:
        """Whether `sample` is the whole table."""
        if self.table.row_id:
            return len(self.sample) == self.table.row_count
        return len(self.sample) < min(HELD_CELLS // max(len(self.table.columns), 1), _SAMPLE_ROWS)

    @property
    def row_count(self) -> int | None:
        return len(self.sample) if self.held else self.table.row_count

    def lines(self, row_ids: Sequence[int]) -> list[Line]:
        if not self.table.row_id or not row_ids:
            return []
        if self.held or max(row_ids) < len(self.sample):
            return [self.sample[n] for n in sorted(set(row_ids)) if 0 <= n < len(self.sample)]
        # The bounds let the engine skip most of the table.
        within = _column(self.table.row_id).between(min(row_ids), max(row_ids))
        return self._lines(within.and_(_column(self.table.row_id).isin(*row_ids)))

    def values(self, column: Column) -> Values:
        """A column's distinct values; only the commonest if there are very many."""
        if column.name not in self._values:
            if self.held:
                self._count_held()
            else:
                self._values[column.name] = self._count(column)
        return self._values[column.name]

    def ranges(self, columns: Sequence[Column]) -> dict[str, tuple[Any, Any, int]]:
        """Each column's least and greatest value, and how many of its cells are blank."""
        new = [column for column in columns if column.name not in self._ranges]
        parts: list[exp.Expr] = []
        for column in new:
            value = _column(column.value)
            ordered = column.kind not in ("text", "boolean")
            parts += [
                kind(this=value.copy()) if ordered else exp.null() for kind in (exp.Min, exp.Max)
            ]
            parts.append(exp.Count(this=value))
        if new:
            [(rows, *found)] = self._fetch(self._profiled(exp.Count(this=exp.Star()), *parts))
            for position, column in enumerate(new):
                least, greatest, filled = found[position * 3 : position * 3 + 3]
                self._ranges[column.name] = least, greatest, rows - filled
        return self._ranges

    def mentioned(self, question: str) -> dict[tuple[str, str], float]:
        """How fully the question names each cell, by column and text."""
        found = self._cell_index.coverage(question)
        for column in self._searched_columns:
            if not self.values(column).complete:
                texts = self._containing(column, telling_words(question))
                found |= WordIndex(((column.name, text), text) for text in texts).coverage(question)
        kinds = {column.name: column.kind for column in self.table.columns}
        return {key: share for key, share in found.items() if share == 1 or kinds[key[0]] == "text"}

    def nearest(self, column: Column, text: str, limit: int) -> list[str]:
        values = self.values(column)
        texts = list(values.counts)
        if not values.complete:
            texts = list(dict.fromkeys([*self._containing(column, fold(text).split()), *texts]))
        wanted = fold(text)
        found = process.extract(wanted, list(map(fold, texts)), scorer=fuzz.WRatio, limit=limit * 5)
        found.sort(key=lambda match: -match[1] - fuzz.ratio(wanted, match[0]) / 2)
        return [texts[position] for _, _, position in found[:limit]]

    def relevant(self, question: str, limit: int) -> list[Line]:
        """The rows that share the most telling words with the question, best first."""
        if self.held:
            scores = self._row_index.relevance(question)
            return [self.sample[n] for n in sorted(scores, key=lambda n: (-scores[n], n))[:limit]]
        shares = self.mentioned(question)
        tests = [
            _column(self.table.columns[self.positions[name]].value).eq(exp.Literal.string(text))
            for name, text in sorted(shares, key=lambda cell: -shares[cell])[:6]
        ]
        with suppress(ProgramError, BudgetError):
            if tests:
                return self._lines(exp.or_(*tests), limit, _held_true(tests), _SEARCH_SECONDS)
        return []

    @cached_property
    def _searched_columns(self) -> list[Column]:
        if self.held:
            return list(self.table.columns)
        return [column for column in self.table.columns if column.kind == "text"][:30]

    @cached_property
    def _cell_index(self) -> WordIndex[tuple[str, str]]:
        return WordIndex(
            ((column.name, text), text)
            for column in self._searched_columns
            if column.kind == "text" or len(self.sample) * len(self.table.columns) <= 20_000
            for text in self.values(column).counts
        )

    @cached_property
    def _row_index(self) -> WordIndex[int]:
        return WordIndex(enumerate(" ".join(line.cells) for line in self.sample), longest=4000)

    def _count_held(self) -> None:
        data = [line for line in self.sample if not line.is_total]
        counted = {
            column.name: Counter(line.cells[position] for line in data)
            for position, column in enumerate(self.table.columns)
        }
        if texts := [c for c in self.table.columns if c.kind == "text" and c.written]:
            rows = self._fetch(self._profiled(*(_column(column.value) for column in texts)))
            for position, column in enumerate(texts):
                counted[column.name] = Counter(row[position] or "" for row in rows)
        for name, counts in counted.items():
            del counts[""]
            self._values[name] = Values(counts, complete=True)

    def _count(self, column: Column) -> Values:
        cell = _column(column.value if column.kind == "text" else column.written or column.value)
        seen = Counter(line.cells[self.positions[column.name]] for line in self.sample)
        del seen[""]
        if any(len(text) > 200 for text in seen) or (
            len(seen) > 100 and (self.table.row_count or 0) > 10**7
        ):
            return Values(seen, complete=False)
        count = exp.Count(this=exp.Star())
        query = self._profiled(cell, count).where(cell.is_(exp.null()).not_()).group_by(cell)
        query = query.order_by(exp.Ordered(this=count.copy(), desc=True), cell).limit(MOST_VALUES)
        try:
            counts = Counter({as_text(value): times for value, times in self._fetch(query)})
        except ProgramError:
            return Values(seen, complete=False)
        everything = (
            self.table.row_id or (self.table.row_count or DATABASE_ROWS) < DATABASE_ROWS / 2
        )
        return Values(counts, complete=bool(everything) and len(counts) < MOST_VALUES)

    def _containing(self, column: Column, wanted: Iterable[str]) -> list[str]:
        """Cells with the start or the end of these words: one slip can't spoil both."""
        pieces: list[str] = []
        for word in sorted((w for w in wanted if len(w) > 2), key=len, reverse=True)[:5]:
            half = max(3, len(word) // 2)
            pieces += [word, word[:half], word[-half:]] if len(word) > 4 else [word]
        text = exp.cast(_column(column.value), "VARCHAR")
        lowered = exp.Lower(this=_column("cell"))
        tests = [
            exp.Like(this=lowered.copy(), expression=exp.Literal.string(f"%{piece}%"))
            for piece in dict.fromkeys(pieces)
            if piece.isalnum()
        ]
        if not tests:
            return []
        cells = exp.select(text.as_("cell", quoted=True)).from_(self._relation).subquery("cells")
        query = (
            exp.select(_column("cell"))
            .from_(cells)
            .where(exp.or_(*tests))
            .group_by(_column("cell"))
        )
        query = query.order_by(exp.Ordered(this=_held_true(tests), desc=True), _column("cell"))
        with suppress(ProgramError, BudgetError):
            return [str(row[0]) for row in self._fetch(query.limit(200), _SEARCH_SECONDS)]
        return []

    def _lines(
        self,
        where: exp.Expr | None = None,
        limit: int | None = None,
        best: exp.Expr | None = None,
        seconds: float = float("inf"),
    ) -> list[Line]:
        table = self.table
        marks = [_column(name) if name else exp.null() for name in (table.row_id, table.total_flag)]
        cells = (_column(column.written or column.value) for column in table.columns)
        query = exp.select(*marks, *cells, copy=False).from_(self._relation, copy=False)
        query.where(where, copy=False)
        if best:
            query.order_by(exp.Ordered(this=best, desc=True), copy=False)
        if table.row_id:
            query.order_by(_column(table.row_id), copy=False)
        rows = self._fetch(query.limit(limit, copy=False) if limit else query, seconds)
        return [Line(row[0], bool(row[1]), list(map(as_text, row[2:]))) for row in rows]

    @property
    def _relation(self) -> exp.Expr:
        source = f"SELECT * FROM {self.table.relation} AS source"
        relation: exp.Expr = parse_one(source, dialect=self._backend.dialect).args["from_"].this
        return relation

    def _profiled(self, *parts: exp.Expr) -> exp.Select:
        """Over the data rows of a file, or the first rows of a database table."""
        source = self._relation
        if not self.table.row_id:
            source = exp.select("*").from_(source).limit(DATABASE_ROWS).subquery("source")
        query = exp.select(*parts).from_(source, copy=False)
        flag = self.table.total_flag
        return query.where(_column(flag).not_(), copy=False) if flag else query

    def _fetch(self, query: exp.Expr, seconds: float = float("inf")) -> list[Sequence[Any]]:
        with self._backend.query(query, Deadline(seconds)) as found:
            return list(found.rows)


def _column(name: str) -> exp.Column:
    return exp.column(name, quoted=True)


def _held_true(tests: Sequence[exp.Expr]) -> exp.Expr:
    """How many of the tests hold."""
    first, *rest = (exp.case().when(test, "1").else_("0") for test in tests)
    return sum(rest, first)
