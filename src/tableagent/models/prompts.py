"""Prompt files: Jinja templates in parts, each led by a line [system], [user] or [assistant]."""

from __future__ import annotations

import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from tableagent.errors import StrategyError
from tableagent.records import Message

_ROLE_LINE = re.compile(r"^\[(system|user|assistant)\][ \t]*\r?\n", re.MULTILINE)


class Prompts:
    """The packaged prompts. A file of the same name in `folder` takes one's place."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        if folder is not None and not Path(folder).is_dir():
            raise StrategyError(f"The prompts folder {folder} doesn't exist.")
        folders = [str(each) for each in (folder, files("tableagent.prompts")) if each is not None]
        self._loader = jinja2.FileSystemLoader(folders, encoding="utf-8-sig")
        self._jinja = jinja2.Environment(
            loader=self._loader,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._parsed: dict[str, list[tuple[Any, jinja2.Template]]] = {}

    def render(self, name: str, /, **variables: object) -> list[Message]:
        try:
            if name not in self._parsed:
                self._parsed[name] = self._parse(name)
            parts = [(role, part.render(variables).strip()) for role, part in self._parsed[name]]
        except jinja2.TemplateNotFound as error:
            raise StrategyError(f"There is no prompt file {error.name}.") from error
        except (jinja2.TemplateError, UnicodeError) as error:
            raise StrategyError(
                f"The prompt {name}.md is faulty: {error}. It is given {', '.join(variables)}."
            ) from error
        return [Message(role=role, text=text) for role, text in parts if text]

    def _parse(self, name: str) -> list[tuple[Any, jinja2.Template]]:
        # Split before rendering, so that a cell or a question can't open a part of its own.
        source, _, _ = self._loader.get_source(self._jinja, f"{name}.md")
        pieces = ["user", *_ROLE_LINE.split(source)]
        return [
            (role, self._jinja.from_string(text))
            for role, text in zip(pieces[::2], pieces[1::2], strict=True)
        ]
