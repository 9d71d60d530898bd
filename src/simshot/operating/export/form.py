"""A computation on one row, written once. NumPy computes it here, and `graph` and `formulas` translate it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from simshot.data.rows import Array

Operand: TypeAlias = "Value | Array | float"

# A truth is 1 or 0. Arguments are (runs, width), and one of width 1 serves every place.
NUMPY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "above": lambda a, b: 1.0 * (a > b),
    "equal": lambda a, b: 1.0 * (a == b),
    "known": lambda a: 1.0 - np.isnan(a),
    "where": np.where,
    "largest": lambda a: a.max(axis=1, keepdims=True),
    "place_of_largest": lambda a: 1.0 * a.argmax(axis=1, keepdims=True),
    "join": lambda *parts: np.concatenate(parts, axis=1),
}
REDUCTIONS = ("largest", "place_of_largest")


@dataclass(eq=False, repr=False)
class Value:
    """`width` numbers for each row: an operation of `NUMPY`, or input, constant, state, take or matrix."""

    operation: str
    width: int
    arguments: tuple["Value", ...] = ()
    detail: Any = None  # a constant's numbers, the places to take, a matrix, or what a state becomes
    name: str = ""  # for whoever reads the exported file

    __array_ufunc__ = None  # so that `array * value` is a Value

    def __add__(self, other: Operand) -> "Value":
        return apply("add", self, other)

    def __sub__(self, other: Operand) -> "Value":
        return apply("subtract", self, other)

    def __rsub__(self, other: Operand) -> "Value":
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> "Value":
        return apply("multiply", self, other)

    def __gt__(self, other: Operand) -> "Value":
        return apply("above", self, other)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __matmul__(self, matrix: Array) -> "Value":
        return Value("matrix", matrix.shape[1], (self,), np.asarray(matrix, float))

    def __getitem__(self, places: Any) -> "Value":
        taken = np.atleast_1d(np.arange(self.width)[places])
        return Value("take", len(taken), (self,), taken)

    def clipped(self, low: Operand, high: Operand) -> "Value":
        return apply("min", apply("max", self, low), high)

    def total(self) -> "Value":
        return self @ np.ones((self.width, 1))

    def called(self, name: str) -> "Value":
        self.name = name
        return self

    def becomes(self, value: "Value") -> "Value":
        """Give this state the `value` on the next row, and return that value."""
        assert self.operation == "state" and value.width == self.width
        self.detail = value
        return value


def given(name: str, width: int) -> Value:
    """An input. NaN stands for a blank."""
    return Value("input", width, name=name)


def state(name: str, width: int) -> Value:
    """What the row before left behind: zeros on the first row."""
    return Value("state", width, name=name)


def apply(operation: str, *operands: Operand) -> Value:
    arguments = tuple(
        each if isinstance(each, Value) else Value("constant", np.size(each), detail=np.ravel(each) * 1.0)
        for each in operands
    )
    widths = [each.width for each in arguments]
    width = sum(widths) if operation == "join" else 1 if operation in REDUCTIONS else max(widths)
    return Value(operation, width, arguments)


def join(*parts: Value) -> Value:
    return apply("join", *parts) if len(parts) > 1 else parts[0]


def where(truth: Operand, then: Operand, otherwise: Operand) -> Value:
    return apply("where", truth, then, otherwise)


@dataclass(frozen=True)
class Form:
    results: Mapping[str, Value]

    @cached_property
    def values(self) -> list[Value]:
        """All that the results need, on this row or a later one. Each comes after its arguments."""
        ordered: dict[Value, None] = {}
        wanted = list(self.results.values())

        def visit(value: Value) -> None:
            if value not in ordered:
                for argument in value.arguments:
                    visit(argument)
                ordered[value] = None
                if value.operation == "state":
                    wanted.append(value.detail)

        for value in wanted:
            visit(value)
        return list(ordered)

    def of_kind(self, operation: str) -> list[Value]:
        return [value for value in self.values if value.operation == operation]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Inputs and results are (runs, rows, width)."""
        rows = list(self.rows(inputs))
        return {name: np.stack([row[name] for row in rows], axis=1) for name in self.results}

    def rows(self, inputs: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
        """The same a row at a time, as (runs, width)."""
        runs, rows, _ = next(iter(inputs.values())).shape
        states, read = self.of_kind("state"), self.of_kind("input")
        known = {each: each.detail[None] for each in self.of_kind("constant")}
        known |= {each: np.zeros((runs, each.width)) for each in states}
        steps = [value for value in self.values if value.arguments]
        for row in range(rows):
            known |= {each: inputs[each.name][:, row] for each in read}
            for value in steps:
                known[value] = _computed(value, [known[each] for each in value.arguments])
            yield {name: known[value] for name, value in self.results.items()}
            known |= {each: known[each.detail] for each in states}


def _computed(value: Value, arguments: list[Array]) -> Array:
    if value.operation == "take":
        return arguments[0][:, value.detail]
    if value.operation == "matrix":
        return arguments[0] @ value.detail
    return NUMPY[value.operation](*arguments)
