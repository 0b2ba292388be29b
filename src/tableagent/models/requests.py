"""What is asked of a chat model, and what comes back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tableagent.limits import estimate_tokens
from tableagent.records import Message


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    samples: int = 1
    temperature: float = 0
    max_tokens: int = 1024
    stop: Sequence[str] = ()
    hints: Mapping[str, Any] = field(default_factory=dict)
    """Extra arguments for the embedded model, such as a grammar. No other model gets them."""

    @property
    def prompt_tokens(self) -> int:
        return sum(estimate_tokens(message.text) for message in self.messages)


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool = False
    logprob: float | None = None
