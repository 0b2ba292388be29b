"""One worked example, and the file that holds many: JSON, one a line."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import ConfigDict, StringConstraints, ValidationError

from tableagent.errors import TableAgentError
from tableagent.knowledge.files import read_text
from tableagent.limits import estimate_tokens
from tableagent.records import Judgement, Record

if TYPE_CHECKING:
    from tableagent.tables import Catalog

Language = Literal["sql", "python"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]

SHOWN_COLUMNS = 6
KEPT_JUDGEMENTS = 8


class Example(Record):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    question: Text
    table: str = ""
    """The tables in outline, as a prompt shows them."""
    program: Text
    task: Literal["answer", "verify"] = "answer"
    language: Language = "sql"
    judgements: list[Judgement] = []
    """Right answers to the program's model calls. They are the examples for such calls."""
    data: dict[str, str] = {}
    """Small tables as CSV, by name, on which the program gives `answer`. No prompt shows them."""
    answer: list[str] | None = None

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.question + self.table + self.program) + 8

    def to_line(self) -> str:
        return json.dumps(
            {"version": self.version, **self.model_dump(exclude_defaults=True)}, ensure_ascii=False
        )

    @classmethod
    def about(
        cls,
        catalog: Catalog,
        question: str,
        program: str,
        task: str = "answer",
        language: Language = "sql",
        judgements: Sequence[Judgement] = (),
    ) -> Example:
        """An example over a user's own tables. Of the judgements, the user's own are kept."""
        try:
            return cls(
                question=question,
                table=outline(catalog, program),
                program=program,
                task="verify" if task == "verify" else "answer",
                language=language,
                judgements=[each for each in judgements if each.origin == "user"][:KEPT_JUDGEMENTS],
            )
        except ValidationError as error:
            raise TableAgentError(f"That can't be an example: {_cause(error)}.") from error


def outline(catalog: Catalog, program: str) -> str:
    """The tables that a program names, with its columns and a few others. It holds no cell."""

    def is_named(name: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", program, re.IGNORECASE))

    lines = []
    for name in list(filter(is_named, catalog.tables)) or list(catalog.tables)[:1]:
        columns = catalog.tables[name].columns
        others = [each for each in columns if not is_named(each.name)]
        hidden = others[max(SHOWN_COLUMNS - len(columns) + len(others), 0) :]
        shown = ", ".join(f'"{each.name}" {each.kind}' for each in columns if each not in hidden)
        lines.append(f"{name}({shown})")
    return "\n".join(lines)


def read_examples(file: Path) -> list[Example]:
    examples = []
    for number, line in enumerate(read_text(file, "utf-8").split("\n"), start=1):
        try:
            examples += [Example.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise TableAgentError(
                f"Line {number} of {file} is not an example: {_cause(error)}."
            ) from error
    return examples


def append_example(file: Path, example: Example) -> None:
    try:
        with file.open("a", encoding="utf-8") as lines:
            # An editor may have left the last line open.
            gap = "\n" if read_text(file, "utf-8").rpartition("\n")[2] else ""
            lines.write(f"{gap}{example.to_line()}\n")
    except OSError as error:
        raise TableAgentError(f"Can't write {file}: {error.strerror}.") from error


def _cause(error: ValidationError) -> str:
    problems = error.errors()
    if any(problem["loc"] == ("version",) for problem in problems):
        return "it is from a newer tableagent; upgrade"
    return ": ".join([*map(str, problems[0]["loc"]), problems[0]["msg"].lower()])
