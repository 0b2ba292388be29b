import pytest
from hypothesis import given
from hypothesis import strategies as st
from judging import call_of

from tableagent.models.judge import lines


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_cells_stay_on_one_line_and_inside_their_block(cells):
    line = lines.row_line(cells)
    assert line.splitlines() in ([line], [])
    assert "</" not in line


def test_a_cell_cannot_pose_as_two():
    assert lines.row_line(["a | b", "c"]) != lines.row_line(["a", "b | c"])


@pytest.mark.parametrize(
    ("reply", "answers"),
    [
        ("2: no\n1: yes", {0: "yes", 1: "no"}),
        ("Sure:\n```\n1. yes\r\n2) no\n```", {0: "yes", 1: "no"}),
        ("- **1**: yes\n**2:** no", {0: "yes", 1: "no"}),
        ("1: Peru -> yes\n2: Chad: no", {0: "yes", 1: "no"}),
        ("1: Peru\n2: Chad", {0: "Peru", 1: "Chad"}),
        ("1: yes\n1: no\n2: no\n2: no", {1: "no"}),
        ("1: yes\n7: no", {0: "yes"}),
        ("0: yes\n1: no", {}),
        ("2: yes\n3: no", {}),
        ("yes\nno", {}),
    ],
)
def test_replies_are_joined_by_number(reply, answers):
    assert lines.numbered_answers(reply, ["Peru", "Chad"]) == answers


@pytest.mark.parametrize("reply", ["3.5", "1: 3.5", "1. 3.5"])
def test_a_lone_item_needs_no_number(reply):
    assert lines.numbered_answers(reply, ["x"]) == {0: "3.5"}


@pytest.mark.parametrize(
    ("kind", "answer", "value"),
    [
        ("boolean", "Yes.", True),
        ("boolean", "**no**", False),
        ("boolean", "FALSE", False),
        ("boolean", "No, it is in Asia", False),
        ("boolean", "No idea", None),
        ("boolean", "unknown (two places have that name)", None),
        ("number", "1,234", 1234),
        ("number", "−2.50", -2.5),
        ("number", "$1.5 million", 1_500_000),
        ("number", "180 cm", 180),
        ("number", "N/A", None),
        ("date", "3 March 2024", "2024-03-03"),
        ("date", "2024-03-03", "2024-03-03"),
        ("text", '"Europe".', "Europe"),
        ("text", "Europe.", "Europe"),
        ("text", "Acme Inc.", "Acme Inc."),
        ("text", "Unknown Pleasures", "Unknown Pleasures"),
        ("text", "I'm sorry, I can't help with that", None),
    ],
)
def test_answers_are_typed(kind, answer, value):
    assert lines.typed(answer, call_of([], kind, "How tall, in cm?")) == value


@pytest.mark.parametrize(
    ("kind", "answer"),
    [
        *[
            ("boolean", each)
            for each in ("maybe", "yes/no", "not really", "Norway", "no one knows")
        ],
        *[("number", each) for each in ("5-6", "1,5", "6 ft", "44 BC", "nan", "about ten", "")],
        *[("date", each) for each in ("1999", "01/02/2024", "2024-02-30")],
        ("text", ""),
    ],
)
def test_an_ill_typed_answer_is_never_guessed_at(kind, answer):
    with pytest.raises(ValueError):
        lines.typed(answer, call_of([], kind, "How tall, in cm?"))


def test_a_scale_that_was_asked_for_is_not_applied_twice():
    assert lines.typed("1.5 million", call_of([], "number", "Population in millions?")) == 1.5


def test_an_answer_takes_the_spelling_that_the_program_compares_with():
    call = call_of([], "text", options=["North America", "unknown"])
    assert lines.typed("north america.", call) == "North America"
    assert lines.typed("Unknown", call) == "unknown"


@pytest.mark.parametrize("reply", ["Lima", "Answer: Lima", "Hm.\n**Answer:** Lima", "1: Lima"])
def test_the_answer_of_an_ask_is_found(reply):
    assert lines.sole_answer(reply) == "Lima"
