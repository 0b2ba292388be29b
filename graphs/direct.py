"""The model reads the table and answers. The baseline that the others must beat."""

from tableagent.nodes import ReadTable, Vote
from tableagent.strategy import END, START, Edge, Strategy

direct = Strategy(
    "direct",
    nodes={"read": ReadTable(), "vote": Vote(lead=1)},
    edges=[Edge(START, "read"), Edge("read", "vote"), Edge("vote", END)],
)
