"""Training a TAPAS reader from questions and answers alone."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tableagent.errors import TableAgentError, require
from tableagent.training.plan import Plan, Update

if TYPE_CHECKING:
    from tableagent.evaluation.cases import Case
    from tableagent.tables import ReadOptions

__all__ = ["Plan", "Update", "train_reader"]


def train_reader(
    cases: Sequence[Case],
    folder: str | os.PathLike[str],
    plan: Plan | None = None,
    *,
    reading: ReadOptions | None = None,
    report: Callable[[Update], object] = lambda update: None,
) -> int:
    """Write a reader to `folder`, going on from a checkpoint there if this run left one.

    Returns how many of the cases it could learn from.
    """
    require("torch", extra="reader")
    require("transformers", extra="reader")
    from tableagent.training.run import run

    try:
        return run(cases, Path(folder), plan or Plan(), reading or {}, report)
    except OSError as error:
        raise TableAgentError(f"Can't write the reader to {folder}: {error.strerror}.") from error
