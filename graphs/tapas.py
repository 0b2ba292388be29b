"""The TAPAS reader alone. It needs no chat model."""

from tableagent.nodes import ReadWithTapas, Vote
from tableagent.strategy import END, START, Edge, Strategy

tapas = Strategy(
    "tapas",
    nodes={"tapas": ReadWithTapas(required=True), "vote": Vote(lead=1)},
    edges=[Edge(START, "tapas"), Edge("tapas", "vote"), Edge("vote", END)],
)
