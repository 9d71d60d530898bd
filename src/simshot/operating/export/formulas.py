"""The form as a spreadsheet's formulas: a row of steps for each row of inputs, and a sheet of weights."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from openpyxl.utils import get_column_letter

from simshot.data.rows import Array
from simshot.operating.export.form import Form, Value

ROW, ABOVE = "<row>", "<above>"  # stand for the numbers of a formula's own row, and of the one before
WEIGHTS = "Weights"
FUNCTIONS = {
    "add": "({}+{})",
    "subtract": "({}-{})",
    "multiply": "({}*{})",
    "min": "MIN({},{})",
    "max": "MAX({},{})",
    "abs": "ABS({})",
    "sqrt": "SQRT({})",
    "exp": "EXP({})",
    "log": "LN({})",
    "tanh": "TANH({})",
    "asinh": "ASINH({})",
    "above": "IF({}>{},1,0)",
    "equal": "IF({}={},1,0)",
    "known": "IF(ISNUMBER({}),1,0)",
    "where": "IF({}<>0,{},{})",
}
LONGEST = 1000  # a longer formula gets a cell of its own: Excel takes 8,192 characters, nested 64 deep
MOST_PARTS = 40  # of a sum of products


class Weights:
    """Rows of a sheet, which formulas refer to."""

    def __init__(self) -> None:
        self.rows: list[Sequence[Any]] = []

    def kept(self, values: Sequence[Any]) -> str:
        self.rows.append(values)
        return f"{WEIGHTS}!$A${len(self.rows)}:${get_column_letter(len(values))}${len(self.rows)}"


class Formulas:
    """A value gets columns if it is used twice, as a range, or by the next row. Others are written inline."""

    def __init__(self, form: Form, inputs: Mapping[str, list[str]], weights: Weights) -> None:
        """`inputs` has a formula for each of their cells, which gives a number or, for a blank, text."""
        self.inputs, self.weights = inputs, weights
        self.titles: list[str] = []
        self.columns: list[str] = []
        self.first: dict[Value, int] = {}  # the first of its columns, from 0
        self.cells: dict[Value, list[str]] = {}  # how another formula gets it
        for each in form.of_kind("state"):
            self._reserve(each.detail, f"state: {each.name}")
        uses: Counter[Value] = Counter()
        for value in form.values:
            for argument in value.arguments:
                uses[argument] += 2 if argument.width < value.width and value.operation in FUNCTIONS else 1
        for value in form.values:
            self.cells[value] = self._written(value)
            is_reference = value.operation in ("constant", "state", "take", "join")
            is_costly = uses[value] > 1 or max(map(len, self.cells[value])) > LONGEST
            if value in self.first or (is_costly and not is_reference):
                self._store(value)
        self.results = {name: self._stored(value) for name, value in form.results.items()}

    def _reserve(self, value: Value, title: str) -> None:
        if value not in self.first:
            self.first[value] = len(self.columns)
            self.titles += [title] + [""] * (value.width - 1)
            self.columns += [""] * value.width

    def _letters(self, value: Value) -> list[str]:
        return [get_column_letter(self.first[value] + place + 1) for place in range(value.width)]

    def _store(self, value: Value) -> None:
        self._reserve(value, value.name or "step")
        self.columns[self.first[value] : self.first[value] + value.width] = self.cells[value]
        self.cells[value] = [letter + ROW for letter in self._letters(value)]

    def _stored(self, value: Value) -> list[str]:
        """The letters of its columns."""
        if value not in self.first:
            self._store(value)
        return self._letters(value)

    def _range(self, value: Value) -> str:
        letters = self._stored(value)
        return f"{letters[0]}{ROW}:{letters[-1]}{ROW}"

    def _parts(self, value: Value) -> list[Value]:
        if value.operation != "join" or value in self.first:
            return [value]
        return [part for argument in value.arguments for part in self._parts(argument)]

    def _products(self, value: Value, matrix: Array) -> list[str]:
        """The parts of a join are used where they stand, unless a copy of them makes a smaller file."""
        parts = self._parts(value)
        if len(parts) > MOST_PARTS or (len(parts) - 1) * matrix.shape[1] > value.width:
            parts = [value]
        blocks = np.split(matrix, np.cumsum([part.width for part in parts])[:-1])
        terms = [
            [f"SUMPRODUCT({self._range(part)},{self.weights.kept(column)})" for column in block.T.tolist()]
            for part, block in zip(parts, blocks, strict=True)
        ]
        return [f"({'+'.join(each)})" for each in zip(*terms, strict=True)]

    def _written(self, value: Value) -> list[str]:
        arguments = [self.cells[each] for each in value.arguments]
        match value.operation:
            case "input":
                return self.inputs[value.name]
            case "constant":
                return list(map(_number, value.detail.tolist()))
            case "state":
                return [letter + ABOVE for letter in self._letters(value.detail)]
            case "take":
                return [arguments[0][place] for place in value.detail]
            case "join":
                return [cell for cells in arguments for cell in cells]
            case "matrix":
                return self._products(value.arguments[0], value.detail)
            case "largest":
                return [f"MAX({self._range(value.arguments[0])})"]
            case "place_of_largest":
                return ["(MATCH(MAX({0}),{0},0)-1)".format(self._range(value.arguments[0]))]
        places = zip(*(cells * (value.width // len(cells)) for cells in arguments), strict=True)
        return [FUNCTIONS[value.operation].format(*cells) for cells in places]


def _number(value: float) -> str:
    if np.isnan(value):
        return '""'
    digits = repr(value).upper().removesuffix(".0")
    return f"({digits})" if digits.startswith("-") else digits
