"""What a semantic filter costs here and in BlendSQL, against one loopback server.

The server is scripted, so this counts requests, round trips and prompt characters, not accuracy.
BlendSQL pins other versions of our libraries, so it is installed under build/ on the first run.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

from langchain_openai import ChatOpenAI

from tableagent import TableAgent
from tableagent.graphs import binder
from tableagent.nodes import WritePrograms

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from fakes import FakeOpenAI, prompt_of, role  # noqa: E402

BLENDSQL = "blendsql==0.1.28"
ROWS, VALUES, DELAY = 10_000, 200, 0.5
QUESTION = "Is this town on the coast?"
OURS = f"SELECT COUNT(*) FROM orders WHERE {{}} llm_map('{QUESTION}', town)"
THEIRS = f"SELECT COUNT(*) FROM orders WHERE FILTER {{{{LLMMap('{QUESTION}', town)}}}} = TRUE"
RUN_BLENDSQL = """
import sys, time, pandas
from blendsql import BlendSQL
from blendsql.models import VLLM
file, url, *programs = sys.argv[1:]
database = BlendSQL({"orders": pandas.read_csv(file)}, model=VLLM("fake", base_url=url))
started = time.perf_counter()
results = [database.execute(program) for program in programs]
frame = results[0].df() if callable(results[0].df) else results[0].df
print(frame.iloc[0, 0], time.perf_counter() - started)
"""


def is_coastal(town: int) -> bool:
    return town % 3 == 0


class Server(FakeOpenAI):
    """Answers both systems, streams for BlendSQL, and times each model call."""

    def __init__(self, programs=()):
        super().__init__(self._respond, DELAY)
        self.programs = list(programs)
        self.calls = []

    def _respond(self, prompt):
        if role(prompt) == "write":
            return f"```sql\n{self.programs.pop()}\n```"
        if items := re.findall(r"^(\d+): Town (\d+)$", prompt, re.MULTILINE):
            return "\n".join(f"{n}: {'yes' if is_coastal(int(t)) else 'no'}" for n, t in items)
        return str(is_coastal(int(re.findall(r"Town (\d+)", prompt)[-1])))

    def _answer(self, request):
        started = time.perf_counter()
        status, body, headers = super()._answer(request)
        if role(prompt := prompt_of(request)) != "write":
            self.calls.append((time.perf_counter(), started, len(prompt)))
        if not request.get("stream"):
            return status, body, headers
        chunk = json.loads(body)
        chunk["choices"][0]["delta"] = chunk["choices"][0].pop("message")
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        return status, events.encode(), {"Content-Type": "text/event-stream"}

    @property
    def round_trips(self):
        """The longest chain of calls in which each began after the one before had ended."""
        trips, free_at = 0, 0.0
        for ended, started, _ in sorted(self.calls):
            if started >= free_at:
                trips, free_at = trips + 1, ended
        return trips


def run_ours(file, filters):
    programs = [OURS.format(each) for each in filters]
    with Server(programs) as server:
        model = ChatOpenAI(model="fake", base_url=server.url, api_key="unused")
        strategy = binder.replace(write=WritePrograms(samples=len(programs)))
        agent = TableAgent(file, model=model, strategy=strategy)
        started = time.perf_counter()
        answer = agent.ask("How many are coastal?") if programs[1:] else agent.run(programs[0])
        return server, answer.values[0], time.perf_counter() - started


def run_blendsql(python, file, filters):
    programs = [THEIRS.replace("FILTER", each) for each in filters]
    with Server() as server:
        printed = subprocess.check_output([python, "-c", RUN_BLENDSQL, file, server.url, *programs])
    count, seconds = printed.decode().split()[-2:]
    return server, count, float(seconds)


def install_blendsql(folder):
    python = folder / "bin" / "python"
    if not list(folder.glob("lib/*/site-packages/blendsql")):
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", BLENDSQL], check=True)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--blendsql", type=Path, default=ROOT / "build" / "blendsql", metavar="VENV"
    )
    python = install_blendsql(parser.parse_args().blendsql)
    works = {
        f"{ROWS:,} rows, {VALUES} values": ([""], VALUES),
        "behind a filter that leaves 20": (["zone = 0 AND"], 20),
        "20 unlike candidates, one map": ([f"zone < {10 + n} AND" for n in range(20)], VALUES),
    }
    print("| work | system | requests | round trips | prompt characters | seconds | right |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "orders.csv"
        rows = (f"{n},Town {n % VALUES},{n % VALUES // 20}" for n in range(ROWS))
        file.write_text("\n".join(["id,town,zone", *rows]))
        for work, (filters, towns) in works.items():
            right = sum(map(is_coastal, range(towns))) * ROWS // VALUES
            runs = {"tableagent": run_ours(file, filters)}
            if len(filters) == 1:  # BlendSQL has no candidates.
                runs["BlendSQL"] = run_blendsql(python, file, filters)
            for system, (server, count, seconds) in runs.items():
                characters = sum(length for *_, length in server.calls)
                print(
                    f"| {work} | {system} | {len(server.calls)} | {server.round_trips} "
                    f"| {characters:,} | {seconds:.1f} | {count == str(right)} |"
                )


if __name__ == "__main__":
    main()
