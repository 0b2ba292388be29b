"""What the size of an llm_map batch does to a real model's accuracy and time.

The items and their answers are model-written everyday facts, shuffled with a fixed seed.
"""

import argparse
import random
import time

import pandas as pd

from tableagent import Limits, TableAgent
from tableagent.models.gateway import Gateway
from tableagent.models.judge import items

# For each question, the cast that types its answer, and the cells for each right answer.
TASKS = {
    ("Is this country in Europe?", "BOOLEAN"): {
        "true": "Portugal;Sweden;Hungary;Ireland;Greece;Belgium;Croatia;Finland;Austria;Latvia",
        "false": "Peru;Kenya;Vietnam;Canada;Morocco;Nepal;Chile;Japan;Ghana;Australia",
    },
    ("Is this animal a mammal?", "BOOLEAN"): {
        "true": "otter;camel;dolphin;bat;rabbit;goat;tiger;squirrel;horse;whale",
        "false": "salmon;eagle;frog;cobra;wasp;penguin;shark;turtle;crab;owl",
    },
    ("Is this customer unhappy?", "BOOLEAN"): {
        "true": "Broke after two days;Still waiting for my refund;The driver was rude;"
        "Half the parts were missing;Never ordering again;It smells of smoke;Far too small;"
        "Nobody answers the phone;Charged twice;The colour faded at once",
        "false": "Arrived early, thanks;Fits perfectly;My son loves it;Great value;"
        "Easy to put together;Just as described;Will buy again;Lovely fabric;"
        "Support was very helpful;Works like a charm",
    },
    ("Which country is this city in?", "VARCHAR"): {
        "France": "Lyon;Marseille;Bordeaux;Nantes",
        "Japan": "Osaka;Kyoto;Sapporo;Nagoya",
        "Brazil": "Recife;Curitiba;Manaus;Fortaleza",
        "India": "Jaipur;Chennai;Pune;Kolkata",
        "Germany": "Leipzig;Bremen;Stuttgart;Dresden",
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="The default is the embedded model.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 5, 20])
    parser.add_argument("--prompts", help="A folder of prompts to try in place of ours.")
    options = parser.parse_args()
    model = Gateway(options.model, Limits()).model
    print("| items a request | right | wrong | unjudged | right by question | seconds |")
    print("|---|---|---|---|---|---|")
    for size in options.sizes:
        items.SMALL_BATCH_ITEMS = items.BATCH_ITEMS = size
        started, right, unjudged, total = time.perf_counter(), [], 0, 0
        for (question, cast), answers in TASKS.items():
            truth = [(cell, each) for each, cells in answers.items() for cell in cells.split(";")]
            random.Random(0).shuffle(truth)
            table = pd.DataFrame({"name": [cell for cell, _ in truth]})
            agent = TableAgent(table, model=model, prompts=options.prompts)
            answer = agent.run(f"SELECT CAST(llm_map('{question}', name) AS {cast}) FROM w")
            said = {each.item: str(each.value).lower() for each in answer.trace.judgements}
            right.append(sum(said[cell] == each.lower() for cell, each in truth))
            unjudged += list(said.values()).count("none")
            total += len(truth)
        print(
            f"| {size} | {sum(right)} | {total - sum(right) - unjudged} | {unjudged} "
            f"| {right} | {time.perf_counter() - started:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
