"""Many questions against a loopback model that fails in every way, a third of the time.

Usage: python benchmarks/faults.py [QUESTIONS]

Exits 1 if one hangs, crashes or is wrongly `answered`, or if threads are left behind.
"""

import os
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas

from tableagent import Limits, TableAgent, TableAgentError

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import FakeOpenAI, Fault, agreeing, role

LIMITS = Limits(seconds=10, request_seconds=3, concurrency=64)
GRACE_SECONDS = 2
CRATES = pandas.DataFrame({"crate": [f"C{n}" for n in range(30)], "kg": range(30)})
FAULTS = [
    Fault(429, "slow down"),
    Fault(500, "oops"),
    Fault(hang=5),
    Fault(text="SELECT COUNT(*) FROM w"),  # Cut off just where it would still run.
    Fault(text="SELECT COUNT(*) FROM w", ending="abort"),
    Fault(text="Answer: 1"),
    Fault(text="1: no"),
    Fault(raw=b"<html>Bad gateway"),
    Fault(raw=b'{"choices": [{"mess'),
    Fault(raw=b'{"choices": [{"message": null}]}'),
    Fault(raw=b'{"error": {"message": "overloaded"}}'),
    Fault(raw=b"{}"),
    ConnectionError,  # Raised in the server, which then drops the connection.
    "",
    "lorem ipsum",
    "```sql\nSELECT FROM WHERE\n```",
]
chance = random.Random(0)


def respond(prompt):
    if chance.random() < 1 / 3:
        if (fault := chance.choice(FAULTS)) is ConnectionError:
            raise fault
        return fault
    if role(prompt) == "call":
        items = re.findall(r"^(\d+): C(\d+)$", prompt, re.MULTILINE)
        return "\n".join(f"{number}: {'no' if int(kg) % 2 else 'yes'}" for number, kg in items)
    if not (asked := re.search(r"Question: #(\d+) .* under (\d+)", prompt)):
        return ""
    number, limit = map(int, asked.groups())
    even = f"llm_map('Is its number even? ({number})', crate)" if number % 4 == 0 else "kg % 2 = 0"
    return agreeing(f"SELECT COUNT(*) FROM w WHERE kg < {limit} AND {even}", (limit + 1) // 2)(
        prompt
    )


def outcome(agent, number):
    limit, began = 1 + number % 29, time.monotonic()
    try:
        answer = agent.ask(f"#{number} How many even crates weigh under {limit} kg?")
        right = answer.values == [str((limit + 1) // 2)]
        ending = f"{answer.status}, {'right' if right else 'wrong or none'}"
    except TableAgentError as error:
        ending = f"{type(error).__name__}: {error}"[:120]
    except Exception as error:
        ending = f"CRASH {error!r}"
    late = time.monotonic() - began > LIMITS.seconds + GRACE_SECONDS
    return "LATE" if late else ending


def main(questions):
    with FakeOpenAI(respond) as server, tempfile.TemporaryDirectory() as no_reader:
        os.environ["OPENAI_BASE_URL"] = server.url
        agent = TableAgent(CRATES, model="openai:fake", limits=LIMITS, reader=no_reader)
        outcome(agent, 1)
        with ThreadPoolExecutor(24) as pool:
            endings = Counter(pool.map(lambda number: outcome(agent, number), range(questions)))
        time.sleep(LIMITS.request_seconds + 1)
        left = [t for t in threading.enumerate() if t.name.startswith(("tableagent", "ThreadPool"))]
    for ending, count in endings.most_common():
        print(f"{count:5} {ending}")
    print(f"{len(server.requests)} requests, {len(left)} threads left")
    bad = ("LATE", "CRASH", "answered, wrong")
    return int(bool(left) or any(ending.startswith(bad) for ending in endings))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000))
