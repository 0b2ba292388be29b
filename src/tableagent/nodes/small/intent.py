"""What the wording of a question says about its answer. Other languages give no cues."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tableagent.nodes.small.links import stems

_CUES = {
    "amount": r"\bhow (many|much)\b"
    r"|^\W*(what('s| is| was| are| were)? )?(the )?(total )?number of\b",
    "person": r"^\W*who\b",
    "thing": r"^\W*(who|whose|which|name|(in|at|on|for|from) which)\b"
    r"|^\W*(what|list|show)( \w+){0,2} (top )?(\d\d?|two|three|four|five|ten) (?!\w+ of\b)",
    "listing": r"^\W*list\b",
    "single": r"\b(who|which|what)( \w+){0,2} (is|was|came|comes|finished|placed|ranked)\b"
    r"|\b(the|immediately|directly|right|just) (only|next|previous|before|after)\b",
    "several_parts": r"\band (how|what|when|where|which|who|their|its|by)\b|\bwith (their|its)\b"
    r"|\b(each|per|every)\b|\w+ and \w+ (of|for)\b",
    "choice": r"\bor\b(?! (more|less|fewer|higher|lower|above|below|over|under|better|later)\b)",
    "by_total": r"\b(most|fewest|least|best|worst|top|total)\b"
    r"(?! (recent|expensive|costly))(?!.*\b(single|one)\b)",
    "share": r"\b(percent|percentage|share)\b|%",
    "negation": r"\b(not|no|never|without|other than|besides|except|excluding)\b|n['’]t\b",
    "yes_or_no": r"^\W*(is|are|was|were|did|does|do|has|have|had)\b",
}
_SUBJECT = re.compile(
    r"\W*(?:\w+ )?(?:which|what) (?!percent|share|total|average)(\w+(?: \w+)?)\b(?!')"
)
_HEAD = re.compile(
    r"\W*what (?:is|was|are|were) the (?:\w+ ){1,3}?(\w+)"
    r"(?: (?:of|in|for|with|that|to|on|by|from|at)\b|\W*$)"
)


@dataclass(frozen=True)
class Intent:
    amount: bool
    person: bool
    thing: bool
    """It asks which, so a name is wanted and not the figure that singles it out."""
    listing: bool
    single: bool
    several_parts: bool
    choice: bool
    """It offers the answers to choose from."""
    by_total: bool
    """It compares categories by all of their rows together."""
    share: bool
    negation: bool
    yes_or_no: bool
    nouns: list[list[str]]
    """What may follow 'which' as a column's name: 'team' or 'team name' in 'which team name'."""
    head: list[str]
    """'item', in 'what is the cheapest item in stock'."""

    @classmethod
    def of(cls, question: str) -> Intent:
        found = {name: bool(re.search(cue, question.lower())) for name, cue in _CUES.items()}
        found["choice"] &= not found["amount"]
        found["yes_or_no"] &= not found["choice"]
        found["thing"] &= not found["amount"]
        subject = _SUBJECT.match(question.lower())
        words = stems(subject[1]) if subject and not found["amount"] else []
        nouns = [words[:length] for length in range(1, len(words) + 1)]
        head = _HEAD.match(question.lower())
        return cls(
            **found, nouns=nouns, head=stems(head[1]) if head and not found["amount"] else []
        )
