"""What `ask`, `verify` and `run` have in common."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tableagent.cli.display import console, show, watch
from tableagent.cli.options import agent_options, build_agent

if TYPE_CHECKING:
    from tableagent.records import Task


def _report_file(_: click.Context, __: click.Parameter, file: Path | None) -> Path | None:
    # Checked first, so that a slip here doesn't cost the answer.
    if file and (file.suffix.lower() not in (".html", ".json") or not file.parent.is_dir()):
        raise click.BadParameter("name an .html or .json file in a folder that exists")
    return file


def question_command(name: str, task: Task, noun: str, summary: str) -> click.Command:
    @click.command(name, help=f"{summary}\n\nA SOURCE is a file, a database URL, or - for input.")
    @click.argument("sources", nargs=-1, metavar="SOURCE...")
    @click.argument("text", metavar=noun)
    @click.option("--json", "as_json", is_flag=True, help="Print the whole Answer as JSON.")
    @click.option(
        "--report",
        type=click.Path(dir_okay=False, path_type=Path),
        callback=_report_file,
        help="Save the reasoning view (.html) or the trace (.json).",
    )
    @agent_options
    def command(
        sources: tuple[str, ...], text: str, as_json: bool, report: Path | None, **options: Any
    ) -> None:
        if not sources and not options["passages"]:
            raise click.UsageError(f"Give a SOURCE and then the {noun}, in quotes.")
        if report and any(Path(source).resolve() == report.resolve() for source in sources):
            raise click.UsageError("--report would overwrite a SOURCE.")
        with console(stderr=True).status("reading the tables"):
            agent = build_agent(sources, options)
        with closing(agent.stream(text, "explain" if options.get("sentence") else task)) as events:
            answer = watch(events)
        if as_json:
            click.echo(answer.to_json().encode())
        else:
            show(answer)
        if report:
            answer.trace.save(report)
        raise SystemExit(0 if answer.status == "answered" else 1)

    return command
