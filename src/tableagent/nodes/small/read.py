"""Have a small model read a small table, where its programs left the answer in doubt."""

from __future__ import annotations

from dataclasses import dataclass

from tableagent.context import Context
from tableagent.deciding.wording import shorten
from tableagent.models.chat import Request
from tableagent.nodes.opinions import Opinions
from tableagent.nodes.small.grammar import reading_grammar
from tableagent.nodes.small.intent import Intent
from tableagent.nodes.small.write import TURNS_SHOWN
from tableagent.state import State
from tableagent.stepping import Update

_CELL_CHARACTERS = 60
_ANSWERS = 3


@dataclass(frozen=True, kw_only=True)
class ReadCells:
    """One request, whose replies are the likeliest cells or numbers. It skips a larger table."""

    table_tokens: int = 650

    def __call__(self, state: State, context: Context) -> Update:
        question, verify = state["question"], state["task"] == "verify"
        view = context.catalog.view(question, self.table_tokens)
        if not view.whole:
            context.note("The tables are too large for a small model to read.")
            return {}
        excerpts = [context.catalog.excerpt(cells) for cells in view.shown]
        messages = context.prompts.render(
            "small_check" if verify else "small_read",
            question=" ".join(question.split()),
            tables=[
                (
                    shorten(context.catalog.tables[each.table].title or each.table),
                    [[shorten(c, _CELL_CHARACTERS) for c in r] for r in (each.columns, *each.rows)],
                )
                for each in excerpts
            ],
            history=[(t.question, shorten(t.text)) for t in state["history"][-TURNS_SHOWN:]],
        )
        cells = [cell for each in excerpts for row in each.rows for cell in row]
        outcomes = ("true", "false") if verify else Intent.of(question).outcomes
        hints = {"grammar": reading_grammar(cells, outcomes), "beam": True, "fixed_prefix": True}
        replies = context.chat.complete(
            Request(messages, _ANSWERS, max_tokens=48, stop=("\n",), hints=hints)
        )
        opinions = Opinions("reading", state, context, view)
        return {"candidates": [opinions.candidate(reply) for reply in replies]}
