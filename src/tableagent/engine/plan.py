"""A program bound to the tables: blocks of SQL, with holes for what must be found first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sqlglot import exp

from tableagent.engine import trees
from tableagent.engine.names import Shared, Source
from tableagent.records import Judgement, Kind
from tableagent.tables.schema import Column

Clause = Literal["on", "where", "row", "having", "window", "output"]
"""Where a model call stands, which tells whose cells it needs: a `row` call is inside an
aggregate or GROUP BY, and a `window` call is needed before QUALIFY and LIMIT."""


class RowUnit(NamedTuple):
    """The currency or unit of an amount, where another column gives it row by row."""

    value: exp.Expr
    amounts: Column


class Bound(NamedTuple):
    """An expression over the relations' own columns. Its trees are shared, so never change them."""

    value: exp.Expr
    kind: Kind | None
    written: exp.Expr | None = None
    """The cell as the file wrote it. Where this is NULL, the value is written plainly."""
    column: Column | None = None
    """The column whose cell this is, unchanged."""
    unit: str | None = None
    size: int = 50
    """A bound on its length in characters."""
    row_unit: RowUnit | None = None


class Key(NamedTuple):
    value: exp.Expr
    descending: bool = False
    blanks_first: bool = False

    def ordered(self) -> exp.Ordered:
        return exp.Ordered(
            this=self.value, desc=self.descending or None, nulls_first=self.blanks_first
        )


class Flag(NamedTuple):
    """A condition on a result's row that casts doubt on it."""

    condition: exp.Expr
    doubt: str


class Lineage(NamedTuple):
    source: Source
    row_id: exp.Expr | None


@dataclass(eq=False)
class Block:
    """One SELECT."""

    source: exp.Expr | None = None
    joins: list[exp.Expr] = field(default_factory=list)
    where: exp.Expr | None = None
    group: list[exp.Expr] | None = None
    """Empty where all rows fold into one; None where they aren't folded."""
    having: exp.Expr | None = None
    qualify: exp.Expr | None = None
    outputs: list[Bound] = field(default_factory=list)
    ranking: list[Key] = field(default_factory=list)
    """The order that the program asked for."""
    position: list[Key] = field(default_factory=list)
    """What settles ties, so that every run gives the same rows in the same order."""
    is_positioned: bool = True
    """Whether `position` comes from the order of a file's rows."""
    limit: exp.Expr | None = None
    offset: exp.Expr | None = None
    expects_one: bool = False
    """A subquery that stands for one value and has no ORDER BY or LIMIT to choose it."""
    flags: list[Flag] = field(default_factory=list)
    row_flags: list[Flag] = field(default_factory=list)
    """Flags on the rows before they are grouped."""
    compared_units: list[RowUnit] = field(default_factory=list)
    """Those that must not vary among the rows, because one threshold chose them all."""
    lineage: list[Lineage] = field(default_factory=list)
    label: str = ""
    """How the program orders it, for messages."""

    def select(self, outputs: Sequence[exp.Expr], **clauses: Any) -> exp.Select:
        """The block with other outputs, named c0, c1 and so on; unsorted unless `clauses` say."""
        parts = {
            "from_": self.source and exp.From(this=self.source),
            "joins": self.joins,
            "where": self.where and exp.Where(this=self.where),
            "group": exp.Group(expressions=self.group) if self.group else None,
            "having": self.having and exp.Having(this=self.having),
            "qualify": self.qualify and exp.Qualify(this=self.qualify),
        }
        named = [
            exp.Alias(this=output, alias=exp.Identifier(this=f"c{number}", quoted=False))
            for number, output in enumerate(outputs)
        ]
        return exp.Select(expressions=named, **(parts | clauses))

    def order(self) -> exp.Order | None:
        keys = [key.ordered() for key in (*self.ranking, *self.position)]
        return exp.Order(expressions=keys) if keys and self.group != [] else None

    def limited(self, outputs: Sequence[exp.Expr]) -> exp.Select:
        """The block as a subquery, whose order only matters for the rows that it keeps."""
        if not self.limit and not self.offset:
            return self.select(outputs)
        limit = self.limit and exp.Limit(expression=self.limit)
        offset = self.offset and exp.Offset(expression=self.offset)
        return self.select(outputs, order=self.order(), limit=limit, offset=offset)


@dataclass(eq=False)
class Step(Shared):
    """Something to find before the query that holds its hole can run."""

    is_done: bool = field(default=False, init=False)


@dataclass(eq=False)
class Scalar(Step):
    """A subquery that gives one value. Run apart, its ties and its sources can be seen."""

    block: Block
    text: str
    found: tuple[exp.Expr, exp.Expr] | None = None
    """The value, and the cell as written."""


@dataclass(eq=False)
class Probe(Step):
    """A look at an inner block whose LIMIT may hide a tie, or whose rows may be flagged."""

    block: Block
    used: Sequence[int]


@dataclass(eq=False)
class Question:
    """One question put to the model, wherever in the program it stands."""

    text: str
    kind: Kind
    columns: tuple[str, ...]
    options: tuple[str, ...]
    judgements: dict[str, Judgement] = field(default_factory=dict)
    """By the item's key in SQL."""


@dataclass(eq=False)
class Ask(Step):
    question: Question
    block: Block | None


@dataclass(eq=False)
class Map(Step):
    question: Question
    block: Block
    clause: Clause
    key: exp.Expr
    cells: Sequence[Bound]
    join: int = 0
    """Which join's ON it stands in."""
    waves: int = 0


@dataclass(eq=False)
class Cte(Shared):
    label: str
    body: exp.Expr | None = None


def hole(step: Step, *inside: exp.Expr, part: int = 0) -> exp.Expr:
    node = exp.Anonymous(this="hole", expressions=list(inside))
    node.meta.update(step=step, part=part)
    return node


def aliased(relation: exp.Expr, label: str) -> exp.Subquery:
    alias = exp.TableAlias(this=exp.Identifier(this=label, quoted=False))
    return exp.Subquery(this=relation, alias=alias)


def counting(query: exp.Expr) -> exp.Select:
    return Block(source=aliased(query, "counted")).select([exp.Count(this=exp.Star())])


def limit(rows: int) -> exp.Limit:
    return exp.Limit(expression=trees.constant(rows))
