"""Vote-k (Su et al., 2022): the questions most worth annotating. This is its graph stage."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tableagent.errors import TableAgentError
from tableagent.examples.similarity import similarity

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

MAX_QUESTIONS = 5000
MOST_NEIGHBOURS = 150
DISCOUNT = 10


def vote_k(questions: Sequence[str], count: int, embeddings: Embeddings | None = None) -> list[str]:
    """Each question votes for its neighbours, and counts for less once one of them is chosen."""
    distinct = list(dict.fromkeys(filter(None, map(str.strip, questions))))
    if len(distinct) > MAX_QUESTIONS:
        raise TableAgentError(f"Vote-k takes {MAX_QUESTIONS:,} questions at most; give a sample.")
    if not distinct or count < 1:
        return []
    near = similarity(distinct, embeddings)
    # About one chosen question's share: with more, everyone would vote for everyone.
    neighbours = min(max(len(distinct) // count, 2), MOST_NEIGHBOURS)
    voters: dict[int, list[int]] = {position: [] for position in range(len(distinct))}
    for voter in range(len(distinct)):
        scores = near.scores_of(voter)
        for position in heapq.nlargest(neighbours, scores, key=scores.__getitem__):
            voters[position].append(voter)
    weights = [1.0] * len(distinct)
    chosen = []
    for _ in range(min(count, len(distinct))):
        best = max(voters, key=lambda position: sum(map(weights.__getitem__, voters[position])))
        for voter in voters.pop(best):
            weights[voter] /= DISCOUNT
        chosen.append(distinct[best])
    return chosen
