"""How much the error at each row matters: everywhere alike, or where a problem's answer may lie."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.models.belief import Belief
from simshot.operating.advice.settings import Problem
from simshot.operating.planning.options import Options
from simshot.operating.planning.requirements import Requirements
from simshot.predictor.predictor import Predictor

DRAWS = 400


@dataclass(frozen=True)
class Aims:
    weights: Array  # (aims, outputs)
    from_now: Array  # (outputs,) whether what matters is the change from the last row, and not the level

    @classmethod
    def everywhere(cls, options: Options, met: Array, measured: Array) -> Self:
        """`met` (rows,) says where the plant may run, and `measured` (outputs,) what a test will report."""
        weights = met[options.aims] if met[options.aims].any() else np.ones(len(options.aims))
        return cls(np.outer(weights / weights.sum(), measured), np.zeros(len(measured), bool))

    @classmethod
    def of_problem(
        cls, predictor: Predictor, problem: Problem, options: Options, belief: Belief, rules: Requirements
    ) -> Self:
        """Each aim counts by its chance of being the answer, among plants drawn from the model's belief."""
        aims, outputs = options.aims, predictor.process.outputs
        if not (involved := np.isin(outputs, [problem.objective, *problem.constraints])).any():
            raise SimshotError("That problem names no output, so no test can serve it. Leave out --problem.")
        lasting = Belief(
            [
                replace(
                    each, mean=each.mean[aims], lasting=each.lasting[np.ix_(aims, aims)], passing=0.0 * aims
                )
                for each in belief.outputs
            ]
        )
        drawn = lasting.samples(DRAWS, predictor.intervals.usable_degrees, np.random.default_rng(0))
        plants = np.concatenate([np.tile(options.rows.x[aims], (DRAWS, 1, 1)), drawn], axis=-1)
        loss = plants[..., rules.names.index(problem.objective)] * (
            -1 if problem.direction == "maximise" else 1
        )
        shortfall = np.where(np.isnan(drawn).any(axis=-1), np.inf, rules.shortfall(plants))
        chance = np.bincount(np.lexsort([loss, shortfall])[:, 0], minlength=len(aims)) / DRAWS
        compared = [each.name for each in rules.constraints if each.level == "now"]
        weights = chance + 1 / (
            DRAWS * len(aims)
        )  # one more draw, shared by all, decides if nothing else does
        return cls(np.outer(weights, involved), np.isin(outputs, compared))
