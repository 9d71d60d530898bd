"""In plain words, what each test should teach."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.models.belief import Belief
from simshot.operating.planning.choosing import Doubt
from simshot.operating.planning.operating_range import OperatingRange, significant
from simshot.operating.planning.options import Options
from simshot.operating.planning.requirements import Requirements
from simshot.predictor.predictor import Predictor
from simshot.simulators.replay import replay

EDGE = 0.25  # a value within this share of an end of its range is called high or low
MOST_NAMED = 3
SLIGHT = 0.01  # of the squared error


@dataclass(frozen=True)
class Purposes:
    predictor: Predictor
    where: OperatingRange
    options: Options
    belief: Belief
    rules: Requirements
    doubts: dict[str, Doubt]

    def of_tests(self, chosen: list[list[int]]) -> list[str]:
        process, options = self.predictor.process, self.options
        ends = options.last_samples[options.test[[samples[0] for samples in chosen]]]
        values = np.hstack([options.rows.x, self.belief.mean])
        widths = np.hstack(
            [0 * options.rows.x, self.predictor.intervals.factor * np.sqrt(self.belief.variance)]
        )
        outputs = [self._most_taught(list(chain(*chosen[:n])), each) for n, each in enumerate(chosen)]
        tests = options.rows[ends]
        texts = []
        for end, output, parameter, x in zip(
            ends, outputs, self._parameters(tests, outputs), tests.coordinates(process), strict=True
        ):
            column = self.rules.names.index(output)
            width = widths[end, column] if self._has_results else 0.0  # a prior's is too rough to state
            expected = _amount(values[end, column], width, process.variables[output].unit)
            if process.traits.time_is_input:
                expected += f" at {x[-1] / process.seconds_per_time_unit:g} {process.time_unit}"
            missed, doubtful = self.rules.at_risk(values, widths, end)
            sentences = [
                f"Shows {output} {self._place(x)}, where the model expects {expected}.",
                *[f"It bears most on the simulator's {parameter}."] * bool(parameter),
                *[f"It is expected to miss: {'; '.join(missed)}."] * bool(missed),
                *[f"It may miss: {'; '.join(doubtful)}."] * bool(doubtful),
            ]
            texts.append(" ".join(sentences))
        return texts

    def of_batch(self, chosen: list[list[int]], scope: str) -> str:
        """The fall of the root-mean-square error, by the model's own account."""
        removed = {name: doubt.removed(list(chain(*chosen))) for name, doubt in self.doubts.items()}
        if max(removed.values()) < SLIGHT:
            return f"By the model's own account, so few tests will hardly lower its error {scope}."
        falls = [f"{1 - np.sqrt(max(1 - share, 0)):.0%} for {name}" for name, share in removed.items()]
        return f"By the model's own account, these tests should lower its error {scope} by {_listed(falls)}."

    @property
    def _has_results(self) -> bool:
        return bool(self.where.rows.labelled.any())

    def _most_taught(self, before: list[int], samples: list[int]) -> str:
        gains = {
            name: each.removed(before + samples) - each.removed(before) for name, each in self.doubts.items()
        }
        return max(gains, key=gains.__getitem__)

    def _place(self, coordinates: Array) -> str:
        """What sets a test apart: the conditions nearest to an end of their range, and its levels."""
        process, where = self.predictor.process, self.where
        x = dict(zip(process.inputs, coordinates, strict=False))
        varies = np.ptp(self.options.rows.x[self.options.samples], axis=0) > 0
        offsets = {
            name: (x[name] - low) / (high - low) - 0.5
            for name, low, high, moves in zip(process.inputs, *where.box, varies, strict=True)
            if moves and high > low and process.variables[name].role != "reading"
            if process.variables[name].equals is None
        }
        extreme = sorted(
            (n for n in offsets if abs(offsets[n]) >= 0.5 - EDGE), key=lambda n: -abs(offsets[n])
        )
        sides = ("low", "high") if where.present is None else ("lower", "higher")
        words = [f"{sides[bool(offsets[name] > 0)]} {name}" for name in extreme[:MOST_NAMED]]
        levels = [f"{tag} {each[n]}" for tag, each in process.levels.items() for n in each if x[n] == 1]
        place = f"at {_listed(words)}" if words else "away from the extremes"
        place += f" for {_listed(levels)}" if levels else ""
        is_new = self._has_results and self.predictor.domain.label(coordinates[None])[0] != "plant"
        return place + ", beyond the results so far" * bool(is_new)

    def _parameters(self, tests: Rows, outputs: list[str]) -> list[str]:
        """For each test, the parameter whose range moves its output most; or '' if none does."""
        process, physics = self.predictor.process, self.predictor.model.calibrated()
        if physics is None:
            return [""] * len(tests)
        names = list(physics.estimates)
        ends = {
            name: np.array(
                [each[end if name == moved else "value"] for end in ("low", "high") for moved in names]
            )
            for name, each in physics.estimates.items()
        }
        alone = Rows.of(process, tests.x, time=tests.time, run=np.arange(len(tests)))
        results = replay(physics.simulator, process, alone, ends, settled=process.traits.has_memory)
        simulated = np.array([results[output][:, test] for test, output in enumerate(outputs)])
        moves = np.nan_to_num(np.abs(simulated[:, : len(names)] - simulated[:, len(names) :]))
        return [names[each.argmax()] if each.any() else "" for each in moves]


def _amount(value: float, width: float, unit: str) -> str:
    """To the second digit of the width."""
    if not 0 < width < np.inf:
        return f"{significant(np.array(value), 3):g} {unit}".strip()
    decimals = 1 - int(np.floor(np.log10(width)))
    return f"{round(value, decimals) + 0.0:.12g} ± {round(width, decimals):.12g} {unit}".strip()


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
