import click

from tableagent.cli.question import question_command

command = click.option("--sentence", is_flag=True, help="Answer in a full sentence.")(
    question_command("ask", "answer", "QUESTION", "Answer a question about tables.")
)
