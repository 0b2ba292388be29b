"""Binder with pandas programs in place of SQL, for what SQL says badly."""

from tableagent.nodes.python import ExecutePython, WritePython

from .binder import binder

binder_python = binder.named("binder_python").replace(write=WritePython(), execute=ExecutePython())
