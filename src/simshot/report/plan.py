"""The next tests, in words."""

from dataclasses import dataclass
from typing import Self

from simshot.operating.planning.suggest import suggest
from simshot.predictor.predictor import Predictor

TESTS = 3


@dataclass(frozen=True)
class Plan:
    steps: list[str]  # how to make each test
    sentences: list[str]  # the same, with what it should teach
    notes: list[str]  # what they should gain together, or why there are none

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        try:
            table = suggest(predictor, TESTS)
        except Exception as error:  # a user's simulator may raise anything, and the rest of the report stands
            return cls([], [], [f"No tests could be planned: {error}"])
        sentences, purposes = table.attrs["tests"], [each for each in table.iloc[:, -1] if each]
        steps = [each.removesuffix(why).strip() for each, why in zip(sentences, purposes, strict=True)]
        return cls(steps, sentences, table.attrs["notes"])
