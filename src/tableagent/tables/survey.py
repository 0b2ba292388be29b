"""Check every cell of a large column while bringing only its unusual ones into Python."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tableagent.tables.duck import Connection, select_rows
from tableagent.tables.grid import cleaned
from tableagent.tables.kinds.decide import type_column
from tableagent.tables.kinds.evidence import Evidence, Typing
from tableagent.tables.kinds.shortcuts import Shortcut, shortcuts, trimmed_text
from tableagent.tables.kinds.spellings import type_text

_FEW_VALUES = 30_000
_MOST_CATEGORIES = 2_000_000
"""Beyond this many distinct texts, a column holds names or ids, and none are merged."""
_TRIAL_CELLS = 200


class Survey:
    def __init__(
        self,
        connection: Connection,
        rows: str,
        cell: str,
        evidence: Callable[[Mapping[str, int]], Evidence],
        sample: Counter[str],
    ) -> None:
        self._connection, self._rows, self._cell, self._evidence = connection, rows, cell, evidence
        self._cells: dict[str, int] = dict(sample)
        """The cells that Python has seen, as written, weighted to stand for the whole column."""
        self._shortcut: Shortcut | None = None
        self._as_text: Typing | None = None
        self._unmerged = False

    @property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for text, count in self._cells.items():
            counts[cleaned(text)] += count
        return counts

    def run(self) -> None:
        sample = self._cells
        if len(sample) * 2 <= sum(sample.values()):
            self._cells = self._distinct(limit=_FEW_VALUES)
            if len(self._cells) < _FEW_VALUES:
                self._typed()
                return
            sample = self._cells = dict(list(self._cells.items())[::10]) | sample
        typing = self._typed()
        if typing.kind != "text":
            typing = self._survey_values(typing)
        if typing.kind == "text":
            self._as_text, self._cells = typing, sample
            self._survey_text()

    def typed(self, evidence: Evidence) -> Typing | None:
        """The typing, if the cells in `counts` would mislead: those of a text column are few."""
        if not self._as_text:
            return None
        typing = type_text(evidence)
        typing.details = list(dict.fromkeys([*self._as_text.details, *typing.details]))
        return typing

    def conversion(self, typing: Typing) -> tuple[str, str]:
        """SQL for most cells' values, and a query for the cells that it gets wrong, with theirs."""
        if self._unmerged:
            value = trimmed_text(self._cell).value
            return value, self._wrong(value, typing, [])
        value = self._best(typing).value
        return value, self._wrong(value, typing, self._cells)

    def _typed(self) -> Typing:
        evidence = self._evidence(self.counts)
        evidence.readings.add(evidence.counts)
        return type_column(evidence)

    def _survey_values(self, typing: Typing) -> Typing:
        """The cells that a shortcut vouches for are counted in SQL; the sample speaks for them."""
        for _ in range(2):
            sample, shortcut = self._cells, self._best(typing)
            vouched = self._vouched(shortcut, typing)
            if not vouched:
                break
            unusual = self._distinct(f"NOT coalesce({shortcut.guard}, false)")
            [(filled,)] = self._query(f"SELECT count({self._cell}) FROM {self._rows}")
            weight = max(1, (filled - sum(unusual.values())) // sum(sample[t] for t in vouched))
            self._cells = {text: sample[text] * weight for text in vouched} | unusual
            before, typing = typing, self._typed()
            # An unusual cell may change the type, or the decimal mark, and so the shortcut.
            if typing.kind == "text" or (
                before.kind == typing.kind
                and (before.convention == typing.convention and self._best(typing) == shortcut)
            ):
                self._shortcut = shortcut if typing.kind != "text" else None
                return typing
        self._cells = self._distinct()
        return self._typed()

    def _survey_text(self) -> None:
        cell = self._cell
        [(distinct,)] = self._query(f"SELECT approx_count_distinct({cell}) FROM {self._rows}")
        self._unmerged = distinct > _MOST_CATEGORIES
        if not self._unmerged:
            self._cells |= dict(
                self._query(rf"""
                    SELECT {cell}, times FROM (
                        SELECT {cell}, count(*) AS times FROM {self._rows}
                        WHERE {cell} IS NOT NULL GROUP BY {cell})
                    QUALIFY count(*) OVER (
                            PARTITION BY lower(regexp_replace(nfc_normalize({cell}), '[\s\xA0]+', '', 'g'))
                        ) > 1
                        OR nfc_normalize({cell}) IS DISTINCT FROM {trimmed_text(cell).value}
                        OR {cell} = '+'
                    ORDER BY {cell}
                """)
            )

    def _best(self, typing: Typing) -> Shortcut:
        if self._shortcut:
            return self._shortcut
        offered = shortcuts(self._cell, self._evidence(self.counts), typing)
        if len(offered) == 1:
            return offered[0]
        trial = sorted(self._cells, key=lambda text: -self._cells[text])[:_TRIAL_CELLS]
        scores = ", ".join(f"count(*) FILTER ({each.value} = value)" for each in offered)
        [found] = self._query(f"SELECT {scores} FROM ({self._known(typing, trial)})")
        return offered[found.index(max(found))]

    def _vouched(self, shortcut: Shortcut, typing: Typing) -> list[str]:
        """The cells that pass the guard; none if the shortcut misreads any of those."""
        found = self._query(f"""
            SELECT {self._cell}, {shortcut.value} IS NOT DISTINCT FROM value
            FROM ({self._known(typing, self._cells)}) WHERE {shortcut.guard}
        """)
        unsettled = typing.doubt and typing.kind != "number"
        return [] if unsettled or not all(right for _, right in found) else [t for t, _ in found]

    def _known(self, typing: Typing, cells: Iterable[str]) -> str:
        types = {self._cell: "VARCHAR", "value": typing.sql_type}
        return select_rows(types, ((text, typing.values.get(cleaned(text))) for text in cells))

    def _wrong(self, value: str, typing: Typing, cells: Iterable[str]) -> str:
        return f"FROM ({self._known(typing, cells)}) WHERE {value} IS DISTINCT FROM value"

    def _distinct(self, where: str = "true", limit: int | None = None) -> dict[str, int]:
        return dict(
            self._query(f"""
                SELECT {self._cell}, count(*) FROM {self._rows}
                WHERE {self._cell} IS NOT NULL AND {where}
                GROUP BY {self._cell} ORDER BY min(row_id) LIMIT {limit or "ALL"}
            """)
        )

    def _query(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()
