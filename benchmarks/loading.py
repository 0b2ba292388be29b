"""Load a large CSV file, type it and answer a grouped sum; then load a small one.

Usage: python benchmarks/loading.py [--rows N] [--skip-pandas]

Each contender runs in a fresh process. Its time starts after its imports.
"""

from __future__ import annotations

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

QUERY = "SELECT region, SUM(amount) FROM w GROUP BY region ORDER BY region"
QUESTION = "What did Customer 77 spend in the north?"
ORDERS = """
    SELECT range + 1 AS id,
        DATE '2020-01-01' + (hash(range, 1) % 1800)::INTEGER AS ordered,
        ['North', 'South', 'East', 'West', 'Central'][1 + (hash(range, 2) % 5)::INTEGER] AS region,
        'Customer ' || hash(range, 3) % 5000 AS customer,
        1 + hash(range, 4) % 40 AS quantity,
        (hash(range, 5) % 500000 / 100)::DECIMAL(9, 2) AS amount
    FROM range({rows})
"""


def tableagent() -> Callable[[str], list]:
    from tableagent import TableAgent

    return lambda path: TableAgent(path).run(QUERY).rows


def duckdb_table() -> Callable[[str], list]:
    load = "CREATE TABLE w AS FROM read_csv('{}'); "
    return lambda path: duckdb.execute(load.format(path) + QUERY).fetchall()


def duckdb_scan() -> Callable[[str], list]:
    return lambda path: duckdb.execute(f"WITH w AS (FROM read_csv('{path}')) {QUERY}").fetchall()


def pandas_sqlite() -> Callable[[str], list]:
    import sqlite3

    import pandas

    def answer(path: str) -> list:
        connection = sqlite3.connect(":memory:")
        pandas.read_csv(path).to_sql("w", connection, index=False, chunksize=100_000)
        return connection.execute(QUERY).fetchall()

    return answer


CONTENDERS = {
    each.__name__: each for each in (tableagent, duckdb_table, duckdb_scan, pandas_sqlite)
}


def run_here(name: str, path: str) -> None:
    answer = CONTENDERS[name]()
    started, used = time.perf_counter(), time.process_time()
    sums = [round(float(row[1])) for row in answer(path)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    print(json.dumps([time.perf_counter() - started, time.process_time() - used, peak, sums]))


def run_apart(label: str, name: str, path: Path) -> list[int]:
    command = [sys.executable, __file__, "--only", name, str(path)]
    seconds, cpu, peak, sums = json.loads(subprocess.check_output(command).splitlines()[-1])
    print(f"{label:<44}{seconds:7.2f} s{cpu:7.2f} s of CPU{peak:7,.0f} MB at peak", flush=True)
    return sums


def write(folder: str, name: str, rows: int) -> Path:
    path = Path(folder, name)
    duckdb.execute(f"COPY ({ORDERS.format(rows=rows)}) TO '{path}'")
    return path


def small_table(path: Path) -> None:
    from tableagent.tables import open_catalog

    seconds, cpu = [], []
    for _ in range(31):
        started, used = time.perf_counter(), time.process_time()
        catalog = open_catalog(path)
        seconds.append(time.perf_counter() - started)
        cpu.append(time.process_time() - used)
        catalog.close()
    print(
        f"30 rows load in {statistics.median(seconds) * 1000:.1f} ms "
        f"({statistics.median(cpu) * 1000:.1f} ms of CPU), "
        f"and in {seconds[0] * 1000:.0f} ms the first time"
    )


def prompt(path: Path, rows: int) -> None:
    from tableagent.limits import Limits
    from tableagent.tables import open_catalog

    catalog = open_catalog(path)
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        view = catalog.view(QUESTION, Limits().table_tokens)
        seconds.append(time.perf_counter() - started)
    print(
        f"The prompt's view of {rows:,} rows: {len(view.text):,} characters, "
        f"in {seconds[0]:.2f} s at first and {seconds[1]:.2f} s after"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--skip-pandas", action="store_true")
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        run_here(*options.only)
        return
    with tempfile.TemporaryDirectory() as folder:
        csv = write(folder, "orders.csv", options.rows)
        print(f"{options.rows:,} rows of 6 columns, {csv.stat().st_size / 2**20:,.0f} MB")
        runs = [
            ("tableagent", "tableagent", csv),
            ("DuckDB read_csv into a table", "duckdb_table", csv),
            ("DuckDB read_csv, two columns, nothing kept", "duckdb_scan", csv),
            *[("pandas with SQLite", "pandas_sqlite", csv)] * (not options.skip_pandas),
            ("tableagent on Parquet", "tableagent", write(folder, "o.parquet", options.rows)),
        ]
        first, *others = (run_apart(*run) for run in runs)
        if any(abs(a - b) > 1 for sums in others for a, b in zip(first, sums, strict=True)):
            sys.exit("The sums differ.")
        small_table(write(folder, "small.csv", 30))
        prompt(write(folder, "some.csv", 10_000), 10_000)
        prompt(csv, options.rows)


if __name__ == "__main__":
    main()
