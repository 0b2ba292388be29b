"""The user's own questions and right answers, from a spreadsheet or JSON lines."""

from __future__ import annotations

import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

from tableagent.errors import TableAgentError
from tableagent.evaluation.cases import Case
from tableagent.records import Task

_VERDICTS = dict.fromkeys(("true", "yes", "1"), "true") | dict.fromkeys(
    ("false", "no", "0"), "false"
)
_TASKS: tuple[Task, ...] = ("answer", "verify", "explain")


def read_questions(file: Path, data: str | None = None) -> list[Case]:
    """`data` is the table of the questions that name none, or the folder of those they name."""
    cases = []
    for number, entry in enumerate(_entries(file), start=1):
        fields = {name.strip().lower(): value for name, value in entry.items()}
        try:
            cases.append(_case(str(number), fields, file.parent, data))
        except ValueError as error:
            raise TableAgentError(f"Question {number} of {file} {error}.") from error
    if not cases:
        raise TableAgentError(f"{file} holds no questions.")
    [(id, count)] = Counter(case.id for case in cases).most_common(1)
    if count > 1:
        raise TableAgentError(f"{count} questions of {file} have the id '{id}'; make ids unique.")
    return cases


def _entries(file: Path) -> list[dict[str, Any]]:
    with file.open(encoding="utf-8-sig", newline="") as lines:
        if file.suffix.lower() == ".jsonl":
            return [json.loads(line) for line in lines if line.strip()]
        return list(csv.DictReader(lines))


def _case(number: str, fields: dict[str, Any], home: Path, data: str | None) -> Case:
    def text(name: str) -> str:
        return "" if fields.get(name) is None else str(fields[name]).strip()

    question = text("question") or text("statement")
    if not question:
        raise ValueError("has no 'question' or 'statement'")
    named = text("task").lower() or ("answer" if text("question") else "verify")
    task = next((each for each in _TASKS if each == named), None)
    if task is None:
        raise ValueError(f"has the task '{named}'; use {', '.join(_TASKS)}")
    if not text("answer"):
        raise ValueError("has no 'answer'; write none or unanswerable if that is the right one")
    gold = (text("answer"),) if task == "explain" else _items(fields["answer"])
    if task == "verify" and text("answer").lower() != "unanswerable":
        if text("answer").lower() not in _VERDICTS:
            raise ValueError("is a statement, so its answer must be true, false or unanswerable")
        gold = (_VERDICTS[text("answer").lower()],)
    return Case(
        id=text("id") or number,
        question=question,
        gold=gold,
        table=_tables(_items(fields.get("table")), home, data),
        task=task,
        conversation=text("conversation") or None,
    )


def _items(value: Any) -> tuple[str, ...]:
    """The values of a JSON list, nested or not, or of a text that has '|' between them."""
    if isinstance(value, str):
        return tuple(item.strip() for item in value.split("|") if item.strip())
    if isinstance(value, list):
        nested = (_items(item) if not isinstance(item, str) else (item,) for item in value)
        return tuple(item for items in nested for item in items)
    return () if value is None else (json.dumps(value),)


def _tables(names: tuple[str, ...], home: Path, data: str | None) -> tuple[str, ...]:
    if not names:
        if data is None:
            raise ValueError("names no table; add a 'table' column, or give one with --data")
        return (data,)
    folder = Path(data) if data and Path(data).is_dir() else home
    for name in names:
        if "://" not in name and not (folder / name).exists():
            raise ValueError(f"names the table {folder / name}, which does not exist")
    return tuple(name if "://" in name else str(folder / name) for name in names)
