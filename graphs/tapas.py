"""The TAPAS reader alone. It needs no chat model."""

from tableagent.nodes import ReadWithTapas
from tableagent.strategy import END, START, Edge, Strategy

tapas = Strategy(
    "tapas",
    nodes={"tapas": ReadWithTapas(required=True)},
    edges=[Edge(START, "tapas"), Edge("tapas", END)],
)
