"""What an easy question costs beside LangChain's SQL agent, and the time of each interface.

    python benchmarks/overhead.py               # both parts
    python benchmarks/overhead.py peers
    python benchmarks/overhead.py interfaces --rows 1000000

The model is a script on loopback, in another process, that replies at once. It takes the peer by
its shortest path (list the tables, read the schema, query, answer) and skips its query checker.
No question is asked twice, and every answer is checked. The peer needs langchain-community.
"""

import argparse
import csv
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from functools import partial
from itertools import count, pairwise
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import FakeOpenAI, Fault, agreeing, prompt_of

HEADER = ["order_no", "customer", "region", "product", "ordered", "units", "price"]
REGIONS, PRODUCTS = ["North", "South", "East", "West"], ["Kettle", "Toaster", "Blender"]
COMMAND = [str(Path(sys.executable).with_name("tableagent"))]
NUMBERS = count(1)
# A lookup, a sum, a count and a ranking, whose answers don't depend on the table's length.
SHAPES = [
    ("the size of order 1003", "SELECT units + {} FROM orders WHERE order_no = 1003", 4),
    (
        "the North's units before order 1020",
        "SELECT SUM(units) + {} FROM orders WHERE region = 'North' AND order_no < 1020",
        27,
    ),
    (
        "the number of kettle orders before 1020",
        "SELECT COUNT(*) + {} FROM orders WHERE product = 'Kettle' AND order_no < 1020",
        7,
    ),
    (
        "the size of the dearest order before 1020",
        "SELECT units + {} FROM orders WHERE order_no < 1020 ORDER BY price DESC LIMIT 1",
        8,
    ),
]


def write_orders(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(HEADER)
        for n in range(rows):
            day, price = f"2024-{n % 12 + 1:02}-{n % 28 + 1:02}", f"{20 + n * 7 % 50}.50"
            who = f"Customer {n * 37 % 5003}"
            writer.writerow([1000 + n, who, REGIONS[n % 4], PRODUCTS[n % 3], day, n % 9 + 1, price])
    return path


def question(number):
    return f"What is {SHAPES[number % len(SHAPES)][0]}, with {number} more?"


def program(number):
    return SHAPES[number % len(SHAPES)][1].format(number)


def answer(number):
    return str(SHAPES[number % len(SHAPES)][2] + number)


def respond(prompt):
    number = int(re.findall(r"with (\d+) more", prompt)[-1])
    if not prompt.startswith("You are an agent designed"):
        return agreeing(program(number), answer(number))(prompt)
    if found := re.search(r"\[\((\d+),\)\]", prompt):
        return f"Final Answer: {found[1]}"
    if "CREATE TABLE" in prompt:
        tool, arguments = "sql_db_query", {"query": program(number)}
    elif "orders" in prompt.rpartition(" more?")[2]:
        tool, arguments = "sql_db_schema", {"table_names": "orders"}
    else:
        tool, arguments = "sql_db_list_tables", {"tool_input": ""}
    if "Action Input" in prompt:
        return f"Action: {tool}\nAction Input: {next(iter(arguments.values()))}"
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"id": tool, "type": "function", "function": function}]
    choice = {"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
    return Fault(raw=json.dumps({"choices": [choice]}).encode())


def serve_model(pipe):
    """Each message sets the delay, and is answered with what was heard since the last."""
    replied = []

    def timed(prompt):
        replied.append(time.monotonic())
        return respond(prompt)

    with FakeOpenAI(timed) as server:
        pipe.send(server.url)
        while True:
            delay = pipe.recv()
            trips = 1 + sum(b - a >= server.delay for a, b in pairwise(sorted(replied)))
            pipe.send((len(replied), trips, sum(map(characters, server.requests))))
            server.delay, replied[:], server.requests[:] = delay, [], []


def characters(request):
    """The messages, and the tools' definitions and calls, which a provider bills too."""
    tools = [request.get("tools"), *(each.get("tool_calls") for each in request["messages"])]
    return len(prompt_of(request)) + sum(len(json.dumps(each)) for each in tools if each)


def ours(table):
    from tableagent import TableAgent

    agent = TableAgent(table, model="openai:fake")
    return lambda text: agent.ask(text).text


def peer(kind, table):
    warnings.simplefilter("ignore")
    import pandas
    import sqlalchemy
    from langchain_community.agent_toolkits import SQLDatabaseToolkit, create_sql_agent
    from langchain_community.agent_toolkits.sql.prompt import SQL_PREFIX
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    engine = sqlalchemy.create_engine(f"sqlite:///{Path(table).with_suffix('.db')}")
    pandas.read_csv(table).to_sql("orders", engine, index=False, if_exists="replace")
    model, database = ChatOpenAI(model="fake", disable_streaming=True), SQLDatabase(engine)
    if kind != "create_agent":
        executor = create_sql_agent(model, db=database, agent_type=kind)
        return lambda text: executor.invoke({"input": text})["output"]
    from langchain.agents import create_agent

    tools = SQLDatabaseToolkit(db=database, llm=model).get_tools()
    agent = create_agent(model, tools, system_prompt=SQL_PREFIX.format(dialect="sqlite", top_k=10))
    return lambda text: agent.invoke({"messages": [text]})["messages"][-1].text


CONTENDERS = {
    "tableagent, auto": ours,
    "LangChain, ReAct": partial(peer, "zero-shot-react-description"),
    "LangChain, tool calling": partial(peer, "tool-calling"),
    "LangChain, create_agent": partial(peer, "create_agent"),
}


def timed(ask, number=None, pose=question):
    """Wall and CPU seconds for a new question, which must be answered rightly."""
    number = number or next(NUMBERS)
    wall, cpu = time.perf_counter(), time.process_time()
    said = ask(pose(number))
    spent = time.perf_counter() - wall, time.process_time() - cpu
    if not re.search(rf"\b{answer(number)}\b", said.replace(",", "")):
        raise SystemExit(f"Expected {answer(number)}, and got: {said}")
    return spent


def compare(model, table, repeats):
    askers = {name: build(table) for name, build in CONTENDERS.items()}
    figures = {}
    for name, ask in askers.items():
        timed(ask)
        for delay in (0.3, 0):  # A slow model shows which requests wait for one another.
            model.send(delay)
            figures[name] = list(model.recv())
            timed(ask)
    numbers = [next(NUMBERS) for _ in range(repeats)]
    rounds = [{name: timed(ask, number) for name, ask in askers.items()} for number in numbers]
    for name in askers:
        clocks = zip(*(each[name] for each in rounds), strict=True)
        figures[name] += [1000 * statistics.median(clock) for clock in clocks]
    own, *peers = figures.values()
    best = [min(column) for column in zip(*peers, strict=True)]
    figures["ours over the best"] = [a / b for a, b in zip(own, best, strict=True)]
    print(f"An easy question on 20 rows; medians of {repeats}, taken in turn")
    row("", "requests", "round trips", "characters", "wall ms", "CPU ms")
    for name, values in figures.items():
        row(name, *(f"{each:,.2f}" if isinstance(each, float) else f"{each:,}" for each in values))


def shell(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, input="")
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


def clock(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def python(name, table):
    words = [sys.executable, "-u", __file__, "--converse", name, table]
    with spawned(words) as process:
        yield lambda text: (print(text, file=process.stdin, flush=True), process.stdout.readline())[
            1
        ]


@contextmanager
def chat(table):
    def ask(text):
        print(text, file=process.stdin, flush=True)
        return next(line for line in process.stdout if line[0].isdigit())

    with spawned([*COMMAND, "chat", table]) as process:
        yield ask


@contextmanager
def http(route, table):
    import httpx

    def ask(text):
        messages = {"model": "tableagent", "messages": [{"role": "user", "content": text}]}
        body = client.post(route, json={"question": text} if "ask" in route else messages).json()
        return body.get("text") or body["choices"][0]["message"]["content"]

    with spawned([*COMMAND, "serve", table, "--port=0"], stderr=subprocess.STDOUT) as process:
        url = re.search(r"http://\S+/", process.stdout.readline())[0]
        with httpx.Client(base_url=url, timeout=300) as client:
            yield ask


@contextmanager
def mcp(table):
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=COMMAND[0], args=["mcp", str(table)], env={**os.environ})
    with start_blocking_portal() as loop, loop.wrap_async_context_manager(Client(server)) as client:
        yield lambda text: loop.call(client.call_tool, "ask", {"question": text}).content[0].text


@contextmanager
def spawned(words, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, words)), **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def interfaces(tables):
    import httpx  # noqa: F401 (the clients' own imports are not to be timed)
    import mcp as _  # noqa: F401

    print("Seconds from a new process to its first answer (cold), and ms for each later one (warm)")
    row("", *(f"{kind} {rows:,}" for rows in tables for kind in ("cold", "warm")))
    sessions = {
        "Python": partial(python, "tableagent, auto"),
        "Python: LangChain, ReAct": partial(python, "LangChain, ReAct"),
        "HTTP /api/ask": partial(http, "/api/ask"),
        "HTTP /v1/chat/completions": partial(http, "/v1/chat/completions"),
        "tableagent mcp": mcp,
        "tableagent chat": chat,
    }
    for name, session in sessions.items():
        cells = []
        for table in tables.values():
            began = time.perf_counter()
            with session(table) as ask:
                timed(ask)
                cells.append(f"{time.perf_counter() - began:.2f}")
                cells.append(f"{1000 * statistics.median(timed(ask)[0] for _ in range(12)):.1f}")
        row(name, *cells)
    commands = {
        "ask": lambda table: timed(partial(shell, *COMMAND, "ask", table)),
        "run": lambda table: timed(partial(shell, *COMMAND, "run", table), pose=program),
        "inspect": partial(shell, *COMMAND, "inspect"),
    }
    for name, command in commands.items():
        spent = [f"{clock(partial(command, table)):.2f}" for table in tables.values()]
        row(f"tableagent {name}", *(cell for each in spent for cell in (each, "")))
    for words in (["graph", "full"], ["--help"]):
        row(f"tableagent {words[0]}", f"{clock(partial(shell, *COMMAND, *words)):.2f}")


def row(name, *cells):
    print(f"{name:<28}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=["peers", "interfaces"])
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large table")
    parser.add_argument("--converse", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.converse:
        ask = CONTENDERS[options.converse[0]](options.converse[1])
        for line in sys.stdin:
            print(ask(line))
        return
    model, far_end = multiprocessing.Pipe()
    multiprocessing.Process(target=serve_model, args=[far_end], daemon=True).start()
    os.environ.pop("OPENAI_API_BASE", None)  # For the peer, it outranks the address below.
    os.environ.update(
        OPENAI_BASE_URL=model.recv(),
        OPENAI_API_KEY="none",
        TABLEAGENT_MODEL="openai:fake",
        LANGSMITH_TRACING="false",
    )
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        table = write_orders(Path(small, "orders.csv"), 20)
        if options.part != "interfaces":
            compare(model, table, options.repeats)
        if options.part != "peers":
            big = write_orders(Path(large, "orders.csv"), options.rows)
            interfaces({20: table, options.rows: big})


if __name__ == "__main__":
    main()
