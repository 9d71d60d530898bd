"""Columns of the plant's table that hold an outside simulator's predictions for each row."""

from typing import Self

from simshot.process import Process
from simshot.simulators.base import Named, Simulator


class Columns(Simulator):
    """Gives each output as the input that predicts it."""

    def __init__(self, columns: dict[str, str]) -> None:
        self.results, self.inputs = tuple(columns), tuple(columns.values())

    @classmethod
    def of(cls, process: Process) -> Self | None:
        return cls(process.predictions) if process.predictions else None

    def steady(self, inputs: Named, parameters: Named) -> Named:
        return {result: inputs[name] for result, name in zip(self.results, self.inputs, strict=True)}
