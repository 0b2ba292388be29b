"""What a question costs over a large table in PostgreSQL and in Spark, beside its bare query.

It starts both on this machine. The model is scripted, so a question's time is all our own work
and the engine's. Each question and its hand-written query take turns, and medians are compared.
"""

import argparse
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import duckdb
import psutil
import psycopg

from tableagent import TableAgent
from tableagent.limits import Limits
from tableagent.testing import ScriptedModel

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import role
from services import execute, running_postgres, running_spark

COLUMNS = """id, 'region ' || (id * 7 % 12) AS region, 'town ' || (id * 31 % 200) AS town,
    id * 13 % 9973 AS customer, CAST(id * 7919 % 1000003 AS DOUBLE PRECISION) / 100 AS amount,
    DATE '2022-01-01' + CAST(id % 1000 AS INT) AS day"""
QUESTIONS = {
    "What is the total amount of each region?": (
        "SELECT region, sum(amount) FROM sales GROUP BY region ORDER BY region"
    ),
    "What is the average amount in town 17 since 2023?": (
        "SELECT avg(amount) FROM sales WHERE town = 'town 17' AND day >= DATE '2023-01-01'"
    ),
    "Which three customers spent most?": (
        "SELECT customer FROM sales GROUP BY customer ORDER BY sum(amount) DESC LIMIT 3"
    ),
}
SEMANTIC = "SELECT count(*) FROM sales WHERE llm_map('Is it on the coast?', town)"


def respond(prompt):
    if role(prompt) == "call":
        towns = re.findall(r"^(\d+): town (\d+)$", prompt, re.MULTILINE)
        return "\n".join(f"{n}: {'no' if int(town) % 4 else 'yes'}" for n, town in towns)
    return next(f"```sql\n{sql}\n```" for question, sql in QUESTIONS.items() if question in prompt)


def timed(work, *arguments):
    started = time.perf_counter()
    outcome = work(*arguments)
    return time.perf_counter() - started, outcome


def megabytes():
    return psutil.Process().memory_info().rss / 2**20


def filter_semantically(agent, rows):
    answer = agent.run(SEMANTIC)
    assert answer.rows == [[rows // 4]], answer.rows
    return answer.usage.requests


def measure(engine, source, by_hand, rows, turns):
    with TableAgent(
        source, model=ScriptedModel(respond), limits=Limits(query_seconds=300)
    ) as agent:
        first = sum(timed(agent.ask, question)[0] for question in QUESTIONS)
        print(f"\n{engine}, {rows:,} rows; the three questions took {first:.1f} s with profiling")
        for question, sql in QUESTIONS.items():
            pairs = [(timed(by_hand, sql), timed(agent.ask, question)) for _ in range(turns)]
            (_, expected), (_, answer) = pairs[-1]
            assert answer.status == "answered", answer.notes
            assert [f"{row[-1]:.9g}" for row in answer.rows] == [f"{r[-1]:.9g}" for r in expected]
            bare, ours = (median(pair[side][0] for pair in pairs) for side in (0, 1))
            print(f"  {question:52} {bare:6.2f} s by hand {ours:6.2f} s asked {ours / bare:5.2f}x")
        requests = filter_semantically(agent, rows)
        print(f"  semantic filter: {requests} requests; our process holds {megabytes():.0f} MB")


@contextmanager
def postgres(_):
    with running_postgres() as server:

        def make(rows):
            url = server.new_database()
            numbers = f"generate_series(CAST(1 AS bigint), {rows}) AS id"
            execute(url, f"CREATE UNLOGGED TABLE sales AS SELECT {COLUMNS} FROM {numbers}")
            execute(url, "VACUUM ANALYZE sales")
            connection = psycopg.connect(url, autocommit=True)
            return url, lambda sql: connection.execute(sql).fetchall()

        yield make


@contextmanager
def spark(folder):
    with running_spark(cores=2) as (session, _):

        def make(rows):
            path = str(folder / f"{rows}.parquet")
            duckdb.sql(f"SELECT {COLUMNS} FROM range(1, {rows + 1}) AS t (id)").write_parquet(path)
            session.read.parquet(path).createOrReplaceTempView("sales")
            return session, lambda sql: session.sql(sql).collect()

        yield make


def main():
    engines = {"postgres": postgres, "spark": spark}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="a multiple of 2,000")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--only", choices=engines)
    options = parser.parse_args()
    small = options.rows // 10
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with duckdb.connect(folder / "sales.duckdb") as file:
            file.sql(f"CREATE TABLE sales AS SELECT {COLUMNS} FROM range(1, {small + 1}) AS t (id)")
        with TableAgent(folder / "sales.duckdb", model=ScriptedModel(respond)) as agent:
            print(f"DuckDB: semantic filter: {filter_semantically(agent, small)} requests")
        for engine in [options.only] if options.only else engines:
            with engines[engine](folder) as make:
                # The smaller table shows whether our memory depends on the size.
                for rows in (small, options.rows):
                    measure(engine, *make(rows), rows, options.turns)


if __name__ == "__main__":
    main()
