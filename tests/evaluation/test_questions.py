import csv
import json

import openpyxl
import pytest

from tableagent.errors import TableAgentError
from tableagent.evaluation import load

ROWS = [
    ["Question", "Answer", "Task"],
    ["Which cafés, if any?", "Élan|Zoë's", ""],
    ["Total units?", "1,240", ""],
    ["It sold.", "TRUE", "verify"],
]
EXPECTED = [
    ("Which cafés, if any?", ("Élan", "Zoë's"), "answer"),
    ("Total units?", ("1,240",), "answer"),
    ("It sold.", ("true",), "verify"),
]


def read(file, data):
    return [(case.question, case.gold, case.task) for case in load(file, data)]


@pytest.mark.parametrize(
    ("encoding", "delimiter", "above"),
    [
        ("utf-8", ",", []),
        ("utf-8-sig", ";", [["Our checks"], []]),
        ("cp1252", ",", []),
        ("utf-16", "\t", []),
    ],
)
def test_a_sheet_as_people_save_it(tmp_path, sales, encoding, delimiter, above):
    with (tmp_path / "q.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([*above, *ROWS, ["", "", ""]])
    assert read(tmp_path / "q.csv", sales) == EXPECTED


def test_a_workbook(tmp_path, sales):
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save(tmp_path / "q.xlsx")
    assert read(tmp_path / "q.xlsx", sales) == EXPECTED


def test_a_long_sheet(tmp_path, sales):
    (tmp_path / "q.csv").write_text("question,answer\n" + f"{'Why ' * 50}?,007\n" * 6000)
    assert read(tmp_path / "q.csv", sales) == [("Why " * 50 + "?", ("007",), "answer")] * 6000


def test_json_lines(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    answers = ["7.50", "0", "false", '[["a|b", 2], ["c", 3]]', "[]"]
    lines = [f'{{"question": "?", "table": "t.csv", "answer": {each}}}' for each in answers]
    lines.append(json.dumps({"statement": "It is.", "table": ["t.csv"], "answer": False}))
    (tmp_path / "q.jsonl").write_text("\n\n".join(lines))
    cases = load(tmp_path / "q.jsonl")
    golds = [("7.50",), ("0",), ("false",), ("a|b", "2", "c", "3"), ("none",), ("false",)]
    assert [case.gold for case in cases] == golds
    assert (cases[-1].task, cases[-1].table) == ("verify", (str(tmp_path / "t.csv"),))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("q.csv", "", "it is empty"),
        ("q.csv", "query,answer\nWhy?,1\n", "no column 'question'"),
        ("q.csv", "question,answer\n", "holds no questions"),
        ("q.csv", "question,answer\nWhy?,1\nHow?,\n", "Question 2 .* has no 'answer'"),
        ("q.csv", "question,answer\nWhy?,1\nHow many?,1,240\nWho?,2\n", "quote its commas"),
        ("q.csv", "statement,answer\nIt is.,maybe\n", "true, false or unanswerable"),
        ("q.csv", "id,question,answer\na,Why?,1\na,How?,2\n", "the id 'a'"),
        ("q.csv", "question,answer,table\nWhy?,1,t.csv\n", "--data must be a folder"),
        ("q.jsonl", '{"question": "Why?", "answer": 1}\n[1]', "line 2 is not a JSON object"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(tmp_path, sales, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(TableAgentError, match=message):
        load(tmp_path / name, sales)
