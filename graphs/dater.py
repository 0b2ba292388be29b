"""Dater: pick the evidence, work out sub-questions with SQL, and reason over both."""

from tableagent.nodes import FillBlanks, ParseBlanks, Reason, SelectEvidence, WriteSubQuestions
from tableagent.strategy import END, START, Edge, Strategy

dater = Strategy(
    "dater",
    nodes={
        "select_evidence": SelectEvidence(),
        "cloze": WriteSubQuestions(),
        "parse": ParseBlanks(),
        "fill": FillBlanks(),
        "reason": Reason(weight=3, lead=1),
    },
    edges=[
        Edge(START, ("select_evidence", "cloze")),
        Edge("cloze", "parse"),
        Edge("parse", "fill"),
        Edge(("select_evidence", "fill"), "reason"),
        Edge("reason", END),
    ],
)
