"""A run file: a line of settings, then a line for each answer as it arrives."""

from __future__ import annotations

import hashlib
import json
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from tableagent.errors import TableAgentError
from tableagent.evaluation.outcomes import Outcome
from tableagent.trace import Trace

VERSION = 1


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


class Journal:
    """The file is named after its settings, so answers given under others are never mixed in."""

    def __init__(self, folder: Path, name: str, settings: Mapping[str, str]) -> None:
        self.path = folder / f"{_file_name(name)}-{digest(sorted(settings.items()))}.jsonl"
        self._header = json.dumps({"version": VERSION, **settings})
        self._lock = threading.Lock()

    def open(self, *, fresh: bool = False) -> dict[str, Outcome]:
        """Make the file ready for more, and give the answers that it holds, by key."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if fresh and self.path.exists():
                # Set aside, or a fresh run that was killed would resume with the old answers.
                self.path.rename(self.path.with_suffix(f".{time.time_ns()}.old"))
            self.path.touch()
            content = self.path.read_bytes()
        except OSError as error:
            raise self._failure(error) from error
        if content and not content.endswith(b"\n"):
            self._append("")  # A kill tore the last line.
        if not content:
            self._append(self._header)
        elif (version := re.match(rb'{"version": (\d+)', content)) and int(version[1]) != VERSION:
            raise TableAgentError(f"{self.path} is from a newer tableagent; upgrade.")
        outcomes = {}
        for line in content.splitlines()[1:]:
            with suppress(ValidationError):
                outcome = Outcome.model_validate_json(line)
                outcomes[outcome.key] = outcome
        return {key: outcome for key, outcome in outcomes.items() if outcome.status != "failed"}

    def add(self, outcome: Outcome, trace: Trace | None = None) -> Outcome:
        if trace:
            file = self.path.with_suffix("") / f"{_file_name(outcome.id)}-{outcome.key}.json"
            file.parent.mkdir(exist_ok=True)
            trace.save(file)
            outcome = outcome.replace(trace=str(file))
        self._append(outcome.model_dump_json(exclude_none=True))
        return outcome

    def _append(self, line: str) -> None:
        try:
            with self._lock, self.path.open("ab") as file:
                file.write(f"{line}\n".encode())
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> TableAgentError:
        return TableAgentError(
            f"Can't keep the run in {self.path}: {error.strerror}; change --out."
        )


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text, flags=re.ASCII)[:60]
