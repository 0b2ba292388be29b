"""What the wording of a question says about its answer. Other languages give no cues."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tableagent.nodes.small.links import stems

_PLACED = (
    r"\b({})\W+(\w+ )?(rank|plac|posit|finish|seed)\w*\b(?! number)"
    r"|\b(rank|plac|finish|chart|seed)\w* (the )?({})\b"
)
_CUES = {
    "amount": r"\bhow (many|much)\b"
    r"|^\W*(what('s| is| was| are| were)? )?(the )?(total )?number of\b",
    "person": r"^\W*who\b",
    "thing": r"^\W*(who|whose|which|name|(in|at|on|for|from) which)\b"
    r"|^\W*(what|list|show)( \w+){0,2} (top )?(\d\d?|two|three|four|five|ten) (?!\w+ of\b)"
    r"|^\W*(what('s| is| was) )?the (tallest|oldest|youngest|newest|heaviest|cheapest) "
    r"(?!height|age|weight|price|year|date)",
    "listing": r"^\W*list\b",
    "single": r"\b(who|which|what)( \w+){0,2} (is|was|came|comes|finished|placed|ranked)\b"
    r"|\b(the|immediately|directly|right|just) (only|next|previous|before|after)\b",
    "several_parts": r"\band (how|what|when|where|which|who|their|its|by)\b|\bwith (their|its)\b"
    r"|\b(each|per|every)\b|\w+ and \w+ (of|for)\b",
    "choice": r"\bor\b(?! (more|less|fewer|higher|lower|above|below|over|under|better|later)\b)",
    "by_total": r"\b(most|fewest|least|best|worst|top|total)\b"
    r"(?! (recent|expensive|costly))(?!.*\b(single|one)\b)",
    "share": r"\b(percent|percentage|share)\b|%",
    "negation": r"\b(not|no|non|never|without|other than|besides|except|excluding)\b|n['’]t\b",
    "yes_or_no": r"^\W*(is|are|was|were|did|does|do|has|have|had)\b(?! you\b)",
    "same": r"\b(same|equal|tied?)\b(?!.*\bincluding\b)",
    "gap": r"^(?!.*\b(change|growth|increase|decrease|net)\b).*\b(differen\w+|gap|between)\b",
    "first_place": _PLACED.format("highest|best|top", "highest|best"),
    "last_place": _PLACED.format("lowest|worst", "lowest|worst"),
}
_SIDE = (
    "more|less|fewer|before|after|above|below|over|under|higher|lower|longer|shorter|taller"
    "|larger|smaller|bigger|greater|older|younger|earlier|later|better|worse|faster|slower"
    "|increased?|decreased?|up|down|win|lose|won|lost"
)
_SIDES = re.compile(rf"\b({_SIDE})(?: (?!(?:{_SIDE})\b)\w+)? or (?!\1\b)({_SIDE})\b")
_COUNTED = re.compile(r"\b(?:how many|number of) (\w+)")
_SUBJECT = re.compile(
    r"\W*(?:\w+ )?(?:which|what) (?!percent|share|total|average)(\w+(?: \w+)?)\b(?!')"
)
_HEAD = re.compile(
    r"\W*(?:what|which) (?:is|was|are|were) the (?:\w+ ){1,3}?(\w+)"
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
    same: bool
    """It asks for others that are like one that it names."""
    gap: bool
    """It asks how far apart two figures are, and not which is ahead."""
    first_place: bool
    last_place: bool
    outcomes: tuple[str, ...]
    """The two words that can answer it: yes and no, or before and after."""
    counted: list[str]
    """'customer', in 'how many customers are there'."""
    nouns: list[list[str]]
    """What may follow 'which' as a column's name: 'team' or 'team name' in 'which team name'."""
    head: list[str]
    """'item', in 'what is the cheapest item in stock'."""

    @classmethod
    def of(cls, question: str) -> Intent:
        question = question.lower()
        found = {name: bool(re.search(cue, question)) for name, cue in _CUES.items()}
        amount = found["amount"]
        found["thing"] &= not amount
        sides = None if amount or found["thing"] else _SIDES.search(question)
        found["choice"] &= not amount and not sides
        yes_or_no = found.pop("yes_or_no") and not found["choice"]
        words = [] if amount else _words(_SUBJECT.match(question))
        return cls(
            **found,
            outcomes=sides.groups() if sides else ("yes", "no") if yes_or_no else (),
            counted=_words(_COUNTED.search(question)),
            nouns=[words[:length] for length in range(1, len(words) + 1)],
            head=[] if amount else _words(_HEAD.match(question)),
        )


def _words(found: re.Match[str] | None) -> list[str]:
    return stems(found[1]) if found else []
