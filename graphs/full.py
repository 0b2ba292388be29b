"""The whole chain: Dater prepares, Binder answers, and TAPAS steps in when no program runs."""

from tableagent import nodes
from tableagent.nodes import conditions as when
from tableagent.strategy import END, START, Edge, Strategy

full = Strategy(
    "full",
    nodes={
        "select_evidence": nodes.SelectEvidence(),
        "cloze": nodes.WriteSubQuestions(),
        "parse": nodes.ParseBlanks(),
        "fill": nodes.FillBlanks(),
        "write": nodes.WritePrograms(),
        "execute": nodes.Execute(),
        "vote": nodes.Vote(),
        "tapas": nodes.ReadWithTapas(),
        "reason": nodes.Reason(),
    },
    edges=[
        Edge(START, ("select_evidence", "cloze")),
        Edge("cloze", "parse"),
        Edge("parse", "fill"),
        Edge(("select_evidence", "fill"), "write"),
        Edge("write", "execute"),
        Edge("execute", "vote", when.something_ran),
        Edge("execute", "vote", when.cut_short),
        Edge("execute", "write", when.attempts_remain),
        Edge("execute", "tapas"),
        Edge("vote", END, when.unanswerable),
        Edge("vote", "write", when.too_close),
        Edge("vote", "reason"),
        Edge("tapas", "reason"),
        Edge("reason", END),
    ],
)
