"""Search for the likeliest programs among those that the tables allow."""

from __future__ import annotations

from dataclasses import dataclass

from tableagent.context import Context
from tableagent.models.chat import Reply, Request
from tableagent.models.replies import find_program
from tableagent.nodes.asking import CUT_OFF
from tableagent.nodes.small.grammar import REFUSAL, grammar
from tableagent.nodes.small.sketch import Sketch
from tableagent.records import Candidate
from tableagent.state import State
from tableagent.stepping import Update

_TURNS_SHOWN = 2


@dataclass(frozen=True, kw_only=True)
class SearchPrograms:
    """One request, whose replies are distinct programs, each with its probability."""

    programs: int | None = None
    """The width of the search. With None, the effort decides."""
    example_tokens: int = 0
    """Room for the examples nearest to the question, besides the prompt's own."""

    def __call__(self, state: State, context: Context) -> Update:
        question, verify = state["question"], state["task"] == "verify"
        history = [turn for turn in state["history"][-_TURNS_SHOWN:] if turn.program]
        sketch = Sketch(context.catalog, question)
        messages = context.prompts.render(
            "small_verify" if verify else "small_write",
            question=" ".join(question.split()),
            task=state["task"],
            tables=sketch.text(),
            links=[sketch.condition(link) for link in sketch.links],
            history=[(t.question, sketch.with_plain_names(t.program or "")) for t in history],
            examples=context.examples.nearest(question, state["task"], "sql", self.example_tokens),
        )
        hints = {"grammar": grammar(sketch, verdict=verify), "beam": True, "fixed_prefix": True}
        width = self.programs or context.effort.programs.samples
        replies = context.chat.complete(Request(messages, width, max_tokens=120, hints=hints))
        candidates = [_candidate(reply, sketch) for reply in replies]
        return {"candidates": candidates, "attempts": state["attempts"] + 1}


def _candidate(reply: Reply, sketch: Sketch) -> Candidate:
    candidate = Candidate(logprob=reply.logprob)
    program = find_program(reply.text)
    if reply.truncated or program is None:
        return candidate.replace(error=CUT_OFF if reply.truncated else "The reply held no program.")
    if program == REFUSAL:
        return candidate.replace(refusal="The tables don't seem to hold what this asks for.")
    return candidate.replace(program=sketch.with_real_names(program))
