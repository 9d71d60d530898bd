"""A virtual plant, which stands in for private plant data. Everything that it gives is synthetic.

It differs from the simulator in structure, so no calibration can make the two equal. Its figures were fixed
before any model was tuned, and a regression test pins its log: do not adjust them to suit a model.
"""

from collections.abc import Mapping
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from simshot.data.dataset import Dataset
from simshot.data.rows import Array
from simshot.errors import SimshotError
from simshot.simulators.base import Named

from .batch import fixed_point
from .column import Column, Distilled
from .flowsheet import Glycerin
from .holdup import lag
from .mixture import ZERO_CELSIUS, Mixture
from .streams import GLYCEROL, INERT, MOLAR_MASS, WATER
from .units import FEED_ACID

ROWS_PER_HOUR, ROWS_PER_SAMPLE = 6, 12
OUTPUTS = ["production", "product_water"]

# The plant uses the middle 60% of each range.
SET_POINTS = {
    "feed_flow": (3700, 4500),
    "top_pressure": (3, 10),
    "top_temperature": (120, 125),
    "side_temperature": (70, 110),
    "boilup": (15, 35),
    "evaporator_heating": (145, 160),
}
WANDERING = {"feed_water": (10, 19), "feed_temperature": (30, 70), "feed_mong": (1, 2), "feed_salt": (0, 5)}
STEP_HOURS = (2, 12)
WANDER_HOURS = 8  # the feed's correlation time


class Sensor(NamedTuple):
    """It reads gain × truth + offset. Noise is one standard deviation."""

    gain: float = 1.0
    offset: float = 0.0
    noise: float = 0.0
    relative_noise: float = 0.0


THERMOMETER = Sensor(offset=1.0, noise=0.1)
GAUGE = Sensor(offset=0.4, noise=0.02)
FLOWMETER = Sensor(gain=1.01, relative_noise=0.002)
ANALYSER = Sensor(noise=0.1)
SENSORS = {
    "feed_glycerol": ANALYSER,
    "feed_water": ANALYSER,
    "feed_flow": FLOWMETER,
    "feed_temperature": THERMOMETER,
    "column_feed": FLOWMETER,
    "bottom_temperature": THERMOMETER,
    "top_pressure": GAUGE,
    "top_temperature": THERMOMETER,
    "bottom_pressure": GAUGE,
    "side_temperature": THERMOMETER,
    "boilup": Sensor(relative_noise=0.002),  # a ratio of two flows, whose biases cancel
    "evaporator_heating": THERMOMETER,
    "production": Sensor(gain=1.01, relative_noise=0.003),
    "product_water": Sensor(relative_noise=0.02),
}


class TruePhysics(Glycerin):
    """The flowsheet with other activity coefficients, losses, and a side reaction in the sump."""

    mixture = Mixture("static_cell")
    heat_loss = 0.02
    entrainment = 0.001

    def distil(self, column: Column) -> Distilled:
        """2 glycerol → diglycerol + water: 0.5% of the feed's glycerol at 170 °C, doubling every 10 K."""

        def at(bottom_temperature: Array) -> Distilled:
            reacted = column.feed[GLYCEROL] * 0.005 * 2 ** ((bottom_temperature - ZERO_CELSIUS - 170) / 10)
            feed = column.feed.copy()
            feed[GLYCEROL] -= reacted
            feed[WATER] += reacted / 2
            feed[INERT] += reacted * (MOLAR_MASS[GLYCEROL] - MOLAR_MASS[WATER] / 2)
            return Glycerin.distil(self, column._replace(feed=feed))

        guess = np.full_like(column.boilup, ZERO_CELSIUS + 170)
        return at(fixed_point(lambda temperature: at(temperature).bottom_temperature, guess))


class VirtualPlant:
    """One history of the plant. All values are as its biased sensors read them, in the process's units.

    Fouling and every random stream follow the clock, so a longer log begins with the shorter one exactly.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self._physics = TruePhysics()

    def noise_free_log(self, hours: float) -> pd.DataFrame:
        """`time_h`, and every input, reading and output on every row, before noise is added."""
        clock = np.arange(round(hours * ROWS_PER_HOUR)) / ROWS_PER_HOUR
        inputs = {name: self._stepped(name, clock) for name in SET_POINTS}
        inputs |= {name: self._wandering(name, clock) for name in WANDERING}
        others = inputs["feed_water"] + inputs["feed_mong"] + inputs["feed_salt"] + FEED_ACID
        inputs["feed_glycerol"] = 100 - others
        truth = self._truth(inputs, clock, inputs["feed_mong"])
        results = _as_read(self._physics.follow(truth, 3600 * clock[None]))
        logged = inputs | {name: values[0] for name, values in results.items()}
        return pd.DataFrame({"time_h": clock} | {name: logged[name] for name in SENSORS})

    def with_noise(self, log: pd.DataFrame) -> pd.DataFrame:
        """What the plant records of a noise-free log: noisy values, and outputs only when sampled."""
        noisy = log.copy()
        for name, sensor in SENSORS.items():
            spread = sensor.noise + sensor.relative_noise * log[name]
            noisy[name] += spread * self._random(f"noise of {name}").standard_normal(len(log))
        noisy.loc[np.arange(len(log)) % ROWS_PER_SAMPLE != 0, OUTPUTS] = np.nan
        return noisy

    def settle(self, inputs: Mapping[str, ArrayLike], hour: float) -> dict[str, Array]:
        """The noise-free readings and outputs (cases,) at which the plant would settle; NaN if it cannot.

        `inputs` has the simulator's free inputs, as scalars or (cases,). The fouling and the feed's unlogged
        MONG stay as they are at `hour`.
        """
        clock = np.arange(round(hour * ROWS_PER_HOUR) + 1) / ROWS_PER_HOUR
        truth = self._truth(inputs, hour, self._wandering("feed_mong", clock)[-1])
        parameters = {name: truth[name] for name in self._physics.parameters}
        return _as_read(self._physics.settle(truth, parameters).values)

    def _truth(self, inputs: Mapping[str, ArrayLike], hour: Array | float, mong: Array) -> dict[str, Array]:
        """The true inputs and parameters behind what the sensors read."""
        truth = {name: np.asarray(known.nominal) for name, known in self._physics.parameters.items()}
        truth |= {
            "stage_efficiency": np.asarray(0.75),
            "pressure_drop_factor": np.asarray(1.4),
            "heat_transfer_factor": np.asarray(np.interp(hour, (0, 400), (0.85, 0.75))),
            "feed_mong": mong,
        }
        for name in self._physics.inputs:
            truth[name] = (np.asarray(inputs[name], float) - SENSORS[name].offset) / SENSORS[name].gain
        return truth

    def _random(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, crc32(purpose.encode())])

    def _stepped(self, name: str, clock: Array) -> Array:
        shortest, longest = STEP_HOURS
        lengths, levels = self._random(name).random((int(clock[-1] / shortest) + 1, 2)).T
        ends = np.cumsum(shortest + (longest - shortest) * lengths)
        return _in_middle(SET_POINTS[name], levels[np.searchsorted(ends, clock, side="right")])

    def _wandering(self, name: str, clock: Array) -> Array:
        """An Ornstein-Uhlenbeck process of unit variance, mapped to be uniform over the range."""
        kicks = self._random(name).standard_normal(len(clock) + 1)
        decay = np.exp(-1 / (WANDER_HOURS * ROWS_PER_HOUR))
        kicks[1:] *= np.sqrt((1 + decay) / (1 - decay))
        time = np.arange(len(kicks))[None] / ROWS_PER_HOUR
        return _in_middle(WANDERING[name], ndtr(lag(kicks[None, None], time, WANDER_HOURS)[0, 0, 1:]))


def operate(seed: int = 0, train_hours: float = 200, test_hours: float = 200) -> Dataset:
    """The plant's log: a row every 10 minutes and both outputs every 2 hours. The test log continues it."""
    train_rows = round(train_hours * ROWS_PER_HOUR)
    if train_rows < 1 or test_hours < 0 or seed < 0:
        raise SimshotError(
            "query.builtin needs train_hours above zero, and test_hours and seed of zero or more; "
            f"it has {train_hours}, {test_hours} and {seed}."
        )
    plant = VirtualPlant(seed)
    noise_free = plant.noise_free_log(train_hours + test_hours)
    log = plant.with_noise(noise_free)
    if len(log) == train_rows:
        return Dataset(log, synthetic=True)
    return Dataset(
        train=log.iloc[:train_rows],
        test=log.iloc[train_rows:].reset_index(drop=True),
        synthetic=True,
        test_noise_free=noise_free[OUTPUTS].iloc[train_rows:].reset_index(drop=True),
    )


def _in_middle(limits: tuple[float, float], share: Array) -> Array:
    low, high = limits
    return low + (high - low) * (0.2 + 0.6 * share)


def _as_read(truth: Named) -> dict[str, Array]:
    return {name: SENSORS[name].gain * values + SENSORS[name].offset for name, values in truth.items()}
