"""Excel workbooks. Calamine reads the values; `formats` adds what the cells' formats say."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tableagent.errors import TableError
from tableagent.tables.grid import Grid, Marks, Scan, as_text, sheet_grid
from tableagent.tables.readers import Reading
from tableagent.tables.readers.formats import shown, xls_marks, xlsx_marks

_PASSWORD = "it is password-protected. Save a copy without the password"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def read(path: Path, reading: Reading) -> list[Grid | Scan]:
    zipped = zipfile.is_zipfile(path)
    if not zipped and _ENCRYPTED in path.read_bytes():
        raise TableError(_PASSWORD)
    try:
        marks = xlsx_marks(path) if zipped else {}
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            marks = marks if zipped else xls_marks(path)
            return [
                _sheet(workbook, sheet.name, marks.get(sheet.name, Marks()), sheet.visible)
                for sheet in workbook.sheets_metadata
                if sheet.typ == SheetTypeEnum.WorkSheet
            ]
    except PasswordError:
        raise TableError(_PASSWORD) from None
    except (TableError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise TableError("it is corrupt, or isn't a workbook. Save it again") from error


def _sheet(workbook: CalamineWorkbook, name: str, marks: Marks, visible: SheetVisibleEnum) -> Grid:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True) if sheet.start else []
    cells = list(map(_texts, values))
    for (row, column), code in marks.formats.items():
        if row < len(cells) and column < len(cells[row]):
            cells[row][column] = shown(cells[row][column], code)
    marks.merged = sheet.merged_cell_ranges or []
    grid = sheet_grid(name, cells, marks)
    grid.hidden = visible != SheetVisibleEnum.Visible
    return grid


def _texts(row: list[Any]) -> list[str]:
    # One stray cell far below the table brings a million blank rows with it.
    if row.count("") == len(row):
        return row
    return [value.value if isinstance(value, CellError) else as_text(value) for value in row]
