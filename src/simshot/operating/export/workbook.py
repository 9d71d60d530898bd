"""The form as a workbook: a sheet for the operator, one that explains it, and two that compute."""

from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import Workbook
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from simshot.operating.export.columns import Column, output_columns, printable
from simshot.operating.export.formulas import ABOVE, ROW, WEIGHTS, Formulas, Weights
from simshot.operating.export.portable import Portable
from simshot.operating.export.ranges import WORDS, Check

FRONT, ABOUT, STEPS = "Predict", "About", "Steps"
NAMES, UNITS, LOWEST, HIGHEST, FIRST = 4, 5, 6, 7, 8  # rows
ROWS, FEWEST_ROWS = 500, 50
MOST_FORMULAS = 150_000  # a wide model gets fewer rows, but a dynamic one at least two memories
DARK, PALE, TYPED, WARNING = (
    PatternFill("solid", start_color=c, end_color=c) for c in ("1F3A5F", "E8EDF3", "FFFBE6", "FBD5B5")
)
TITLE, HEADING = Font("Calibri", 14, b=True), Font("Calibri", 11, b=True, color="FFFFFF")
LINE = Side("thin", "D0D5DB")
HOW_TO = [
    "Type or paste inputs into the yellow cells of Predict, in the units shown. Column A is not read.",
    "Nine results in ten should fall between low and high. Trust a row only if its check says In range.",
    "For more rows, fill down the last row of both Predict and Steps. Do not sort, insert or delete rows.",
    "The workbook has no macros, and holds none of the plant's rows.",
]


def write(portable: Portable, path: Path) -> None:
    book, weights, given = Workbook(), Weights(), portable.inputs + portable.starts
    levels = [weights.kept(column.levels) if column.levels else "" for column in given]
    cells = [_read(place, column, levels[place], weights) for place, column in enumerate(given)]
    count = len(portable.inputs)
    formulas = Formulas(portable.form, {"inputs": cells[:count], "start": cells[count:]}, weights)
    affordable = np.clip(MOST_FORMULAS // len(formulas.columns), FEWEST_ROWS, ROWS)
    rows = range(FIRST, FIRST + max(int(affordable), 2 * portable.process.history_rows))

    front = Front(book.worksheets[0], portable, rows)
    front.inputs(levels)
    front.results(formulas.results, weights.kept([WORDS[check] for check in Check]))
    _about(book.create_sheet(ABOUT), portable)
    _steps(book.create_sheet(STEPS), formulas, rows)
    sheet = book.create_sheet(WEIGHTS)
    for row, values in enumerate(weights.rows, 1):
        for column, value in enumerate(values, 1):
            _put(sheet, row, column, value)
    book.properties.creator, book.calculation.fullCalcOnLoad = "simshot", True
    book.save(path)


def _beside(sheet: str, letter: str) -> str:
    """The cell of this row in a sheet. Unlike a plain reference, it does not follow a cut and paste."""
    return f"INDEX({sheet}!${letter}:${letter},ROW())"


def _read(place: int, column: Column, levels: str, weights: Weights) -> str:
    cell = _beside(FRONT, get_column_letter(place + 2))
    if not levels:
        return f'IF(ISNUMBER({cell}),{cell},"")'
    known, typed = (f'LOWER(SUBSTITUTE({text}," ",""))' for text in (levels, cell))  # as `level_key` does
    numbers = weights.kept(range(1, len(column.levels) + 1))
    return f"IFERROR(SUMPRODUCT(EXACT({known},{typed})*{numbers})-1,-1)"


def _put(sheet: Any, row: int, column: int, value: Any, **style: Any) -> None:
    """A number, or text that stays text even if it looks like a formula."""
    cell = sheet.cell(row, column, printable(value) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type, cell.quotePrefix = "s", True
    for name, setting in style.items():
        setattr(cell, name, setting)


def _digits(resolution: float) -> str:
    """A number format that shows `resolution` to two figures."""
    decimals = 1 - int(np.floor(np.log10(resolution)))
    return "0.000E+00" if decimals > 6 else f"{0:.{max(decimals, 0)}f}"


class Front:
    """Column A is free. Then come the inputs, any measured start, the results and the check."""

    def __init__(self, sheet: Any, portable: Portable, rows: range) -> None:
        self.sheet, self.portable, self.rows, process = sheet, portable, rows, portable.process
        self.given, self.last = portable.inputs + portable.starts, 0
        sheet.title, sheet.freeze_panes, sheet.sheet_view.showGridLines = FRONT, f"B{FIRST}", False
        sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
        sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.print_title_rows = True, f"{NAMES}:{HIGHEST}"
        sheet.row_dimensions[NAMES].height = 62 if portable.starts else 34
        order = f", in time order and {process.step_s:g} s apart" if process.traits.has_memory else ""
        _put(
            sheet,
            1,
            1,
            process.name + " (from synthetic data)" * portable.synthetic,
            font=TITLE,
        )
        _put(
            sheet,
            2,
            1,
            f"Type or paste up to {len(rows):,} rows into the yellow cells{order}. See {ABOUT} for more.",
        )
        self._column("Time or note", ["Unit", "In range from", "to"], fill=TYPED)

    def _column(self, name: str, below: list[Any], formula: str = "", width: int = 15, **style: Any) -> str:
        """Adds a column, and gives the range of its rows."""
        self.last += 1
        letter, centred = get_column_letter(self.last), Alignment("center", "center", wrap_text=True)
        self.sheet.column_dimensions[letter].width = min(
            max(width, *(len(word) + 3 for word in [*name.split(), ""])), 48
        )
        _put(
            self.sheet,
            NAMES,
            self.last,
            name,
            fill=DARK,
            font=HEADING,
            alignment=centred,
        )
        for row, value in enumerate(below, UNITS):
            _put(self.sheet, row, self.last, value, fill=PALE, alignment=centred)
        style |= {"border": Border(LINE, LINE, LINE, LINE), "alignment": Alignment("center")}
        for row in self.rows:
            _put(self.sheet, row, self.last, None, **style)
            self.sheet.cell(row, self.last).value = f"={formula}" if formula else None
        return f"{letter}{FIRST}:{letter}{self.rows[-1]}"

    def inputs(self, levels: list[str]) -> None:
        for place, (column, ends) in enumerate(zip(self.given, self.portable.ranges.T.tolist(), strict=True)):
            is_start = place >= len(self.portable.inputs)
            name = column.name + " as measured (first row, optional)" * is_start
            if column.levels:
                cells = self._column(name, ["text", None, None], fill=TYPED)
                self.sheet.add_data_validation(
                    DataValidation("list", levels[place], sqref=cells, allow_blank=True)
                )
                self._example(column.levels[int(self.portable.middle[place])])
                continue
            self._column(name, [column.unit, *ends], fill=TYPED)
            digits = _digits(max(ends[1] - ends[0], 1e-3 * abs(ends[1])) / 10 or 1.0)
            for row in (LOWEST, HIGHEST):
                self.sheet.cell(row, self.last).number_format = digits
            if not is_start:
                middle = self.portable.middle[place]
                rounded = float(f"{middle:.4g}")
                self._example(rounded if ends[0] <= rounded <= ends[1] else middle)

    def _example(self, value: Any) -> None:
        _put(self.sheet, FIRST, self.last, value)

    def results(self, letters: dict[str, list[str]], words: str) -> None:
        first = get_column_letter(self.last + 1)
        for place, column in enumerate(output_columns(self.portable.process)):
            digits = _digits(self.portable.added[place].own_error)
            for part, suffix in (("prediction", ""), ("low", " low"), ("high", " high")):
                below = [column.unit, "90% interval" if suffix else "predicted", None]
                formula = _beside(STEPS, letters[part][place])
                self._column(
                    column.name + suffix,
                    below,
                    formula,
                    number_format=digits,
                    font=Font("Calibri", 11, b=not suffix),
                )
        check, at_fault = (_beside(STEPS, letters[name][0]) for name in ("range_check", "at_fault"))
        end = get_column_letter(len(self.given) + 1)
        name = f'IF({at_fault}<0,"",INDEX($B${NAMES}:${end}${NAMES},1,{at_fault}+1))'
        is_empty = f"COUNTA({_beside(FRONT, 'B')}:{_beside(FRONT, end)})=0"
        self._column("Check", [None] * 3, f'IF({is_empty},"",INDEX({words},1,{check}+1)&{name})', width=48)
        last = get_column_letter(self.last)
        doubtful = f'AND(${last}{FIRST}<>"",${last}{FIRST}<>"{WORDS[Check.IN_RANGE]}")'
        area = f"{first}{FIRST}:{last}{self.rows[-1]}"
        self.sheet.conditional_formatting.add(area, FormulaRule([doubtful], fill=WARNING))


def _about(sheet: Any, portable: Portable) -> None:
    sheet.column_dimensions["A"].width, sheet.sheet_view.showGridLines = 90, False
    _put(sheet, 1, 1, f"{portable.process.name}, exported by simshot", font=TITLE)
    for row, line in enumerate([*HOW_TO, "", *portable.notes], 3):
        _put(sheet, row, 1, line, alignment=Alignment(vertical="top", wrap_text=True))


def _steps(sheet: Any, formulas: Formulas, rows: range) -> None:
    """Its rows are level with the front sheet's. The one above the first is the state before any run."""
    _put(sheet, 1, 1, f"The computation of each row of {FRONT}. Do not edit it.")
    for column, (title, formula) in enumerate(zip(formulas.titles, formulas.columns, strict=True), 1):
        _put(sheet, NAMES, column, title or None, alignment=Alignment(wrap_text=True))
        sheet.cell(FIRST - 1, column, 0)
        for row in rows:
            sheet.cell(row, column, "=" + formula.replace(ROW, str(row)).replace(ABOVE, str(row - 1)))
