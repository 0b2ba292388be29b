"""`tableagent serve` with its defaults, under many conversations at once.

The model is a scripted loopback server, so this measures waiting, crossing and memory, not
accuracy. Each conversation is about its own order, and its second turn doesn't name it again.
"""

import argparse
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import FakeOpenAI, by_role

AT_ONCE = 100
ORDERS = {1000 + n: {"amount": 5000 + 7 * n, "weight": 20_000 + 3 * n} for n in range(AT_ONCE)}
FOLLOW_UP = "And its weight?"


def asked_for(prompt):
    """A prompt that names two orders has been crossed with another, and gets no answer."""
    [order] = set(re.findall(r"amount of order (\d+)\?", prompt))
    return int(order), "weight" if FOLLOW_UP in prompt else "amount"


def write(prompt):
    return "SELECT {1} FROM orders WHERE id = {0}".format(*asked_for(prompt))


def read(prompt):
    order, column = asked_for(prompt)
    return f"Answer: [{ORDERS[order][column]}]"


@contextmanager
def serving(model):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "orders.csv")
        rows = (f"{order},{each['amount']},{each['weight']}\n" for order, each in ORDERS.items())
        table.write_text("id,amount,weight\n" + "".join(rows))
        settings = {"OPENAI_BASE_URL": model.url, "TABLEAGENT_MODEL": "openai:fake"}
        settings |= {"OPENAI_API_KEY": "none", "TABLEAGENT_TOKEN": ""}
        command = [sys.executable, "-m", "tableagent", "serve", table, "--port", "0"]
        with subprocess.Popen(
            command, env=os.environ | settings, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                address = re.search(r"http://(.*)/", server.stderr.readline())[1]
                threading.Thread(target=sys.stderr.writelines, args=[server.stderr]).start()
                yield address, psutil.Process(server.pid)
            finally:
                server.terminate()
                server.wait()


def converse(address, order):
    """Two turns as (seconds, outcome). Odd orders use the streamed API, even ones OpenAI's."""
    headers = {"Content-Type": "application/json", "X-Visitor-Key": secrets.token_hex(16)}
    messages, turns = [], []
    questions = {"amount": f"What is the amount of order {order}?", "weight": FOLLOW_UP}
    with closing(HTTPConnection(address, timeout=120)) as connection:

        def post(path, **body):
            connection.request("POST", path, json.dumps(body), headers)
            return json.loads(connection.getresponse().read().rpartition(b"\ndata: ")[2])

        for column, question in questions.items():
            messages.append({"role": "user", "content": question})
            began = time.perf_counter()
            try:
                if order % 2:
                    text = post("/api/ask", question=question, conversation="c", stream=True)[
                        "text"
                    ]
                else:
                    reply = post("/v1/chat/completions", model="tableagent", messages=messages)
                    text = reply["choices"][0]["message"]["content"]
                messages.append({"role": "assistant", "content": text})
                outcome = "right" if text == str(ORDERS[order][column]) else "crossed"
            except (OSError, KeyError, ValueError):
                outcome = "error"
            turns.append((time.perf_counter() - began, outcome))
    return turns


def crowd(address):
    together = threading.Barrier(AT_ONCE)

    def visitor(order):
        together.wait()
        return converse(address, order)

    with ThreadPoolExecutor(AT_ONCE) as pool:
        return [turn for turns in pool.map(visitor, ORDERS) for turn in turns]


def faults(turns):
    outcomes = [outcome for _, outcome in turns]
    return f"{outcomes.count('error')} errors, {outcomes.count('crossed')} wrong or crossed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of 100 conversations, timed")
    parser.add_argument("--questions", type=int, default=2000, help="for the memory figures")
    arguments = parser.parse_args()
    with FakeOpenAI(by_role(write=write, read=read)) as model, serving(model) as (address, server):
        converse(address, 1000)  # The first question imports the model's client.
        model.delay = 1
        lone = statistics.median(s for order in (1000, 1001) for s, _ in converse(address, order))
        print(f"a lone request: {lone:.2f} s")
        for _ in range(arguments.rounds):
            used = sum(server.cpu_times()[:2])
            turns = crowd(address)
            used = (sum(server.cpu_times()[:2]) - used) / len(turns)
            cuts = statistics.quantiles([seconds for seconds, _ in turns], n=20)
            print(
                f"{AT_ONCE} conversations: median {cuts[9]:.2f} s, 95th percentile "
                f"{cuts[18]:.2f} s ({cuts[18] / lone:.2f}x), {faults(turns)}, "
                f"{used * 1000:.0f} ms of server CPU a question"
            )

        turns = []
        while True:
            print(f"after {len(turns):5} more: {server.memory_info().rss / 1e6:.0f} MB resident")
            if len(turns) >= arguments.questions:
                break
            model.requests.clear()
            turns += crowd(address)
        print(f"{faults(turns)}; {server.num_threads()} threads at the end")


if __name__ == "__main__":
    main()
