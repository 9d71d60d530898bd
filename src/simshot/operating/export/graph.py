"""The form as an ONNX model."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from simshot.operating.export.columns import Column, output_columns
from simshot.operating.export.form import Form, Value
from simshot.operating.export.portable import Portable
from simshot.operating.export.ranges import WORDS

OPSET, IR_VERSION = 13, 7  # of 2020, so that an old runtime serves
OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "min": "Min", "max": "Max", "abs": "Abs"}
OPERATORS |= {"sqrt": "Sqrt", "exp": "Exp", "log": "Log", "tanh": "Tanh"}
WHOLE_NUMBERS = ("range_check", "at_fault")
MEANINGS = {
    "inputs": "The columns in the metadata's `inputs`. A text is the number of its level. A blank is NaN.",
    "start": "The outputs as measured on a run's first row, or NaN. On other rows it is not read.",
    "state": "Zeros to begin a run, and then the last call's `next_state`.",
    "prediction": "The columns in the metadata's `outputs`. NaN if an input is blank or not valid.",
    "low": "The lower end of the 90% interval.",
    "high": "The upper end of the 90% interval.",
    "range_check": "0 in range. The metadata's `range_check` explains the others.",
    "at_fault": "The column of `inputs`, followed by those of `start`, that fails the range check, or -1.",
    "next_state": "To give as `state` in the next call.",
}


def write(portable: Portable, path: Path) -> None:
    model = helper.make_model(
        Graph(portable.form).whole(portable.process.name),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="simshot",
        doc_string="\n".join(portable.notes),
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in _metadata(portable).items()})
    path.write_bytes(model.SerializeToString())


def _metadata(portable: Portable) -> dict[str, Any]:
    def described(column: Column, ends: list[float]) -> dict[str, Any]:
        return {"name": column.name, "unit": column.unit} | (
            {"levels": column.levels} if column.levels else {"range": ends}
        )

    process, count = portable.process, len(portable.inputs)
    given = list(map(described, portable.inputs + portable.starts, portable.ranges.T.tolist()))
    outputs = [
        {"name": column.name, "unit": column.unit, "added_error": added.error, "own_error": added.own_error}
        for column, added in zip(output_columns(process), portable.added, strict=True)
    ]
    checks = {int(check): words.rstrip(": ") for check, words in WORDS.items()}
    dynamic = {"start": given[count:], "step_s": process.step_s, "memory_rows": process.memory_rows}
    return {"inputs": given[:count], "outputs": outputs, "range_check": checks} | (
        dynamic if process.traits.has_memory else {}
    )


class Graph:
    """Every tensor is of doubles, (rows, width). No user's name is a tensor's, so any name will do."""

    def __init__(self, form: Form) -> None:
        self.form, self.states = form, form.of_kind("state")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.names: dict[Value, str] = {}
        for value in form.values:
            self.names[value] = self._translated(value, *(self.names[each] for each in value.arguments))

    def whole(self, name: str) -> Any:
        inputs = [_port(each.name, each.width) for each in self.form.of_kind("input")]
        outputs = [self._output(*result) for result in self.form.results.items()]
        if width := sum(each.width for each in self.states):
            self._node(
                "Concat", *(self.names[each.detail] for each in self.states), axis=1, into="next_state"
            )
            inputs, outputs = [*inputs, _port("state", width)], [*outputs, _port("next_state", width)]
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants)

    def _output(self, name: str, value: Value) -> Any:
        if name not in WHOLE_NUMBERS:
            self._node("Identity", self.names[value], into=name)
            return _port(name, value.width)
        flat = self._node("Squeeze", self.names[value], self._constant([1]))
        self._node("Cast", flat, to=TensorProto.INT64, into=name)
        return helper.make_tensor_value_info(name, TensorProto.INT64, ["rows"], MEANINGS[name])

    def _translated(self, value: Value, *arguments: str) -> str:
        node = self._node
        match value.operation:
            case "input":
                return value.name
            case "constant":
                return self._constant(value.detail)
            case "state":
                first = sum(each.width for each in self.states[: self.states.index(value)])
                return node("Gather", "state", self._constant(first + np.arange(value.width)), axis=1)
            case "take":
                return node("Gather", *arguments, self._constant(value.detail), axis=1)
            case "matrix":
                return node("MatMul", *arguments, self._constant(value.detail))
            case "join":
                return node("Concat", *arguments, axis=1)
            case "above":
                return self._number(node("Greater", *arguments))
            case "equal":
                return self._number(node("Equal", *arguments))
            case "known":
                return self._number(node("Equal", *arguments, *arguments))  # NaN is not even itself
            case "where":
                return node("Where", node("Cast", arguments[0], to=TensorProto.BOOL), *arguments[1:])
            case "largest":
                return node("ReduceMax", *arguments, axes=[1])
            case "place_of_largest":
                return self._number(node("ArgMax", *arguments, axis=1))
            case "asinh":  # runtimes have it only in single precision
                root = node("Sqrt", node("Add", node("Mul", *arguments, *arguments), self._constant([1.0])))
                return node(
                    "Mul", node("Sign", *arguments), node("Log", node("Add", node("Abs", *arguments), root))
                )
        return node(OPERATORS[value.operation], *arguments)

    def _node(self, operator: str, *arguments: str, into: str = "", **attributes: Any) -> str:
        self.nodes.append(
            helper.make_node(operator, arguments, [into or f"step_{len(self.nodes)}"], **attributes)
        )
        return self.nodes[-1].output[0]

    def _number(self, name: str) -> str:
        return self._node("Cast", name, to=TensorProto.DOUBLE)

    def _constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def _port(name: str, width: int) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width], MEANINGS[name])
