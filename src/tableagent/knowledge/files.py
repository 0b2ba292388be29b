"""Reading a user's text file, with errors in a user's terms."""

from pathlib import Path

from tableagent.errors import TableAgentError
from tableagent.tables.readers.text import encoding_of


def read_text(file: Path, encoding: str | None = None) -> str:
    try:
        data = file.read_bytes()
        return data.decode(encoding or encoding_of(data)).removeprefix("\ufeff")
    except OSError as error:
        raise TableAgentError(f"Can't read {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise TableAgentError(f"{file} is not UTF-8 text; save it as UTF-8.") from error
