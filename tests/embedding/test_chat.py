import os
import signal
import sys
import threading

import pexpect
import pytest
from click.testing import CliRunner
from fakes import Fault, agreeing

from tableagent.cli import cli


@pytest.fixture
def chat(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(table, *lines):
        words = ["chat", str(table), "--model=openai:fake", "--conversations=talk.db"]
        return CliRunner().invoke(cli, words, input="\n".join(lines))

    return run


def test_a_conversation_is_resumed_until_it_is_forgotten(chat, sales, serve_model, respond):
    serve_model(respond)
    assert "Delta Tee" in chat(sales, "Which shirt sold best?", "/quit", "unread").stdout
    result = chat(sales, "And the worst?", "/new", "And the worst?")
    assert "Resuming after: Which shirt sold best?" in result.stderr
    assert result.stdout.index("Kyoto Oxford") < result.stdout.index("The worst what?")
    assert result.exit_code == 0


def test_an_error_does_not_end_the_chat(chat, sales, tmp_path):
    result = chat(
        sales, "/report", "/run SELECT nothing FROM w", "/run SELECT 6 * 7", "/report a.html"
    )
    assert "no answer to report" in result.stderr and "nothing" in result.stderr
    assert result.exit_code == 2
    assert result.stdout.startswith("42")
    assert "42" in (tmp_path / "a.html").read_text()


def test_markup_and_escapes_stay_text(chat, serve_model, tmp_path):
    cell = "[bold]x[/bold]\x1b[2J"
    (tmp_path / "t.csv").write_text(f"id,remark\n1,{cell}\n2,plain\n")
    serve_model(agreeing("SELECT remark FROM w WHERE id = 1", cell))
    assert "[bold]x[/bold]" in chat("t.csv", "What \x1b[2J[red] is said?").stdout
    result = chat("t.csv", "And?")
    assert "[red] is said" in result.stderr and "\x1b" not in result.output


def test_in_a_terminal_ctrl_c_stops_the_question_and_not_the_chat(sales, serve_model, respond):
    asked = threading.Event()
    serve_model(lambda p: (asked.set(), Fault(hang=60))[1] if "Slow?" in p else respond(p))
    terminal = pexpect.spawn(
        sys.executable,
        ["-m", "tableagent", "chat", str(sales), "--model=openai:fake"],
        env={**os.environ, "NO_COLOR": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        timeout=60,
    )
    with terminal:
        terminal.expect_exact("> ")
        terminal.sendline("Slow?")
        assert asked.wait(60)
        terminal.sendintr()
        terminal.expect_exact("Stopped.")
        terminal.sendline("Which shirt sold best?")
        terminal.expect_exact("answered")
        terminal.expect_exact("> ")
        terminal.sendeof()
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0
