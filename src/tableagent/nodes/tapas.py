"""Ask the TAPAS reader, which needs no chat model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tableagent.errors import BudgetError, CancelledError, TableAgentError
from tableagent.models.tapas.reader import with_doubts
from tableagent.state import State

if TYPE_CHECKING:
    from tableagent.context import Context


@dataclass(frozen=True)
class ReadWithTapas:
    required: bool = False
    """Whether the reader is the chosen method. If not it is a fallback: its absence is only a
    note, and since it is wrong about as often as right, its answer is never sure by itself."""

    def __call__(self, state: State, context: Context) -> dict[str, Any]:
        try:
            candidate = context.reader.read(
                context.catalog,
                state["question"],
                context.deadline,
                verify=state["task"] == "verify",
                evidence=state["evidence"],
                previous=state["history"][-1].sources if state["history"] else (),
            )
        except (BudgetError, CancelledError):
            raise
        except TableAgentError as error:
            if self.required:
                raise
            context.note(f"Went on without the TAPAS reader. {error}")
            return {}
        if not self.required:
            candidate = with_doubts(candidate, ["The answer is the fallback reader's, unchecked."])
        return {"candidates": [candidate]}
