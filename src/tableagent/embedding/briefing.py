"""What another model is told about the tables and about an answer. Both stay short."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from tableagent.embedding.messages import caveats

if TYPE_CHECKING:
    from tableagent.answer import Answer
    from tableagent.tables import Catalog

ANSWER_CHARACTERS = 2000
PART_CHARACTERS = 400
DESCRIBED_TABLES = 8


def describe_tables(catalog: Catalog) -> str:
    """Columns only for a few tables, since a database's are profiled when they are first read."""
    if len(catalog.tables) > DESCRIBED_TABLES:
        names = ", ".join(islice(catalog.tables, 100))
        return _cut(f"{len(catalog.tables)} tables: {names}", 2 * PART_CHARACTERS)
    lines = (
        f"{name}({', '.join(column.name for column in table.columns)})"
        for name, table in catalog.tables.items()
    )
    return "\n".join(_cut(" ".join(line.split()), PART_CHARACTERS) for line in lines)


def brief(answer: Answer) -> str:
    lines = [_cut(answer.text, ANSWER_CHARACTERS)]
    if len(answer.text) > ANSWER_CHARACTERS:
        rows = answer.trace.conclusion.result.row_count
        lines.append(
            f"That is only the start of {rows:,} rows. Ask something narrower for the rest."
        )
    lines += [
        f"Status: {answer.status}",
        *(_cut(each, PART_CHARACTERS) for each in caveats(answer)),
    ]
    if answer.program:
        lines.append(f"Program: {_cut(answer.program, PART_CHARACTERS)}")
    return "\n".join(lines)


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}…"
