"""Plot accuracy against cost, from reports that `tableagent eval --json` printed.

    python benchmarks/plot.py -o docs/images/accuracy.png "A capable model=a.json,b.json" ...

Each argument is one model's label and its reports.
"""

import argparse
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tableagent.evaluation.results import Report


def draw(axes, label, runs, colour):
    for position, run in enumerate(sorted(runs, key=tokens)):
        score = next(iter(run.scores.values()))
        spread = [[score.value - score.low], [score.high - score.value]]
        named = None if position else label
        axes.errorbar(tokens(run), score.value, spread, fmt="o", color=colour, lw=0.8, label=named)
        text = f"{run.strategy} ({len(run.outcomes)})"
        place = {"xytext": (0, 3), "textcoords": "offset points", "ha": "center", "rotation": 90}
        if len(runs) == 1:
            place |= {"xytext": (6, -10), "ha": "left", "rotation": 0}
        axes.annotate(text, (tokens(run), score.high), fontsize=8, **place)


def tokens(run):
    return run.cost["prompt tokens"] + run.cost["reply tokens"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="LABEL=FILE,FILE")
    parser.add_argument("-o", "--output", required=True)
    options = parser.parse_args()
    figure = Figure(figsize=(7.5, 4.2), dpi=120, layout="constrained")
    axes = figure.subplots()
    for number, argument in enumerate(options.models):
        label, _, files = argument.partition("=")
        reports = [Report.model_validate_json(Path(f).read_bytes()) for f in files.split(",")]
        draw(axes, label, [run for report in reports for run in report.runs], f"C{number}")
    axes.set(xlabel="tokens a question", ylabel="accuracy, with 95% interval", ylim=(0.4, 1.3))
    axes.set_yticks([0.4, 0.6, 0.8, 1])
    axes.spines["left"].set_bounds(0.4, 1)
    axes.set_xlim(left=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower left", frameon=False)
    figure.savefig(options.output)


if __name__ == "__main__":
    main()
