"""How many recorded programs run here, beside what Dater's and Binder's own executors did.

Usage: python benchmarks/programs.py DATA_FOLDER [--every N] [--show N]

The folder holds programs/{dater_samples,binder_samples,squall}.jsonl and wikitq/. No model is used,
so a Binder program with a model call casts no vote here, though it did for Binder's executor.
"""

import argparse
import csv
import json
from collections import Counter
from contextlib import closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from tableagent import TableAgentError
from tableagent.engine import Engine
from tableagent.evaluation.scoring import denotation_match
from tableagent.limits import Deadline, Limits
from tableagent.tables import open_catalog


def entries(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def loaded(cells):
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(cells)
        return closing(open_catalog(path))


def outcome(engine, program):
    """The program's values, or its error."""
    try:
        return tuple(engine.run(program, None, Deadline(), cite=False).result.values)
    except TableAgentError as error:
        return error


def dater(folder, every, show):
    by_table = {}
    for entry in entries(folder / "programs" / "dater_samples.jsonl"):
        by_table.setdefault(entry["table"], []).append(entry)
    failures, whole, paired = Counter(), Counter(), Counter()
    for table, questions in list(by_table.items())[::every]:
        with (folder / "wikitq" / table).open(encoding="utf-8", newline="") as file:
            cells = list(csv.reader(file, escapechar="\\", doublequote=False))
        with loaded(cells) as catalog:
            outcome_of = cache(partial(outcome, Engine(catalog, Limits())))
            for entry in questions:
                programs = [*chain(*entry["samples"])]
                results = [*chain(*entry["original_results"])]
                failed = [each for each in programs if isinstance(outcome_of(each), Exception)]
                failures.update(f"{table} {each!r}\n    {outcome_of(each)}" for each in failed)
                counts = {
                    "all": len(programs),
                    "ours": len(failed),
                    "theirs": results.count("<error>"),
                }
                whole.update(counts)
                # Elsewhere, Dater also ran and failed on stray lines of prose between the programs.
                paired.update(counts if len(results) == len(programs) else {})
    for failure, times in failures.most_common(show):
        print(times, failure)
    for title, counts in (("all questions", whole), ("one recorded result a program", paired)):
        print(
            f"Dater, {title}: {counts['all']:,} programs; its executor failed {counts['theirs']:,} "
            f"times and ours {counts['ours']:,} ({counts['ours'] / counts['theirs']:.0%} as many)"
        )


def marked(file):
    """Each question, and whether the commonest result of its programs is right."""
    for entry in entries(file):
        with loaded(entry["cells"]) as catalog:
            engine = Engine(catalog, Limits())
            for case in entry["cases"]:
                outcomes = [outcome(engine, each) for each in case["programs"] if "QA(" not in each]
                votes = Counter(each for each in outcomes if each and isinstance(each, tuple))
                values = votes.most_common(1)[0][0] if votes else ()
                yield case, denotation_match(values, case["gold"], case["canon"])


def binder(folder):
    cases, ours = zip(*marked(folder / "programs" / "binder_samples.jsonl"), strict=True)
    theirs = 0
    for case in cases:
        original = case["original_answer"]
        original = original if isinstance(original, list) else [original]
        theirs += denotation_match([*map(str, original)], case["gold"], case["canon"])
    print(
        f"Binder: of {len(cases)} questions, its executor got {theirs} right and ours {sum(ours)}"
    )


def squall(folder):
    marks = [right for _, right in marked(folder / "programs" / "squall.jsonl")]
    print(f"SQUALL: {sum(marks):,} of {len(marks):,} right ({sum(marks) / len(marks):.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth of Dater's tables")
    parser.add_argument("--show", type=int, default=0, help="print this many failures")
    options = parser.parse_args()
    dater(options.folder, options.every, options.show)
    binder(options.folder)
    squall(options.folder)
