"""Worked examples for prompts: the pool, and how to choose what to add to it."""

from tableagent.examples.example import Example
from tableagent.examples.pool import Pool
from tableagent.examples.vote_k import vote_k

__all__ = ["Example", "Pool", "vote_k"]
