"""What advice consists of. `dataclasses.asdict` of an `Advice` is its JSON.

Numbers are in the process's units. One that is not known is NaN, which JSON shows as null.
"""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["move", "trial", "do not move", "no feasible point"]


@dataclass(frozen=True)
class Sensitivity:
    """The settled change of an output for one unit of an input.

    Readings follow the input. If the input is itself a reading, everything else is held still.
    """

    output: str
    input: str
    role: str  # the input's
    unit: str  # such as "kg/h per °C"
    slope: float
    low: float  # the slope's 90% range
    high: float
    simulator: float  # the untouched simulator's slope
    disagree: bool  # the two have opposite signs, and neither is negligible
    span: float  # the width of the input's limits: slope × span compares one input with another


@dataclass(frozen=True)
class Value:
    """One variable, settled before and after the move. `low` to `high` is the 90% range of `change`."""

    name: str
    unit: str
    current: float
    proposed: float
    change: float
    low: float
    high: float
    proposed_low: float  # the 90% range of `proposed`; for a set-point, of the value that meets the targets
    proposed_high: float


@dataclass(frozen=True)
class Proposal:
    """The answer to one problem, or to the targets. Only a move, a trial or a `first_step` is to be made.

    With "do not move", every proposed value is the current one. With "no feasible point", they are those of
    the nearest point. A trial promises nothing, so the outputs' proposed values are NaN.
    """

    problem: str
    goal: str  # the problem in words
    objective: str
    status: Status
    summary: str  # the answer in a sentence or two
    moves: list[Value]  # the free variables
    readings: list[Value]  # they follow the moves; their changes have no range
    outputs: list[Value]
    binding: list[str]  # in words, what stops a larger gain, or what cannot be met
    domain: str  # of the proposed point: plant, simulator or outside
    targets: dict[str, float] = field(default_factory=dict)
    misses: dict[str, float] = field(default_factory=dict)  # how far each lies above what is asked of it
    destination: list[Value] = field(default_factory=list)  # for a trial, the set-points for the targets
    stops: list[str] = field(default_factory=list)  # in words, what keeps the nearest point from being nearer
    first_step: bool = False  # the nearest point is a backed step towards one that meets every constraint
    broken_now: list[str] = field(default_factory=list)  # in words, what may not be met without the move


@dataclass(frozen=True)
class Advice:
    process: str
    model: str
    synthetic: bool  # whether the model learnt from synthetic data
    basis: str  # in words, the state that the figures are for
    domain: str  # of that state
    proposals: list[Proposal]
    sensitivities: list[Sensitivity]
    notes: list[str]
    drifted: bool = False  # whether the results that came with the rows contradict the model
