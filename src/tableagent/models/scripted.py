"""A chat model that says what a test tells it to."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, PrivateAttr

from tableagent.errors import ModelError


class ScriptedModel(BaseChatModel):
    """Replies from a list, in turn, or from a function of the prompt's text.

    Nodes that run side by side ask in no fixed order, so give those a function.
    """

    replies: list[str] | Callable[[str], str]
    prompts: list[str] = Field(default_factory=list)
    """Every prompt received, its messages joined by blank lines."""
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, replies: Sequence[str] | Callable[[str], str], **fields: Any) -> None:
        fields["replies"] = replies if callable(replies) else list(replies)
        super().__init__(**fields)

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        prompt = "\n\n".join(message.text for message in messages)
        with self._lock:
            turn = len(self.prompts)
            self.prompts.append(prompt)
        if callable(self.replies):
            text = self.replies(prompt)
        elif turn < len(self.replies):
            text = self.replies[turn]
        else:
            raise ModelError(f"The scripted model has only {len(self.replies)} replies.")
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text))])
