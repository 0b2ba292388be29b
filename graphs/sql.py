"""One program, written again with the error if it fails."""

from tableagent.nodes import Execute, Vote, WritePrograms
from tableagent.nodes.conditions import attempts_remain, something_ran
from tableagent.strategy import END, START, Edge, Strategy

sql = Strategy(
    "sql",
    nodes={"write": WritePrograms(samples=1, first=1), "execute": Execute(), "vote": Vote(lead=1)},
    edges=[
        Edge(START, "write"),
        Edge("write", "execute"),
        Edge("execute", "vote", when=something_ran),
        Edge("execute", "write", when=attempts_remain),
        Edge("execute", "vote"),
        Edge("vote", END),
    ],
)
