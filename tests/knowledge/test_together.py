import runpy
import sys
from pathlib import Path

import pytest
from fakes import role
from judging import itemwise

from tableagent import TableAgent
from tableagent.testing import ScriptedModel

COASTERS = Path(__file__).parents[2] / "examples" / "coasters"
PROGRAM = """```sql
SELECT name FROM w WHERE llm_map('Based in Portugal?', maker) AND llm_map('Red?', photo)
ORDER BY price LIMIT 1
```"""


def test_the_example_joins_a_table_a_passage_and_a_picture(serve_model, monkeypatch, capsys):
    judge = itemwise(lambda item: "yes" if item in ("Oliva Cork", "101.png", "103.png") else "no")
    server = serve_model(lambda prompt: PROGRAM if role(prompt) == "write" else judge(prompt))
    monkeypatch.setattr(sys, "argv", ["ask.py", "openai:fake"])
    runpy.run_path(str(COASTERS / "ask.py"))
    printed = capsys.readouterr().out
    assert printed.startswith("Dawn\n")
    assert "Oliva Cork: True, from ['oliva-cork.md']" in printed
    assert "101.png: True, from ['101.png']" in printed
    assert any("Évora, Portugal" in prompt for prompt in server.prompts)
    assert "data:image/jpeg" in str(server.requests)


@pytest.mark.parametrize("table", [COASTERS / "coasters.csv", None])
def test_a_question_about_the_passages_alone_is_answered_and_cited(table):
    def respond(prompt):
        if role(prompt) == "write":
            assert "llm_ask('question') alone" in prompt
            return "SELECT llm_ask('Within how many days is a faulty coaster replaced?')"
        return "90" if "within 90 days" in prompt else "unknown"

    agent = TableAgent(table, model=ScriptedModel(respond), passages=COASTERS / "makers")
    answer = agent.ask("How long do I have to get a faulty coaster replaced?")
    assert (answer.status, answer.values) == ("answered", ["90"])
    assert "fjell-wool.md" in answer.trace.judgements[0].cites
