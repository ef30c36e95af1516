"""A spreadsheet workbook, as the tab-separated lines of the sheet that holds its table."""

import csv
import io
import logging
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from boltwatch.acquisition.files.recognition import parsing
from boltwatch.acquisition.files.tables.layout import LINES_SAMPLED, find_layout, is_known_heading
from boltwatch.records.errors import BadInputError

MAX_CELLS = 2**23

logger = logging.getLogger(__name__)


def workbook_lines(path: Path) -> Iterator[str]:
    """Take the first sheet with a column that we know, such as file or time; else the longest."""
    with parsing("spreadsheet"), path.open("rb") as stream:
        _check_extent(path)
        with CalamineWorkbook.from_filelike(stream) as workbook:
            sheets = [
                workbook.get_sheet_by_name(entry.name, load_merged_cells=False)
                for entry in workbook.sheets_metadata
                if entry.visible == SheetVisibleEnum.Visible
            ]
    known = [sheet for sheet in sheets if _has_known_column(sheet)]
    if len(known) > 1:
        logger.warning("%s has several tables: only the sheet %r is read", path, known[0].name)
    return _lines(known[0] if known else max(sheets, key=lambda sheet: sheet.height))


def _check_extent(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away can exhaust memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner is None:
                continue
            columns = sum((letter - 64) * 26**n for n, letter in enumerate(corner[1][::-1]))
            if columns * int(corner[2]) > MAX_CELLS:
                raise BadInputError(
                    f"a sheet reaches to the cell {(corner[1] + corner[2]).decode()}, and the "
                    f"limit is {MAX_CELLS:,} cells: delete stray cells, or save it as CSV"
                )


def _has_known_column(sheet: CalamineSheet) -> bool:
    try:
        layout = find_layout(list(islice(_lines(sheet), LINES_SAMPLED)), "\t")
    except BadInputError:
        return False
    return any(map(is_known_heading, layout.headings))


def _lines(sheet: CalamineSheet) -> Iterator[str]:
    for row in sheet.iter_rows() if sheet.height else ():
        line = io.StringIO()
        cells = (
            cell.replace("\n", " ").replace("\r", "") if isinstance(cell, str) else cell
            for cell in row
        )
        csv.writer(line, delimiter="\t", lineterminator="").writerow(cells)
        yield line.getvalue()
