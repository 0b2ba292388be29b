"""Grows all of a request's replies as one tree, so that what they share is computed once."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tableagent.limits import Deadline
from tableagent.models.local.runtime import Logits, Runtime
from tableagent.models.local.vocabulary import Vocabulary

_BEAM_RATIO = math.log(12)
"""A branch this many times less likely than the best is not worth its place in the batch."""
_LONG_SHOT = math.log(0.012)
"""Below this, only the best branch goes on: a lost model would otherwise cost the most time."""


@dataclass(frozen=True)
class Branch:
    tokens: tuple[int, ...] = ()
    logprob: float = 0
    """By the model's own odds, so a grammar that forces an unlikely choice shows here."""
    samples: int = 1
    """How many of the request's samples have come this way."""
    matcher: Any = None
    finished: bool = False


@dataclass(frozen=True)
class Search:
    runtime: Runtime
    vocabulary: Vocabulary
    replies: int
    temperature: float
    max_tokens: int
    stop: Sequence[str]
    beam: bool
    """Find the likeliest distinct replies instead of sampling."""
    ignored: Sequence[int] = ()
    """Tokens whose probability is shared among the others."""
    least_probability: float = 0
    """A reply that falls below this is left unfinished."""

    def run(self, prompt: list[int], fixed: int, matcher: Any, deadline: Deadline) -> list[Branch]:
        opening = _forced(matcher) if matcher else []
        logits = self.runtime.begin(prompt + opening, fixed, deadline)
        live = [Branch(tuple(opening), 0, 1 if self.beam else self.replies, matcher)]
        done: list[Branch] = []
        while True:
            growing = []
            for parent, branch in enumerate(live):
                for child in self._children(branch, logits[parent]):
                    lost = math.exp(child.logprob) < self.least_probability
                    if child.finished or lost or len(child.tokens) >= self.max_tokens:
                        done.append(child)
                    else:
                        growing.append((parent, child))
            if self.beam:
                done = self._merged(done)
                floor = self._floor([*done, *(child for _, child in growing)])
                done = [branch for branch in done if branch.logprob >= floor]
                growing = [each for each in growing if each[1].logprob >= floor][: self.replies]
            if not growing:
                break
            deadline.check()
            runs = [child.tokens[len(live[parent].tokens) :] for parent, child in growing]
            logits = self.runtime.advance([parent for parent, _ in growing], runs)
            live = [child for _, child in growing]
        done.sort(key=lambda branch: -branch.logprob)
        return [branch for branch in done for _ in range(branch.samples)][: self.replies]

    def text(self, branch: Branch) -> str:
        text = self.vocabulary.decode(branch.tokens)
        if not self.stop:
            return text
        stops = "|".join(map(re.escape, self.stop))
        # Inside a grammar, what would be a stop can be part of a quoted value.
        return re.split(f"(?:{stops})+$" if branch.matcher else stops, text)[0]

    def _children(self, branch: Branch, logits: Logits) -> Iterator[Branch]:
        logits[list(self.ignored)] = -np.inf
        logprobs = _normalise(logits)[: self.vocabulary.size]
        tokens = np.arange(len(logprobs))
        if branch.matcher:
            allowed = np.frombuffer(branch.matcher.compute_logit_bias(), np.uint8)
            tokens = np.flatnonzero(allowed[: len(logprobs)])
        scores = logprobs[tokens]
        if self.beam:
            # Wide enough to gather the several ways of ending one reply.
            counts = dict.fromkeys(np.argsort(-scores)[: self.replies + 4], 1)
        elif self.temperature:
            odds = np.exp(_normalise(scores.astype(np.float64) / self.temperature))
            drawn = np.random.default_rng().multinomial(branch.samples, odds / odds.sum())
            counts = {index: int(drawn[index]) for index in np.flatnonzero(drawn)}
        else:
            counts = {scores.argmax(): branch.samples}
        for index, samples in counts.items():
            child = replace(branch, logprob=branch.logprob + float(scores[index]), samples=samples)
            yield self._follow(child, int(tokens[index]))

    def _follow(self, branch: Branch, token: int) -> Branch:
        """Take a token, and with it any that the grammar then leaves no choice about."""
        if token in self.vocabulary.ends:
            return replace(branch, finished=True)
        run, matcher = [token], branch.matcher and branch.matcher.deep_copy()
        if matcher:
            matcher.consume_token(token)
            run += _forced(matcher) if self.runtime.leaps else []
        child = replace(branch, tokens=(*branch.tokens, *run), matcher=matcher)
        stopped = bool(self.stop) and self.text(child) != self.vocabulary.decode(child.tokens)
        if matcher:
            stopped = matcher.is_stopped() or (stopped and matcher.is_accepting())
        return replace(child, finished=stopped)

    def _merged(self, done: Sequence[Branch]) -> list[Branch]:
        """One text can be spelt in tokens in several ways, and their probabilities add up."""
        by_text: dict[str, Branch] = {}
        for branch in done:
            text = self.text(branch)
            earlier = by_text[text].logprob if text in by_text else -math.inf
            by_text[text] = replace(branch, logprob=float(np.logaddexp(earlier, branch.logprob)))
        return list(by_text.values())

    def _floor(self, branches: Sequence[Branch]) -> float:
        """The least log-probability that earns a place in the beam."""
        best, *others = sorted((branch.logprob for branch in branches), reverse=True)
        last_place = [best, *others][self.replies - 1 : self.replies]
        return max([best - _BEAM_RATIO, min(best, _LONG_SHOT), *last_place])


def _forced(matcher: Any) -> list[int]:
    """Move a matcher past the tokens that are the only way on."""
    tokens: list[int] = matcher.compute_ff_tokens()
    matcher.consume_tokens(tokens)
    return tokens


def _normalise(logits: NDArray[Any]) -> NDArray[Any]:
    shifted = logits - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))
