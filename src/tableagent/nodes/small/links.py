"""Which cells a question is about, found by its words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from tableagent.knowledge.search import words

_MOST_LINKS = 4
_FILLER = """
a about above after all also an and any are as at be been before below besides best between both by
can chart come did difference do does each first for from had has have he her highest his how i in
is it its largest last least less list listed long lowest many me more most much name next no not
number of on one only or other our out over per same she show table tell than that the their there
they this time times to top total two under up us was we were what when where which who with
"""
FILLER = frozenset(_FILLER.split())


@dataclass(frozen=True)
class Link:
    column: str
    phrase: tuple[str, ...]
    """The question's words."""
    values: tuple[str, ...]
    """The cells that hold them."""
    cover: float
    """How much of the closest cell they make up."""


def stems(text: str) -> list[str]:
    """Enough stemming that 'chairs' finds 'Chair' and '3rd' finds '3'."""
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    return [_stem(word) for word in words(text)]


def _stem(word: str) -> str:
    if word in FILLER:
        return word
    return re.sub(r"(?<=\d)(st|nd|rd|th)$|(?<=[a-z]{2}[a-rt-z])s$|^0+(?=\d)", "", word)


def find_links(question: str, columns: Mapping[str, Sequence[str]], known: str) -> list[Link]:
    """The best reading of each phrase that names cells.

    A word of `known`, such as a header or the title, is no reason to link part of a cell.
    """
    asked, usual = stems(question), FILLER | set(stems(known))
    found = [
        link for name, values in columns.items() for link in _links(asked, name, values, usual)
    ]
    named = {name for name in columns if set(stems(name)) & set(asked) - FILLER}
    found.sort(key=lambda it: (-len(set(it.phrase) - FILLER), -it.cover, it.column not in named))
    kept: list[Link] = []
    for link in found:
        rivals = [each for each in kept if set(link.phrase) - FILLER <= set(each.phrase)]
        # A name that stands whole in two columns, as home and away, could mean either.
        twin = [each.phrase for each in rivals] == [link.phrase] and link.cover == 1
        if not rivals or (twin and (link.column in named or rivals[0].column not in named)):
            kept.append(link)
    return sorted(kept[:_MOST_LINKS], key=lambda link: asked.index(link.phrase[0]))


def _links(
    asked: list[str], column: str, values: Sequence[str], usual: frozenset[str]
) -> Iterator[Link]:
    covers: dict[tuple[str, ...], dict[str, float]] = {}
    for value in values:
        cell = stems(value[:400])
        for phrase in _shared_phrases(asked, cell):
            cover = len(phrase) / len(cell)
            in_prose = len(phrase) == 1 and len(cell) > 6
            if not in_prose and _telling(phrase, FILLER if cover == 1 else usual):
                covers.setdefault(phrase, {})[value] = cover
    for phrase, cells in covers.items():
        whole = [value for value, cover in cells.items() if cover == 1]
        yield Link(column, phrase, tuple(whole or cells), max(cells.values()))


def _shared_phrases(asked: list[str], cell: list[str]) -> Iterator[tuple[str, ...]]:
    spelt = [next((word for word in asked if _alike(word, each)), each) for each in cell]
    if set(spelt) <= set(asked) and spelt:
        yield tuple(spelt)  # In any order, as dates and names are written both ways.
    elif not set(spelt).isdisjoint(asked):
        for words_of_cell in (spelt, [*spelt[1::-1], *spelt[2:]]):  # June 10, or 10 June.
            match = SequenceMatcher(None, asked, words_of_cell, autojunk=False).find_longest_match()
            yield tuple(asked[match.a : match.a + match.size])


def _alike(word: str, other: str) -> bool:
    """The same, or a misspelling, or a country and its adjective."""
    if word == other:
        return True
    if word[:3] != other[:3] or not (word + other).isalpha() or word in FILLER:
        return False
    return min(len(word), len(other)) >= 5 and SequenceMatcher(None, word, other).ratio() >= 0.83


def _telling(phrase: tuple[str, ...], usual: frozenset[str]) -> bool:
    """A lone short number or letter is in too many cells to mean any of them."""
    rest = [word for word in phrase if word not in usual]
    return bool(rest) and (len(phrase) > 1 or len(rest[0]) > 2 - rest[0].isalpha())
