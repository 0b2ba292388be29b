"""How many samples each stage draws. A node's own fields override these."""

from __future__ import annotations

from dataclasses import dataclass

from tableagent.errors import TableAgentError
from tableagent.records import Task


@dataclass(frozen=True)
class Sampling:
    samples: int = 1
    temperature: float = 0


@dataclass(frozen=True)
class Effort:
    name: str
    programs: Sampling
    """The most programs for one question."""
    lead: int
    """By how many votes an answer must lead to count as `answered`."""
    attempts: int = 3
    """Rounds of programs while none runs."""
    sequential: bool = True
    """Whether to stop drawing programs once the lead is reached."""
    evidence: Sampling = Sampling()
    cloze: Sampling = Sampling()
    parse: Sampling = Sampling()
    reason: Sampling = Sampling()
    model_call_weight: float = 1
    true_weight: float = 1
    zero_weight: float = 1


def _paper(programs: Sampling, **weights: float) -> Effort:
    return Effort(
        "paper",
        programs,
        lead=3,
        attempts=1,
        sequential=False,
        evidence=Sampling(20, 0.5),
        cloze=Sampling(20, 0.4),
        parse=Sampling(10, 0.4),
        reason=Sampling(20, 0.7),
        model_call_weight=weights.get("model_call", 1),
        true_weight=weights.get("true", 1),
        zero_weight=1 / 3,
    )


EFFORTS = {
    "quick": Effort("quick", Sampling(1, 0), lead=1, attempts=1),
    "balanced": Effort("balanced", Sampling(8, 0.6), lead=3),
    "thorough": Effort(
        "thorough",
        Sampling(16, 0.6),
        lead=4,
        evidence=Sampling(3, 0.5),
        parse=Sampling(3, 0.4),
        reason=Sampling(3, 0.7),
    ),
    "paper": _paper(Sampling(20, 0.4), model_call=10),
}
_PAPER_STATEMENTS = _paper(Sampling(50, 0.6), true=4)


def choose_effort(effort: str | Effort, task: Task = "answer") -> Effort:
    if isinstance(effort, Effort):
        return effort
    if effort not in EFFORTS:
        raise TableAgentError(f"Unknown effort '{effort}'; use one of {', '.join(EFFORTS)}.")
    return _PAPER_STATEMENTS if (effort, task) == ("paper", "verify") else EFFORTS[effort]
