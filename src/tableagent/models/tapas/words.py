"""Words reduced to stems, so that 'Italian wins' meets the cell 'Italy' and the header 'Won'."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?|[^\W\d_]+")
_ENDINGS = re.compile(r"(?<=...)(?:ing|ian|ed|er|an|[aeiys])+$")
_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
_SAME = {
    **{word: str(n) for n, word in enumerate(_COUNTING.split())},
    **{word: str(n) for n, word in enumerate(_ORDINALS.split())},
    **{"won": "win", "lost": "los", "nation": "countr", "place": "position", "pts": "point"},
}
_GRAMMAR = """a an the of in on at to for by with from and or is are was were be been did do does
has had have what which who whom whose how many much when where that this these those it its as s
than there their his her they he she not st nd rd th"""


@lru_cache(maxsize=100_000)
def stems(text: str) -> tuple[str, ...]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return tuple(_stem(word) for word in _WORD.findall(plain.casefold()))


def _stem(word: str) -> str:
    if word[0].isdigit():
        return word.replace(",", "")
    return _SAME.get(word) or re.sub(r"([^\d])\1$", r"\1", _ENDINGS.sub("", word))


GRAMMAR = frozenset(stems(_GRAMMAR))


def content(text: str) -> frozenset[str]:
    return frozenset(stems(text)) - GRAMMAR
