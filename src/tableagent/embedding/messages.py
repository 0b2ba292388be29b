"""Chat messages to a question with its history, and an answer back to a message.

All that a follow-up needs is plain JSON on the messages, so any store of messages can keep it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    convert_to_messages,
)

from tableagent.errors import TableAgentError
from tableagent.records import Task, Turn

if TYPE_CHECKING:
    from tableagent.answer import Answer

KEY = "tableagent"
"""Where in a message's `response_metadata` our part stands."""
VERSION = 1
CHANGED = "The tables have changed since the last answer, so earlier answers may be out of date."
COMMANDS: dict[str, Task] = {"/verify": "verify", "/explain": "explain", "/run": "run"}
_MARKUP = re.compile(r"[\\`*\[<~]|(?<![^\W_])_|&(?=#?\w+;)|^[#>]", re.MULTILINE)


@dataclass(frozen=True)
class Asked:
    text: str
    task: Task
    history: list[Turn]
    stale: bool
    """The tables have changed since the last answer."""


def read_messages(messages: Iterable[MessageLikeRepresentation], fingerprint: str) -> Asked:
    """The user's last message, and the exchanges before it. `fingerprint` is the catalog's."""
    question, history, stale = None, [], False
    asked = None
    for message in convert_to_messages(messages):
        if isinstance(message, HumanMessage):
            question = message.text.strip()
            asked = (question, len(history), stale)
        elif ours := _ours(message):
            if turn := ours.get("turn"):
                stale = ours["tables"] != fingerprint
                history.append(_outdated(Turn(**turn)) if stale else Turn(**turn))
            question = None
        elif (
            question and isinstance(message, AIMessage) and message.text and not message.tool_calls
        ):
            history.append(Turn(question=question, text=message.text))
            question = None
    if not asked or not asked[0]:
        raise TableAgentError("There is no question: end the messages with one from the user.")
    text, earlier, stale = asked
    command, *rest = text.split(maxsplit=1)
    if command in COMMANDS:
        return Asked("".join(rest), COMMANDS[command], history[:earlier], stale)
    return Asked(text, "answer", history[:earlier], stale)


def to_message(answer: Answer, fingerprint: str, stale: bool = False) -> AIMessage:
    """The reply for a person, as Markdown."""
    parts = [_inert(part) for part in (answer.text, *caveats(answer), *[CHANGED] * stale)]
    ours = {
        "version": VERSION,
        "status": answer.status,
        "tables": fingerprint,
        "turn": answer.turn.model_dump(mode="json"),
    }
    return AIMessage("\n\n".join(parts), response_metadata={KEY: ours})


def failure_message(error: TableAgentError) -> AIMessage:
    ours = {"version": VERSION, "status": "failed"}
    return AIMessage(_inert(str(error)), response_metadata={KEY: ours})


def caveats(answer: Answer) -> list[str]:
    """What must not be lost when an answer is passed on as text."""
    if answer.status != "unsure":
        return answer.notes
    rivals = "; ".join(answer.trace.conclusion.rivals)
    return [f"This answer is unsure.{f' Others found: {rivals}' if rivals else ''}", *answer.notes]


def _ours(message: BaseMessage) -> dict[str, Any] | None:
    ours: dict[str, Any] | None = message.response_metadata.get(KEY)
    if ours and ours.get("version") != VERSION:
        raise TableAgentError("This conversation is from a newer tableagent; upgrade.")
    return ours


def _outdated(turn: Turn) -> Turn:
    """The question and program still say what a follow-up means; the values and rows don't."""
    return turn.replace(text="(out of date: the tables have changed since)", sources=[])


def _inert(text: str) -> str:
    """Chat front ends render Markdown, where a cell could hold a link, an image or a tag."""
    return _MARKUP.sub(r"\\\g<0>", text).replace("\n", "  \n")
