"""A database's complaints, put in the program's own terms."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tableagent.errors import ProgramError
from tableagent.tables.schema import Table

_ADVICE = re.compile(r" (?:Candidate \w+:|Use \"SET |Use TRY\(|You might need).*", re.DOTALL)
_REFERENCE = re.compile(r"""\b[tq]\d+"?\."?(\w+)"?|(?<=olumn )"(\w+)\"""")


def in_users_terms(error: ProgramError, tables: Sequence[Table]) -> ProgramError:
    if not error.__cause__ or str(error).startswith("The "):
        return error
    names = {
        physical: column.name
        for table in tables
        for column in table.columns
        for physical in (column.value, column.written)
    }

    def named(found: re.Match[str]) -> str:
        name = names.get(found[1] or found[2]) if len(tables) == 1 else None
        return f'"{name}"' if name else "a column"

    message = _REFERENCE.sub(named, _ADVICE.sub("", str(error)))
    return type(error)(f"The query failed: {message.removeprefix('Invalid Input Error: ')}")
