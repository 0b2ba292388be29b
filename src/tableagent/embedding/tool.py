"""The agent as a tool for a LangChain or LangGraph agent."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from pydantic import BaseModel, Field

from tableagent.answer import Answer
from tableagent.embedding.briefing import brief, describe_tables
from tableagent.errors import TableAgentError

if TYPE_CHECKING:
    from tableagent.agent import TableAgent


PURPOSE = (
    "Answers a question from the user's tables by running a checked query. Let it do all counting "
    "and arithmetic, and tell the user when its answer is unsure. The tables:"
)


class Question(BaseModel):
    question: str = Field(
        description="One question in plain words that stands alone: the tool sees no earlier turn."
    )


def as_tool(
    agent: TableAgent, name: str = "ask_tables", description: str | None = None
) -> BaseTool:
    """The model gets short text, the `Answer` is the artifact, and a failure is a message."""

    def ask(question: str) -> tuple[str, Answer]:
        with _failing_softly():
            answer = agent.ask(question)
        return brief(answer), answer

    async def aask(question: str) -> tuple[str, Answer]:
        with _failing_softly():
            answer = await agent.aask(question)
        return brief(answer), answer

    return StructuredTool(
        name=name,
        description=description or f"{PURPOSE}\n{describe_tables(agent.catalog)}",
        args_schema=Question,
        func=ask,
        coroutine=aask,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )


@contextmanager
def _failing_softly() -> Iterator[None]:
    """Any other exception would end the calling agent's run."""
    try:
        yield
    except TableAgentError as error:
        raise ToolException(str(error)) from error
