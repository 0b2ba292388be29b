"""Binder: sample programs, execute them, and vote, until one answer is far enough ahead."""

from tableagent.nodes import Vote, WritePrograms
from tableagent.nodes.conditions import too_close
from tableagent.strategy import Edge

from .sql import sql

binder = (
    sql.named("binder")
    .replace(write=WritePrograms(), vote=Vote())
    .connect(Edge("vote", "write", when=too_close))
)
