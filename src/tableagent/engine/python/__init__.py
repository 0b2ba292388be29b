"""Binder's Python programs: pandas code, run in a sandbox."""

from tableagent.engine.python.engine import PythonEngine
from tableagent.engine.python.sandbox import Runner, require_sandbox

__all__ = ["PythonEngine", "Runner", "require_sandbox"]
