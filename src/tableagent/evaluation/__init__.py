"""Scoring strategies on public data sets and on users' own questions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tableagent.evaluation.cases import Case, sample
from tableagent.evaluation.datasets import load
from tableagent.evaluation.robustness import add_noise, grow

if TYPE_CHECKING:
    from tableagent.evaluation.runner import evaluate

__all__ = ["Case", "add_noise", "evaluate", "grow", "load", "sample"]


def __getattr__(name: str) -> Any:
    # Reading a data set shouldn't have to wait for LangGraph to be imported.
    if name == "evaluate":
        return import_module("tableagent.evaluation.runner").evaluate
    raise AttributeError(name)
