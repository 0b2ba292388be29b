"""Reading a user's text file, with errors in a user's terms."""

from pathlib import Path

from tableagent.errors import TableAgentError


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise TableAgentError(f"Can't read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise TableAgentError(f"{file} is not UTF-8 text; save it as UTF-8.") from error
