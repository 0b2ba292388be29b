"""A database's complaints, put in the program's own terms."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tableagent.errors import ProgramError
from tableagent.tables.schema import Table

_ADVICE = re.compile(r" (?:Candidate \w+:|Use \"SET |Use TRY\(|You might need).*", re.DOTALL)
_WORD = re.compile(r"""(?:\b[tq]\d+"?\.)?"?\b(\w+)\b"?""")


def in_users_terms(error: ProgramError, tables: Sequence[Table]) -> ProgramError:
    if not error.__cause__ or str(error).startswith("The "):
        return error
    names = {
        physical: column.name
        for table in tables
        for column in table.columns
        for physical in (column.value, column.written)
        if physical != column.name
    }

    def named(found: re.Match[str]) -> str:
        if found[1] in names and len(tables) == 1:
            return f'"{names[found[1]]}"'
        if found[1] in names or re.fullmatch(r"c\d+", found[1]):
            return "of the query"
        return re.sub(r'^[tq]\d+"?\.', "", found[0])

    message = _WORD.sub(named, _ADVICE.sub("", str(error)))
    return type(error)(f"The query failed: {message.removeprefix('Invalid Input Error: ')}")
