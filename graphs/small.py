"""What `auto` means for a small model: search the programs that the tables allow."""

from tableagent.nodes import Execute, Reason
from tableagent.nodes.conditions import needs_sentence
from tableagent.nodes.small import SearchPrograms, WeighPrograms
from tableagent.strategy import END, START, Edge, Strategy

small = Strategy(
    "small",
    nodes={
        "write": SearchPrograms(),
        "execute": Execute(),
        "vote": WeighPrograms(),
        "reason": Reason(lead=1),
    },
    edges=[
        Edge(START, "write"),
        Edge("write", "execute"),
        Edge("execute", "vote"),
        Edge("vote", "reason", when=needs_sentence),
        Edge("vote", END),
        Edge("reason", END),
    ],
)
