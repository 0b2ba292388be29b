"""Binder programs: parse, repair, guard, bind model calls, run."""

from tableagent.engine.engine import Engine
from tableagent.engine.results import build_result, plain

__all__ = ["Engine", "build_result", "plain"]
