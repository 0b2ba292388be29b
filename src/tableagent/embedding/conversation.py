"""A messages-in, messages-out graph around an agent."""

from __future__ import annotations

import asyncio
from contextlib import aclosing, closing
from typing import TYPE_CHECKING, Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer

from tableagent.embedding.messages import failure_message, read_messages, to_message
from tableagent.errors import TableAgentError

if TYPE_CHECKING:
    from tableagent.agent import TableAgent


def conversation_graph(
    agent: TableAgent, checkpointer: Checkpointer = None
) -> CompiledStateGraph[MessagesState, None, MessagesState, MessagesState]:
    """Answers the last user message. Use it alone, or as a node of a graph that has `messages`.

    `stream_mode="custom"` gives the agent's events, the last of which is the `Answer`.
    """

    def reply(state: MessagesState) -> dict[str, Any]:
        write = get_stream_writer()
        try:
            tables = agent.catalog.fingerprint
            asked = read_messages(state["messages"], tables)
            with closing(
                agent.stream(asked.text, task=asked.task, history=asked.history)
            ) as events:
                for event in events:
                    write(event)
        except TableAgentError as error:
            return {"messages": [failure_message(error)]}
        assert event.type == "answer"
        return {"messages": [to_message(event, tables, asked.stale)]}

    # A twin, because only the async stream stops the work when its task is cancelled.
    async def areply(state: MessagesState) -> dict[str, Any]:
        write = get_stream_writer()
        try:
            tables = await asyncio.to_thread(lambda: agent.catalog.fingerprint)
            asked = read_messages(state["messages"], tables)
            stream = agent.astream(asked.text, task=asked.task, history=asked.history)
            async with aclosing(stream) as events:
                async for event in events:
                    write(event)
        except TableAgentError as error:
            return {"messages": [failure_message(error)]}
        assert event.type == "answer"
        return {"messages": [to_message(event, tables, asked.stale)]}

    graph = StateGraph(MessagesState)
    graph.add_node("reply", RunnableLambda(reply, areply))
    graph.add_edge(START, "reply")
    return graph.compile(checkpointer=checkpointer, name="tableagent")


class Thread:
    """One of the graph's stored conversations, for a front end that shows the steps itself."""

    def __init__(self, agent: TableAgent, saver: BaseCheckpointSaver[Any], name: str) -> None:
        self._graph = conversation_graph(agent, saver)
        self._saver = saver
        self._config: RunnableConfig = {"configurable": {"thread_id": name}}

    @property
    def messages(self) -> list[BaseMessage]:
        return list(self._graph.get_state(self._config).values.get("messages", []))

    def add(self, *messages: BaseMessage) -> None:
        self._graph.update_state(self._config, {"messages": list(messages)}, as_node="reply")

    def clear(self) -> None:
        self._saver.delete_thread(self._config["configurable"]["thread_id"])
