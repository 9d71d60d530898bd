"""What a regression says of one target, and how sure it is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simshot.data.rows import Array

BLOCK_ROWS = 256  # keeps the work in the processor's cache, and memory flat


@dataclass(frozen=True)
class Estimate:
    mean: Array  # (rows,)
    lasting: (
        Array  # the variance (rows,), or the joint covariance (rows, rows), of what more labels would teach
    )
    passing: Array  # (rows,) the variance of what they would not: noise, drift, and differences between runs

    @classmethod
    def exact(cls, mean: Array, joint: bool) -> Self:
        return cls(mean, np.zeros((len(mean),) * (1 + joint)), np.zeros(len(mean)))

    @classmethod
    def by_blocks(
        cls, estimate: Callable[[Array], Self], count: int, joint: bool, wanted: Array | None
    ) -> Self:
        """Calls `estimate` on a few row numbers at a time. Rows that are not `wanted` are left blank."""
        if joint:
            return estimate(np.arange(count))
        whole = cls(*np.full((3, count), np.nan))
        index = np.arange(count) if wanted is None else np.flatnonzero(wanted)
        for start in range(0, len(index), BLOCK_ROWS):
            part = estimate(block := index[start : start + BLOCK_ROWS])
            whole.mean[block], whole.lasting[block], whole.passing[block] = (
                part.mean,
                part.lasting,
                part.passing,
            )
        return whole

    def __add__(self, other: Self) -> Self:
        """Of the sum of two independent targets."""
        return type(self)(self.mean + other.mean, self.lasting + other.lasting, self.passing + other.passing)

    @property
    def joint(self) -> bool:
        return self.lasting.ndim == 2

    @property
    def variance(self) -> Array:
        """(rows,) of a measurement about the mean."""
        return np.maximum(np.diag(self.lasting) if self.joint else self.lasting, 0) + self.passing

    def scaled(self, factor: Array) -> Self:
        """With each row's deviation multiplied by its (rows,) factor, and the same mean."""
        return type(self)(
            self.mean, self.lasting * products(factor[:, None], self.joint), self.passing * factor**2
        )


def products(factors: Array, joint: bool) -> Array:
    """The covariance, or only the variances, of (rows, any) factors times standard normal numbers."""
    return factors @ factors.T if joint else np.einsum("ij,ij->i", factors, factors)
