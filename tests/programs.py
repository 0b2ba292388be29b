"""Runs programs on the engine, with a function in place of the model."""

from tableagent.engine import Engine
from tableagent.limits import Deadline
from tableagent.records import Judgement

SHOPS = """\
Shop,City,Sale,Top speed (km/h),Opened,Lap,Pos,Score,From,2019,Men's winner
Aster,São Paulo,7,"1,200",3 March 2024,1:02:10,1st,2–1,north,5,John O'Flynn
Birch,Oslo,2,300,2024-01-15,59:30,DNF,10–2,south,6,Ricky Stone Jr.
Cedar,oslo,11,45,9 Feb 2023,9:45,2nd,3–3,north,7,Ann Lee[1]
Dune,Lima,,46,1 May 2020,10:00,3rd,0–1,east,8,Bo Li
Elm,Lima,9,,,,4th,1–0,east,9,Bo Li
Fir,Lima,1,,,,5th,1–0,west,1,Cy Young
"""


class Calls:
    """Answers with `answer(question, item)`, and keeps the calls of each round."""

    max_rows = 5000

    def __init__(self, answer):
        self.answer = answer
        self.rounds = []
        self.asks = []

    @property
    def items(self):
        return [" | ".join(row) for calls in self.rounds for call in calls for row in call.rows]

    def map(self, calls):
        self.rounds.append(calls)
        return [[self._judge("map", call, " | ".join(row)) for row in call.rows] for call in calls]

    def ask(self, call):
        self.asks.append(call)
        return self._judge("ask", call, "; ".join(" | ".join(row) for row in call.rows))

    def _judge(self, verb, call, item):
        value = self.answer(call.question, item)
        return Judgement(call=verb, question=call.question, kind=call.kind, item=item, value=value)


class Runner:
    def __init__(self, catalog, limits):
        self.engine = Engine(catalog, limits)

    def __call__(self, program, calls=None, deadline=None):
        return self.engine.run(program, calls, deadline or Deadline())

    def values(self, program, calls=None):
        return self(program, calls).result.values

    def rows(self, program, calls=None):
        return self(program, calls).result.rows
