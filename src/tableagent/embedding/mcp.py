"""The agent as a Model Context Protocol server."""

# No postponed annotations here: the SDK reads them to build each tool's schema.
import secrets
from collections import OrderedDict
from contextlib import aclosing
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import BaseModel, Field

from tableagent.agent import TableAgent
from tableagent.answer import Answer
from tableagent.embedding.briefing import brief, describe_tables
from tableagent.embedding.tool import PURPOSE
from tableagent.errors import TableAgentError
from tableagent.records import Status, Task, Turn

ANSWERS_REMEMBERED, TURNS_REMEMBERED, OVERVIEW_TOKENS = 1000, 10, 2000


class Reply(BaseModel):
    id: str = Field(description="Pass it as `follows` to ask a follow-up.")
    status: Status
    text: str
    verdict: bool | None
    columns: list[str]
    rows: list[list[str]] = Field(description="The first rows, with cells as they were written.")
    row_count: int
    program: str | None
    rivals: list[str]
    notes: list[str]

    @classmethod
    def of(cls, answer: Answer, id: str) -> "Reply":
        copied = cls.model_fields.keys() - {"id", "rows"}
        rows = answer.trace.conclusion.result.written
        return cls(id=id, rows=rows, **{name: getattr(answer, name) for name in copied})


Follows = Annotated[str, Field(description="The id of the answer that this follows up, if any.")]
Outcome = Annotated[CallToolResult, Reply]
Call = Context[Any, Any]


def mcp_server(agent: TableAgent) -> MCPServer[Any]:
    """Clients can ask about this agent's tables, and can name no other file, URL or model."""
    server = MCPServer("tableagent", version=version("tableagent"), log_level="WARNING")
    histories: OrderedDict[str, list[Turn]] = OrderedDict()
    reading = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    async def respond(text: str, task: Task, follows: str, call: Call) -> CallToolResult:
        if follows and follows not in histories:
            raise ToolError("`follows` names no recent answer; ask a question that stands alone.")
        history = histories.get(follows, [])
        answer = await _answer(agent, text, task, history, call)
        id = secrets.token_hex(6)
        histories[id] = [*history, answer.turn][-TURNS_REMEMBERED:]
        if len(histories) > ANSWERS_REMEMBERED:
            histories.popitem(last=False)
        return CallToolResult(
            content=[TextContent(type="text", text=f"{brief(answer)}\nId: {id}")],
            structured_content=Reply.of(answer, id).model_dump(mode="json"),
        )

    @server.tool(description=f"{PURPOSE}\n{describe_tables(agent.catalog)}", annotations=reading)
    async def ask(question: str, call: Call, follows: Follows = "") -> Outcome:
        return await respond(question, "answer", follows, call)

    @server.tool(annotations=reading)
    async def verify(statement: str, call: Call, follows: Follows = "") -> Outcome:
        """Checks a statement against the tables. The verdict is null if it can't be checked."""
        return await respond(statement, "verify", follows, call)

    @server.tool(annotations=reading)
    async def run(program: str, call: Call) -> Outcome:
        """Runs one read-only DuckDB SELECT. llm_map('question', column) judges each cell."""
        return await respond(program, "run", "", call)

    @server.tool(annotations=reading, structured_output=False)
    def describe(about: str = "") -> str:
        """Shows the tables' columns, types and some rows. `about` says which matter most."""
        try:
            return agent.catalog.view(about, OVERVIEW_TOKENS).text
        except TableAgentError as error:
            raise ToolError(str(error)) from error

    return server


async def _answer(
    agent: TableAgent, text: str, task: Task, history: list[Turn], call: Call
) -> Answer:
    """Progress tells the client that the work goes on. A cancelled call stops it."""
    told = 0
    try:
        async with aclosing(agent.astream(text, task, history)) as events:
            async for event in events:
                if event.type != "answer":
                    await call.report_progress(told := told + 1, message=event.node)
    except TableAgentError as error:
        raise ToolError(str(error)) from error
    assert event.type == "answer"
    return event
