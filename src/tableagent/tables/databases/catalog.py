"""A database's tables. Each is sampled when first needed, and prompts are made from the samples."""

from __future__ import annotations

import hashlib
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from tableagent.errors import TableError
from tableagent.tables.catalog import Catalog
from tableagent.tables.contents import Contents, Values
from tableagent.tables.databases.database import Database, Outline
from tableagent.tables.databases.sampling import build_tables, take_sample
from tableagent.tables.options import ReadOptions, check_names, key
from tableagent.tables.schema import Column, Table
from tableagent.tables.view import Portrait

WHOLE_SECONDS = 1
"""How long a table that a model may be shown whole, and answer from, is taken to stand still."""
PROFILE_SECONDS = 3600
_CONVERSATIONS = {"checkpoints", "checkpoint_blobs", "checkpoint_writes", "checkpoint_migrations"}


class SampledContents(Contents):
    def __init__(self, table: Table, database: Database, whole: bool) -> None:
        super().__init__(table, database.local)
        self._whole = whole

    @cached_property
    def held(self) -> bool:
        return self._whole and len(self.sample) == self.table.row_count

    def values(self, column: Column) -> Values:
        counts, complete = super().values(column)
        return Values(counts, complete and self._whole)


@dataclass(frozen=True)
class Profile:
    table: Table
    portrait: Portrait
    digest: int
    expires: float


class Tables(Mapping[str, Table]):
    def __init__(
        self, database: Database, outlines: Mapping[str, Outline], options: ReadOptions
    ) -> None:
        self._database = database
        self._outlines = outlines
        self._options = options
        self._profiles: dict[str, Profile] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def __getitem__(self, name: str) -> Table:
        return (self._profiles.get(name) or self.profile(name)).table

    def __contains__(self, name: object) -> bool:
        return name in self._outlines

    def __iter__(self) -> Iterator[str]:
        return iter(self._outlines)

    def __len__(self) -> int:
        return len(self._outlines)

    def profile(self, name: str) -> Profile:
        outline = self._outlines[name]
        with self._locks[name]:
            known = self._profiles.get(name)
            if not known or time.monotonic() > known.expires:
                known = self._profiles[name] = self._read(outline, known)
            return known

    def _read(self, outline: Outline, known: Profile | None) -> Profile:
        started = time.monotonic()
        outline = self._database.examine(outline)
        sample = take_sample(self._database, outline)
        digest = hash(tuple(map(tuple, sample.rows)))
        if known and known.digest == digest and sample.whole:
            table, portrait = known.table, known.portrait
        else:
            table, local = build_tables(self._database, outline, sample, self._options)
            portrait = Portrait(SampledContents(local, self._database, sample.whole))
        # One question looks at a table several times, which must not mean reading it each time.
        brief = max(WHOLE_SECONDS, 10 * (time.monotonic() - started))
        lasts = brief if sample.problem or portrait.contents.held else PROFILE_SECONDS
        return Profile(table, portrait, digest, time.monotonic() + lasts)


class DatabaseCatalog(Catalog):
    tables: Tables

    def __init__(self, database: Database, options: ReadOptions) -> None:
        try:
            outlines = _visible(database, options)
        except BaseException:
            database.close()
            raise
        words = {
            name: " ".join([o.comment or "", *(f"{f.name} {f.comment or ''}" for f in o.fields)])
            + _described(name, options)
            for name, o in outlines.items()
        }
        self._database = database
        self._schema = repr((database.location, list(outlines.values())))
        super().__init__(
            Tables(database, outlines, options), database, self._digest, outlines=words
        )

    def nearest(self, table: str, column: str, text: str, limit: int) -> list[str]:
        """The value that was meant may lie outside the sample."""
        contents, found = self._contents(table), self._column(table, column)
        if not contents.values(found).complete and len(contents.values(found).counts) > 100:
            contents = Contents(self.tables[table], self.backend)
        return contents.nearest(found, text, limit)

    def _digest(self) -> str:
        return hashlib.sha256(f"{self._schema} {self._database.version()}".encode()).hexdigest()[
            :16
        ]

    def _portrait(self, name: str) -> Portrait:
        if name not in self.tables:
            return super()._portrait(name)
        return self.tables.profile(name).portrait


def _visible(database: Database, options: ReadOptions) -> dict[str, Outline]:
    wanted = options.get("tables") or ()
    wanted = [wanted] if isinstance(wanted, str) else wanted
    outlines = {
        outline.name: outline
        for outline in database.outlines(wanted)
        # Other people's conversations may be kept in the same database.
        if outline.fields and (wanted or outline.name.rpartition(".")[2] not in _CONVERSATIONS)
    }
    if not outlines and not wanted:
        raise TableError(f"{database.location} has no table that can be read.")
    declared = {
        name: Table(name, "", tuple(Column(field.name, "text", "") for field in outline.fields))
        for name, outline in outlines.items()
    }
    shown = check_names(declared, options)
    return {
        name: replace(outline, references=[each for each in outline.references if each[1] in shown])
        for name, outline in outlines.items()
        if name in shown
    }


def _described(table: str, options: ReadOptions) -> str:
    described = (options.get("descriptions") or {}).items()
    return "".join(
        f" {text}"
        for name, text in described
        if key(table) in (key(name), key(name).rpartition(".")[0])
    )
