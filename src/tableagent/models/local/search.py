"""Grows all of a request's replies as one tree, so that what they share is computed once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tableagent.limits import Deadline
from tableagent.models.local.runtime import Logits, Runtime
from tableagent.models.local.vocabulary import Vocabulary

_BEAM_RATIO = math.log(25)
"""A branch this many times less likely than the best is not worth its place in the batch."""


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

    def run(self, prompt: list[int], fixed: int, matcher: Any, deadline: Deadline) -> list[Branch]:
        opening = _forced(matcher) if matcher else []
        logits = self.runtime.begin(prompt + opening, fixed, deadline)
        live = [Branch(tuple(opening), 0, 1 if self.beam else self.replies, matcher)]
        done: list[Branch] = []
        while True:
            moves = [
                (parent, *move)
                for parent, branch in enumerate(live)
                for move in self._moves(branch, logits[parent])
            ]
            if self.beam:
                floor = self._floor(done, [logprob for _, _, logprob, _ in moves])
                moves = [move for move in moves if move[2] >= floor]
                moves = sorted(moves, key=lambda move: -move[2])[: self.replies]
            growing = []
            for parent, token, logprob, samples in moves:
                child = self._follow(replace(live[parent], logprob=logprob, samples=samples), token)
                if child.finished or len(child.tokens) >= self.max_tokens:
                    done.append(child)
                else:
                    growing.append((parent, child))
            if not growing:
                break
            deadline.check()
            runs = [child.tokens[len(live[parent].tokens) :] for parent, child in growing]
            logits = self.runtime.advance([parent for parent, _ in growing], runs)
            live = [child for _, child in growing]
        done = self._merged(done) if self.beam else done
        done.sort(key=lambda branch: -branch.logprob)
        return [branch for branch in done for _ in range(branch.samples)][: self.replies]

    def text(self, branch: Branch) -> str:
        text = self.vocabulary.decode(branch.tokens)
        for stop in self.stop:
            text = text.partition(stop)[0]
        return text

    def _moves(self, branch: Branch, logits: Logits) -> Iterator[tuple[int, float, int]]:
        """Each next token to try, with the log-probability and the samples that it would carry."""
        logprobs = _normalise(logits)[: self.vocabulary.size]
        tokens = np.arange(len(logprobs))
        if branch.matcher is not None:
            allowed = np.frombuffer(branch.matcher.compute_logit_bias(), np.uint8)
            tokens = np.flatnonzero(allowed[: len(logprobs)])
        scores = logprobs[tokens]
        if self.beam:
            best = np.argpartition(-scores, min(self.replies, len(scores)) - 1)[: self.replies]
            counts = dict.fromkeys(best, 1)
        elif self.temperature:
            odds = np.exp(_normalise(scores.astype(np.float64) / self.temperature))
            drawn = np.random.default_rng().multinomial(branch.samples, odds / odds.sum())
            counts = {index: int(drawn[index]) for index in np.flatnonzero(drawn)}
        else:
            counts = {scores.argmax(): branch.samples}
        for index, samples in counts.items():
            yield int(tokens[index]), branch.logprob + float(scores[index]), samples

    def _merged(self, done: Sequence[Branch]) -> list[Branch]:
        """One text can be spelt in tokens in several ways, and their probabilities add up."""
        by_text: dict[str, Branch] = {}
        for branch in done:
            text = self.text(branch)
            earlier = by_text[text].logprob if text in by_text else -math.inf
            by_text[text] = replace(branch, logprob=float(np.logaddexp(earlier, branch.logprob)))
        return list(by_text.values())

    def _floor(self, done: Sequence[Branch], growing: Sequence[float]) -> float:
        """The least log-probability that can still earn a place among the replies."""
        finished = sorted((branch.logprob for branch in done), reverse=True)
        last_place = finished[self.replies - 1 : self.replies]
        return max([max([*finished, *growing]) - _BEAM_RATIO, *last_place])

    def _follow(self, branch: Branch, token: int) -> Branch:
        """Take a token, and with it any that the grammar then leaves no choice about."""
        if token in self.vocabulary.ends:
            return replace(branch, finished=True)
        run, matcher, complete = [token], branch.matcher, False
        if matcher is not None:
            matcher = matcher.deep_copy()
            matcher.consume_token(token)
            run += _forced(matcher) if self.runtime.leaps else []
            complete = matcher.is_stopped()
        tokens = (*branch.tokens, *run)
        text = self.vocabulary.decode(tokens) if self.stop else ""
        finished = complete or any(stop in text for stop in self.stop)
        return replace(branch, tokens=tokens, matcher=matcher, finished=finished)


def _forced(matcher: Any) -> list[int]:
    """Move a matcher past the tokens that are the only way on."""
    tokens: list[int] = matcher.compute_ff_tokens()
    matcher.consume_tokens(tokens)
    return tokens


def _normalise(logits: NDArray[Any]) -> NDArray[Any]:
    shifted = logits - logits.max()
    return np.asarray(shifted - np.log(np.exp(shifted).sum()))
