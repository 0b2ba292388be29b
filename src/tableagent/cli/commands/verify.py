from tableagent.cli.question import question_command

command = question_command("verify", "verify", "STATEMENT", "Check a statement against tables.")
