from tableagent.cli.question import question_command

command = question_command("run", "run", "PROGRAM", "Run SQL, with or without model calls in it.")
