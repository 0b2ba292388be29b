"""What a loaded table looks like to the rest of the program."""

from __future__ import annotations

from dataclasses import dataclass

from tableagent.records import Kind


@dataclass(frozen=True)
class Column:
    name: str
    """The header as written; unique in its table whatever the letter case."""
    kind: Kind
    value: str
    """The relation's column that holds the typed value. A blank or misfit cell is NULL."""
    written: str | None = None
    """The relation's column that holds the cell as written, unless the source was typed."""
    unit: str | None = None
    doubt: str | None = None
    """Why the typed value can't be relied on, and the option that settles it."""
    notes: tuple[str, ...] = ()
    """Decisions that an answer should mention when it uses this column."""
    misfits: int = 0
    """How many cells are neither blank nor of the column's kind."""
    description: str | None = None


@dataclass(frozen=True)
class Table:
    name: str
    relation: str
    """SQL in the backend's dialect that can follow FROM: a quoted name or a bracketed query."""
    columns: tuple[Column, ...]
    row_id: str | None = None
    """The relation's column that numbers its rows from 0. Database tables have none."""
    total_flag: str | None = None
    """The relation's boolean column that marks total and subtotal rows, if it has any."""
    row_count: int | None = None
    """Total rows included. An estimate, or None, for a database table."""
    title: str | None = None
    description: str | None = None
    notes: tuple[str, ...] = ()
    """Decisions about the table's shape."""
