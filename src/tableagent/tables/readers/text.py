"""Bytes as text."""

from __future__ import annotations

import re
from pathlib import Path

import chardet

from tableagent.errors import TableError

_USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "gb18030", "cp949", "big5"),
)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f\ufffd]")
_NOT_TEXT = "it is binary, or text in no usual encoding. Save it as UTF-8 CSV"
MAX_BYTES = 2**29
"""For a page or JSON file, which is read whole into memory."""


def encoding_of(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_USUAL_ENCODINGS)
    return (found["encoding"] or "utf-8").lower().replace("ascii", "utf-8")


def decode(data: bytes, encoding: str) -> str:
    try:
        return checked(data.decode(encoding))
    except UnicodeError:
        raise TableError(_NOT_TEXT) from None


def checked(text: str) -> str:
    start = text[:4000]
    if len(_CONTROL.findall(start)) * 50 > len(start) or start.count("\0") * 4 > len(start) * 3:
        raise TableError(_NOT_TEXT)
    if not text.strip("\ufeff ,;\t\r\n"):
        raise TableError("it is empty")
    return text.removeprefix("\ufeff")


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise TableError(f"it is past the limit of {MAX_BYTES // 2**20} MB. Save it as Parquet")
    data = path.read_bytes()
    return decode(data, encoding_of(data))
