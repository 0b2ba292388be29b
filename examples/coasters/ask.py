"""One question that needs a table (prices), passages (makers) and pictures (colours).

The shop is invented. Run it as `python examples/coasters/ask.py [MODEL]`.
"""

import sys
from pathlib import Path

from tableagent import TableAgent

HERE = Path(__file__).parent
QUESTION = "Which is the cheapest red coaster from a maker based in Portugal?"
PROGRAM = """
SELECT name FROM coasters
WHERE llm_map('In which country is this maker based?', maker) = 'Portugal'
  AND llm_map('What colour is the shape in the picture?', photo) = 'red'
ORDER BY price LIMIT 1
"""

model = sys.argv[1] if sys.argv[1:] else None
agent = TableAgent(
    HERE / "coasters.csv", model=model, passages=HERE / "makers", images=HERE / "photos"
)
# The embedded model can judge passages and captions, but needs the program written for it.
answer = agent.ask(QUESTION) if model else agent.run(PROGRAM)
print(answer.text)
for judgement in answer.trace.judgements:
    print(f"  {judgement.question} {judgement.item}: {judgement.value}, from {judgement.cites}")
