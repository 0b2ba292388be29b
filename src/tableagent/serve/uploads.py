"""Visitors' files, and the tables read from them, within the server's room."""

from __future__ import annotations

import asyncio
import gc
import gzip
import os
import re
import shutil
import tempfile
import time
import weakref
import zipfile
import zlib
from collections.abc import AsyncIterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tableagent.agent import TableAgent
from tableagent.errors import TableAgentError, TableError
from tableagent.serve.refusals import Refusal
from tableagent.serve.settings import MEGABYTE, Capacity
from tableagent.tables import SUFFIXES, Catalog, ReadOptions

MOST_FILES = 20
IDLE_SECONDS = 2 * 3600
UPLOAD_SECONDS = 600
_EMPTY_DATABASE_BYTES = 5 * MEGABYTE


@dataclass
class Holding:
    agent: TableAgent
    files: Mapping[str, Path]
    reading: ReadOptions
    nbytes: int
    used: float = field(default_factory=time.monotonic)


class Uploads:
    """A change that fails leaves the visitor's tables as they were.

    Reading options last only until the files change: they might quietly misread a new one.
    """

    def __init__(self, agent: TableAgent, capacity: Capacity) -> None:
        self._agent = agent
        self._capacity = capacity
        self._holdings: dict[str, Holding] = {}
        self._dropped: weakref.WeakSet[Catalog] = weakref.WeakSet()
        self._folder = tempfile.TemporaryDirectory(prefix="tableagent-uploads-")
        # Reading takes more memory than holding, so visitors take turns at it.
        self._changing = asyncio.Lock()

    def of(self, visitor: str) -> Holding | None:
        if holding := self._holdings.get(visitor):
            holding.used = time.monotonic()
        return holding

    async def add(self, visitor: str, name: str, content: AsyncIterable[bytes]) -> None:
        name = _checked(name)
        path = Path(tempfile.mkdtemp(dir=self._folder.name), name)
        try:
            await _receive(content, path)
            await self._change(visitor, {name: path}, {})
        except BaseException:
            shutil.rmtree(path.parent, ignore_errors=True)
            raise

    async def remove(self, visitor: str, name: str) -> None:
        if name not in self._required(visitor).files:
            raise Refusal(404, "You have uploaded no such file.")
        await self._change(visitor, {name: None}, {})

    async def read_again(self, visitor: str, reading: ReadOptions) -> None:
        self._required(visitor)
        await self._change(visitor, {}, reading)

    async def tidy(self) -> None:
        """Drop idle uploads, and free the tables that neither a visitor nor a question holds."""
        async with self._changing:
            stale = time.monotonic() - IDLE_SECONDS
            for visitor in [name for name, each in self._holdings.items() if each.used < stale]:
                self._hold(visitor, None)
            # Only the collector frees them, and it can't tell that they are large.
            if self._dropped:
                gc.collect()

    def close(self) -> None:
        self._holdings.clear()
        self._folder.cleanup()

    def _required(self, visitor: str) -> Holding:
        if holding := self.of(visitor):
            return holding
        raise Refusal(404, "You have uploaded no files, or they were idle too long.")

    async def _change(
        self, visitor: str, changes: Mapping[str, Path | None], reading: ReadOptions
    ) -> None:
        await self.tidy()
        async with self._changing:
            old = self.of(visitor)
            files = {
                n: path for n, path in {**(old.files if old else {}), **changes}.items() if path
            }
            others = sum(each.nbytes for each in self._holdings.values() if each is not old)
            new = await asyncio.to_thread(self._read, files, reading, others) if files else None
            self._hold(visitor, new)
            del old
        await self.tidy()

    def _read(self, files: Mapping[str, Path], reading: ReadOptions, others: int) -> Holding:
        size, most = sum(path.stat().st_size for path in files.values()), self._capacity
        if len(files) > MOST_FILES or size > most.upload_megabytes * MEGABYTE:
            raise Refusal(
                413,
                f"You may hold {MOST_FILES} files and {most.upload_megabytes} MB here; "
                "remove a file first.",
            )
        room = most.held_megabytes * MEGABYTE
        self._check_room(others + sum(_unpacked_size(path, room) for path in files.values()))
        try:
            agent = self._agent.with_tables(list(files.values()), **reading)
        except TableAgentError as error:
            message = str(error)
            for path in files.values():
                message = message.replace(f"{path.parent}{os.sep}", "")
            raise TableError(message) from error
        nbytes = max(agent.catalog.nbytes, size) + _EMPTY_DATABASE_BYTES
        self._check_room(others + nbytes)
        return Holding(agent, files, reading, nbytes)

    def _check_room(self, nbytes: int) -> None:
        if nbytes > (most := self._capacity.held_megabytes) * MEGABYTE:
            raise Refusal(507, f"The server's {most} MB for uploaded tables have no room for that.")

    def _hold(self, visitor: str, new: Holding | None) -> None:
        if old := self._holdings.pop(visitor, None):
            self._dropped.add(old.agent.catalog)  # A question may still be using it.
        if new:
            self._holdings[visitor] = new
        for path in {*(old.files.values() if old else ())} - {*(new.files.values() if new else ())}:
            shutil.rmtree(path.parent, ignore_errors=True)


def _checked(name: str) -> str:
    """A name that is safe on any file system, and that no reader takes for a pattern."""
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|\[\]]', "_", name).lstrip(". ")
    # These leave out database files, in which a view could name a file on this machine.
    if not name.lower().endswith(SUFFIXES):
        raise Refusal(415, f"An upload's name must end in one of {', '.join(SUFFIXES)}.")
    if len(name.encode()) > 200:
        raise Refusal(400, "That file's name is too long; shorten it.")
    return name


def _unpacked_size(path: Path, most: int) -> int:
    """What a file will come to once read, counted only until it passes `most`."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as stream:
        return stream.seek(most + 1)
    return path.stat().st_size


async def _receive(content: AsyncIterable[bytes], path: Path) -> None:
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            with path.open("wb") as file:
                async for chunk in content:
                    file.write(chunk)
    except TimeoutError:
        raise Refusal(408, f"The upload took over {UPLOAD_SECONDS} s.") from None
    except OSError as error:
        raise Refusal(507, f"The server can't store that file: {error.strerror}.") from error
