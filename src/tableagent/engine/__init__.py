"""Binder programs: parse, repair, guard, bind model calls, run."""

from tableagent.engine.engine import Engine
from tableagent.engine.results import plain

__all__ = ["Engine", "plain"]
