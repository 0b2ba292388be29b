"""The reader as a strategy sees it: cheap to build, and loaded once when it is first needed."""

from __future__ import annotations

import json
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tableagent.errors import ModelError, TableAgentError, require
from tableagent.limits import Deadline
from tableagent.models.tapas.choice import apply, verdict
from tableagent.models.tapas.sheet import Sheet, fetch_sheet, likeliest_table
from tableagent.records import Candidate, Cells

if TYPE_CHECKING:
    from tableagent.models.tapas.checkpoint import Checkpoint
    from tableagent.models.tapas.encoding import Window
    from tableagent.tables import Catalog

QUESTIONS = "google/tapas-base-finetuned-wtq"
FOLLOW_UPS = "google/tapas-base-finetuned-sqa"
STATEMENTS = "google/tapas-base-finetuned-tabfact"
_ARCHITECTURES = ("TapasForQuestionAnswering", "TapasForSequenceClassification")


class Reader:
    """With no name, it takes Google's checkpoint for the task at hand."""

    def __init__(self, name_or_folder: str | Path | None = None) -> None:
        self.name = str(name_or_folder) if name_or_folder else None
        self._loaded: dict[str, Checkpoint | str] = {}
        self._lock = threading.Lock()

    def read(
        self,
        catalog: Catalog,
        question: str,
        deadline: Deadline,
        *,
        verify: bool = False,
        evidence: Sequence[Cells] = (),
        previous: Sequence[Cells] = (),
    ) -> Candidate:
        """Raises TableAgentError if there is no reader for the task."""
        name = self.name or (STATEMENTS if verify else FOLLOW_UPS if previous else QUESTIONS)
        checkpoint = self._load(name)
        if checkpoint.verifies != verify:
            can, cannot = ("questions", "statements") if verify else ("statements", "questions")
            raise TableAgentError(
                f"The reader {name} was trained on {can}; name one for {cannot} with --reader."
            )
        from tableagent.models.tapas.hints import Hints

        table = likeliest_table(catalog, question, evidence or previous)
        sheet = fetch_sheet(catalog, table, question, deadline)
        if not sheet.row_ids:
            return Candidate(method="tapas", error=f"'{table}' has no rows for the reader to read.")
        columns, rows = _locate(sheet, previous)
        before = {(column, row) for column in columns for row in rows}
        columns, rows = _locate(sheet, evidence)
        window = checkpoint.encoder.encode(question, Hints(sheet, question), before, rows, columns)
        deadline.check()
        found = (
            verdict(checkpoint.believe(window))
            if verify
            else apply(checkpoint.choose(window), sheet)
        )
        seen = {"reader": name, "rows_read": len(window.rows), "tokens": len(window.ids)}
        doubts = _unseen(sheet, window)
        if len(catalog.tables) > 1:
            doubts.append(f"The reader reads one table, and saw only '{table}'.")
        return with_doubts(found.replace(details=found.details | seen), doubts)

    def _load(self, name: str) -> Checkpoint:
        """A failure is kept too, so that a fallback doesn't wait on the hub at every question."""
        with self._lock:
            if name not in self._loaded:
                try:
                    self._loaded[name] = _open(name)
                except ModelError as error:
                    self._loaded[name] = str(error)
            loaded = self._loaded[name]
        if isinstance(loaded, str):
            raise ModelError(loaded)
        return loaded


def with_doubts(candidate: Candidate, doubts: list[str]) -> Candidate:
    if not (execution := candidate.execution):
        return candidate
    return candidate.replace(execution=execution.replace(doubts=doubts + execution.doubts))


def read_config(name: str) -> dict[str, Any]:
    """Fetched before torch is imported, so that learning of a missing model costs little."""
    hub = require("huggingface_hub", extra="reader")
    try:
        local = Path(name).is_dir()
        file = Path(name, "config.json") if local else hub.hf_hub_download(name, "config.json")
        return dict(json.loads(Path(file).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        why = "holds no readable config.json" if local else "is no folder, and can't be downloaded"
        raise ModelError(
            f"The model {name} {why}. Check its name and your connection to huggingface.co, "
            "or name a folder written by `tableagent train-reader`."
        ) from error


def check_version(name: str, config: dict[str, Any]) -> None:
    from tableagent.models.tapas.hints import HINTS_VERSION

    if config.get("hints_version", HINTS_VERSION) != HINTS_VERSION:
        raise ModelError(f"The reader {name} is from another version of tableagent; retrain it.")


def _open(name: str) -> Checkpoint:
    config = read_config(name)
    architecture = next((a for a in config.get("architectures") or () if a in _ARCHITECTURES), None)
    if not architecture:
        raise ModelError(
            f"{name} is not a fine-tuned TAPAS reader; "
            f"make one from it with `tableagent train-reader --base {name}`."
        )
    check_version(name, config)
    require("torch", extra="reader")
    require("transformers", extra="reader")
    from tableagent.models.tapas.checkpoint import Checkpoint

    try:
        return Checkpoint.load(name, architecture)
    except Exception as error:  # Each weight format and the tokenizer have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(f"The reader {name} can't be loaded: {cause}") from error


def _locate(sheet: Sheet, cited: Sequence[Cells]) -> tuple[list[int], list[int]]:
    own = [cells for cells in cited if cells.table == sheet.table.name]
    names = {name for cells in own for name in cells.columns}
    row_ids = {row_id for cells in own for row_id in cells.row_ids}
    return (
        [n for n, name in enumerate(sheet.header) if name in names],
        [n for n, row_id in enumerate(sheet.row_ids) if row_id in row_ids],
    )


def _unseen(sheet: Sheet, window: Window) -> list[str]:
    """Even one chosen cell may be a 'largest' or an 'only', so any narrowing is a doubt."""
    parts = []
    if not sheet.whole or len(window.rows) < len(sheet.row_ids):
        count = len(sheet.row_ids) if sheet.whole else sheet.table.row_count
        known = count and (sheet.whole or sheet.table.row_id)
        parts.append(f"{len(window.rows)} of its {f'{count:,} ' if known else ''}rows")
    if len(window.columns) < len(sheet.header):
        parts.append(f"{len(window.columns)} of its {len(sheet.header)} columns")
    if window.shortened:
        parts.append("the start of its longest cells")
    if not parts:
        return []
    return [f"The table is too large for the reader, which saw only {' and '.join(parts)}."]
