"""What `auto` means for a small model: search the programs that the tables allow."""

from tableagent.nodes import Execute, Reason
from tableagent.nodes.conditions import in_doubt, needs_sentence
from tableagent.nodes.small import ReadCells, SearchPrograms, WeighPrograms
from tableagent.strategy import END, START, Edge, Strategy

small = Strategy(
    "small",
    nodes={
        "write": SearchPrograms(),
        "execute": Execute(),
        "vote": WeighPrograms(),
        "read": ReadCells(),
        "reason": Reason(lead=1),
    },
    edges=[
        Edge(START, "write"),
        Edge("write", "execute"),
        Edge("execute", "vote"),
        Edge("vote", "reason", when=needs_sentence),
        Edge("vote", "read", when=in_doubt),
        Edge("vote", END),
        Edge("read", "vote"),
        Edge("reason", END),
    ],
)
