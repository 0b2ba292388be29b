"""Have the model answer by reading the table, with no program."""

from __future__ import annotations

from dataclasses import dataclass

from tableagent.context import Context
from tableagent.effort import Sampling
from tableagent.nodes.asking import Asking
from tableagent.nodes.opinions import Opinions
from tableagent.state import State
from tableagent.stepping import Update


@dataclass(frozen=True, kw_only=True)
class ReadTable(Asking):
    prompt: str = "read"

    def __call__(self, state: State, context: Context) -> Update:
        view = context.view(state)
        replies = self.sample(state, context, self.sampling(Sampling()), tables=view.text)
        opinions = Opinions("reading", state, context, view)
        return {"candidates": [opinions.candidate(reply) for reply in replies]}
