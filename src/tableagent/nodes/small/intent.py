"""What the wording of a question says about its answer. It knows only English, and else no cue."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tableagent.nodes.small.links import stems

_CUES = {
    "amount": r"\bhow (many|much)\b|^\W*(what('s| is| was| are| were)? )?(the )?(total )?number of\b",
    "person": r"^\W*who\b",
    "thing": r"^\W*(who|whose|which|name|(in|at|on|for|from) which)\b"
    r"|^\W*(what|list|show)( \w+){0,2} (top|best|\d+|two|three|four|five|ten) (?!\w+ of\b)",
    "single": r"\b(who|which|what)( \w+){0,2} (is|was|came|comes|finished|placed|ranked)\b"
    r"|\b(the|immediately|directly|right|just) (only|next|previous|before|after)\b",
    "several_parts": r"\band (how|what|when|where|which|who|their|its|by)\b|\bwith (their|its)\b"
    r"|\b(each|per|every)\b|\w+ and \w+ (of|for)\b",
    "choice": r"\bor\b(?! (more|less|fewer|higher|lower|above|below|over|under|better|later)\b)",
    "yes_or_no": r"^\W*(is|are|was|were|did|does|do|has|have|had)\b",
}
_SUBJECT = re.compile(
    r"\W*(?:\w+ )?(?:which|what) (?!percent|share|total|average)(\w+(?: \w+)?)\b(?!')"
)


@dataclass(frozen=True)
class Intent:
    amount: bool
    person: bool
    thing: bool
    """It asks which, so a name is wanted and not the figure that singles it out."""
    single: bool
    several_parts: bool
    choice: bool
    """It offers the answers to choose from."""
    yes_or_no: bool
    nouns: list[list[str]]
    """What may follow 'which' as a column's name: 'team' or 'team name' in 'which team name'."""

    @classmethod
    def of(cls, question: str) -> Intent:
        found = {name: bool(re.search(cue, question.lower())) for name, cue in _CUES.items()}
        found["choice"] &= not found["amount"]
        found["yes_or_no"] &= not found["choice"]
        found["thing"] &= not found["amount"]
        subject = _SUBJECT.match(question.lower())
        words = stems(subject[1]) if subject and not found["amount"] else []
        return cls(**found, nouns=[words[:length] for length in range(1, len(words) + 1)])
