"""The SQL that a small model may write: these tables, their columns, and values that they hold."""

from __future__ import annotations

import json
from collections.abc import Iterable

from tableagent.nodes.small.sketch import Sketch, quote

# The lexer never backtracks, so no keyword here may begin with another that fits the same place.
_SQL = r"""
query: "SELECT " "DISTINCT "? value (", " value){0,4} rest?
check: "SELECT " condition rest?
rest: " FROM " source where? group? order? limit?
where: " WHERE " condition
group: " GROUP BY " value (", " value)? (" HAVING " condition)?
order: " ORDER BY " key (", " key)?
key: value (" DESC" | " ASC")?
limit: " LIMIT " WHOLE (" OFFSET " WHOLE)?

condition: test ((" AND " | " OR ") test)*
test: value COMPARE (value | DATE)
    | value " BETWEEN " (value | DATE) " AND " (value | DATE)
    | value (" IN (" | " NOT IN (") (query | NUMBER (", " NUMBER)*) ")"
    | column (" IS NULL" | " IS NOT NULL")
    | column (" LIKE " | " NOT LIKE ") PATTERN
    | "(" query ")" EQUALS VALUE
    | "(" condition ")"
    | match

value: term ((" + " | " - " | " * " | " / ") term)*
term: column
    | NUMBER
    | "(" (query | value) ")"
    | "COUNT(" ("*" | "DISTINCT "? value) ")"
    | FUNCTION value ")"
    | "CASE WHEN " condition " THEN " (value | WORD) " ELSE " (value | WORD) " END"

FUNCTION: ("SUM" | "AVG" | "MIN" | "MAX" | "MEDIAN" | "ABS" | "LENGTH"
    | "YEAR" | "QUARTER" | "MONTH" | "DAY" | "DAYNAME") "("
COMPARE: EQUALS | " > " | " < " | " >= " | " <= "
EQUALS: " = " | " != "
WHOLE: /[0-9]{1,6}/
NUMBER: /-?[0-9]{1,15}(\.[0-9]{1,6})?/
DATE: /'[0-9]{4}-[0-9]{2}-[0-9]{2}'/ | /'[0-9]{1,2}(:[0-9]{2}){1,2}(\.[0-9]{1,3})?'/
PATTERN: /'[^'\n]{1,40}'/
WORD: /'[^'\n]{1,30}'/
"""
REFUSAL = "SELECT NULL"


def grammar(sketch: Sketch, *, verdict: bool) -> str:
    """A Lark grammar for one query. With `verdict`, it must select a true or false."""
    tables = _either(table.alias for table in sketch.tables)
    columns = [column for table in sketch.tables for column in table.columns]
    joins = len(sketch.tables) > 1
    owner = '(TABLE ".")? ' if joins else ""
    rules = [
        "start: check" if verdict else 'start: query | "SELECT " "NULL"',
        'source: TABLE (" JOIN " TABLE " ON " column " = " column){0,2}'
        if joins
        else "source: TABLE",
        f"column: {owner}COLUMN",
        f"TABLE: {tables}",
        f"COLUMN: {_either([*(column.alias for column in columns), *sketch.positions])}",
    ]
    matches, values = [], []
    for number, column in enumerate(each for each in columns if each.literals):
        name = f"VALUE_{number}"
        rules.append(f"{name}: {_either(map(quote, column.literals))}")
        listed = f'(" IN (" | " NOT IN (") {name} (", " {name})* ")"'
        compare = "EQUALS" if column.kind == "text" else "COMPARE"
        matches.append(f"{owner}{_either([column.alias])} ({compare} {name} | {listed})")
        values.append(name)
    rules.append(f"VALUE: {' | '.join(values) or 'DATE'}")
    rules.append(f"match: {' | '.join(matches) or 'column EQUALS DATE'}")
    return "\n".join(rules) + _SQL


def _either(texts: Iterable[str]) -> str:
    return " | ".join(json.dumps(text, ensure_ascii=False) for text in dict.fromkeys(texts))
