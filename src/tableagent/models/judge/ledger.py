"""Settles each item once: from memory, from a request already under way, or by asking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tableagent.errors import TableAgentError
from tableagent.models.chat import Chat
from tableagent.models.judge.items import Form, Item, Job
from tableagent.models.judge.memory import Memory, Value
from tableagent.models.judge.rounds import Batch, Rounds


@dataclass(frozen=True)
class Entry:
    value: Value = None
    fresh: bool = True
    error: TableAgentError | None = None


class Ledger:
    """One question's entries. Failures stay here, so a later question tries those items again."""

    def __init__(self, chat: Chat, memory: Memory) -> None:
        self.scope = memory.scope
        self._chat = chat
        self._memory = memory
        self._entries: dict[str, Entry] = {}

    def entry(self, form: Form, item: Item) -> Entry:
        if item.problem:
            return Entry(error=TableAgentError(item.problem))
        return self._entries[form.key(item)]

    def settle(self, jobs: Sequence[Job]) -> None:
        jobs = [Job(form, [item for item in items if not item.problem]) for form, items in jobs]
        hinted = [job for job in jobs if job.form.call.options and not job.form.chat.small]
        for job in hinted:
            self._borrow(job)
        wanted = {form.key(item): (form, item) for form, items in jobs for item in items}
        while pending := self._unknown(list(wanted)):
            with self._memory.claim(pending) as mine:
                # Whoever held a claim may have finished between the look and the claim.
                if unknown := self._unknown([key for key in pending if key in mine]):
                    self._ask([wanted[key] for key in unknown])
            self._memory.wait(set(pending) - mine, self._chat.deadline)
        for job in hinted:
            self._lend(job)

    def _unknown(self, keys: list[str]) -> list[str]:
        for key, value in self._memory.recall([k for k in keys if k not in self._entries]).items():
            self._entries.setdefault(key, Entry(value, fresh=False))
        return [key for key in keys if key not in self._entries]

    def _ask(self, wanted: Sequence[tuple[Form, Item]]) -> None:
        by_form: dict[Form, list[Item]] = {}
        for form, item in wanted:
            by_form.setdefault(form, []).append(item)
        rounds = Rounds(wanted[0][0].chat, self._memory)
        rounds.run([Batch(f, batch) for f, items in by_form.items() for batch in f.batches(items)])
        for key in (form.key(item) for form, item in wanted):
            error = None if key in rounds.values else rounds.errors[key]
            self._entries[key] = Entry(rounds.values.get(key), error=error)

    def _borrow(self, job: Job) -> None:
        """Options only hint at spelling, so answers that already spell them all so will do."""
        plain = _without_options(job.form)
        keys = {plain.key(item): job.form.key(item) for item in job.items}
        known = self._memory.recall(keys)
        if set(job.form.call.options) <= set(known.values()):
            for key, value in known.items():
                self._entries.setdefault(keys[key], Entry(value, fresh=False))

    def _lend(self, job: Job) -> None:
        plain = _without_options(job.form)
        entries = {plain.key(item): self.entry(job.form, item) for item in job.items}
        known = self._memory.recall(entries)
        self._memory.keep(
            {key: each.value for key, each in entries.items() if not (each.error or key in known)}
        )


def _without_options(form: Form) -> Form:
    return replace(form, call=replace(form.call, options=()))
