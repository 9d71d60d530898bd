"""Made-up runs to ask a model about: some like the plant's own, and some from anywhere in range."""

from dataclasses import dataclass

import numpy as np

from simshot.data.rows import Array, Rows
from simshot.operating.export.columns import as_cells, limits, output_columns
from simshot.operating.export.form import Form
from simshot.operating.export.ranges import EDGE, Ranges
from simshot.predictor.domain import vouched_for
from simshot.predictor.predictor import Predictor
from simshot.process import Process

AT_ENDS = 0.3  # the share of steps
LIVELIER = 1.5  # a dynamic plant may swing this much more than its record shows
WALK = 60  # steps from a row of the plant's to anywhere in range


@dataclass(frozen=True)
class Cases:
    coordinates: Array  # (runs, rows, coordinates)
    start: Array  # (runs, outputs) measured on the first row, or NaN
    usual: Array  # (runs,) whether it is like the plant's own

    def __getitem__(self, runs: Array | slice) -> "Cases":
        return Cases(self.coordinates[runs], self.start[runs], self.usual[runs])

    def rows(self, process: Process) -> Rows:
        runs, length, _ = self.coordinates.shape
        flat, y = (
            self.coordinates.reshape(runs * length, -1),
            np.full((runs, length, self.start.shape[1]), np.nan),
        )
        y[:, 0] = self.start
        time = np.tile(np.arange(length) * (process.step_s or 0.0), runs)
        time = flat[:, -1] if process.traits.time_is_input else time
        run = np.arange(runs).repeat(length)
        return Rows.of(process, flat[:, : len(process.inputs)], y.reshape(len(flat), -1), time, run)


class Inventor:
    def __init__(self, predictor: Predictor, ranges: Ranges) -> None:
        assert predictor.rows
        self.process, self.ranges, self.columns = predictor.process, ranges, ranges.reading.columns
        self.rng, self.record = np.random.default_rng(0), predictor.filled(predictor.rows)
        self.plant = self.record.coordinates(self.process)
        self.anchors = np.flatnonzero(vouched_for(self.process, self.record))
        self.is_free = np.ptp(self.plant, axis=0) > 0  # a level or a constant is only ever copied
        self.possible = np.empty((2, self.plant.shape[1]))
        for column in self.columns:
            self.is_free[column.places] &= not column.levels
            self.possible[:, column.places] = np.array(column.possible)[:, None]
        self.possible = np.maximum(self.possible, ranges.floor)
        self.box = np.clip(ranges.box, *self.possible)
        self._distance = Form({"distance": ranges.distance})

    def inputs(self, cases: Cases) -> dict[str, Array]:
        """As a form takes them."""
        start = np.broadcast_to(cases.start[:, None], (*cases.coordinates.shape[:2], cases.start.shape[1]))
        return {"inputs": as_cells(self.columns, cases.coordinates), "start": start}

    def cases(self, runs: int, length: int, beyond: float = 0.0) -> Cases:
        """Every other run is usual. A share `beyond` of all are stretched out of range."""
        usual, traits = np.arange(runs) % 2 == 0, self.process.traits
        x = self._like_the_plant(runs, length if traits.has_memory else 1)
        x[~usual] = self._in_steps(x[~usual]) if traits.has_memory else self._walked(x[~usual, 0])[:, None]
        stretched = self.rng.random(runs) < beyond
        x[stretched], usual = self._stretched(x[stretched]), usual & ~stretched
        if traits.time_is_input:
            x = x.repeat(length, axis=1)
            x[..., -1] = np.sort(self._times(usual, length)) * (1 + stretched[:, None] / 2)
        if traits.has_memory and self.process.start_rows:
            x[usual] = self._started_up(x[usual])
        return Cases(x, self._starts(usual), usual)

    def _times(self, usual: Array, length: int) -> Array:
        """(runs, length) on a curve: near those at which the plant was sampled, or any from zero on."""
        shape = len(usual), length
        near = self.plant[self.rng.choice(self.anchors, shape), -1] * self.rng.uniform(0.9, 1.1, shape)
        anywhere = np.maximum(self.rng.uniform(-0.02, 1, shape), 0) * self.box[1, -1]
        return np.where(usual[:, None], near, anywhere)

    def _stretches(self, runs: int, length: int) -> Array:
        """(runs, length, coordinates) of the record, each around a label. At an end, it runs backwards."""
        anchors = self.rng.choice(self.anchors, runs)
        edges = np.array([0, *(run.stop for run in self.record.runs)])
        run = np.searchsorted(edges, anchors, side="right")
        first, size = edges[run - 1, None], (edges[run] - edges[run - 1])[:, None]
        place = (anchors[:, None] - first + np.arange(length) - length // 2) % (2 * size)
        return self.plant[first + np.minimum(place, 2 * size - 1 - place)]

    def _like_the_plant(self, runs: int, length: int) -> Array:
        """Blends of two stretches that keep the inputs' spread, correlation and rhythm."""
        one, other = self._stretches(runs, length), self._stretches(runs, length)
        angle, centre = self.rng.uniform(-1, 1, (runs, 1, 1)) * np.pi / 4, self.ranges.region.centre
        swings = np.cos(angle) * (one - centre) + np.sin(angle) * (other - centre)
        ends = np.clip([self.plant.min(axis=0), self.plant.max(axis=0)], *self.box)
        if self.process.traits.has_memory:  # a short record lacks the rare pushes that drive a state far
            swings, ends = swings * self.rng.uniform(1, LIVELIER, angle.shape), self.box
        return np.where(self.is_free, np.clip(centre + swings, *ends), one)

    def _walked(self, x: Array) -> Array:
        """(rows, coordinates) after a random walk that never leaves the range, and so fills it evenly."""
        count, width = x.shape
        for step in range(WALK):
            one, other = self._stretches(2 * count, 1).reshape(2, count, width)
            if step % 2:  # along the inputs' correlation
                tried = x + self.is_free * (one - other) * self.rng.random((count, 1)) ** 2
            else:
                anew = self.rng.random(x.shape) < max(1 / width, 4 / WALK)
                anew[:, ~self.is_free] = self.rng.random((count, 1)) < 0.2  # levels change together
                tried = np.where(anew, np.where(self.is_free, self._within(self.box, count), one), x)
            x = np.where(self._in_range(tried)[:, None], tried, x)
        return x

    def _in_range(self, x: Array) -> Array:
        """(rows,) were each row held."""
        blank = np.full((len(x), len(self.process.outputs)), np.nan)
        distance = self._distance.run(self.inputs(Cases(x[:, None], blank, np.ones(len(x), bool))))[
            "distance"
        ]
        return (distance.ravel() <= EDGE) & (x == np.clip(x, *self.possible)).all(axis=1)

    def _in_steps(self, x: Array) -> Array:
        """Runs that jump about the range, each at its own pace, with some of the plant's movement left."""
        runs, length, _ = x.shape
        pace = (2.0 * self.process.memory_rows) ** -self.rng.uniform(0.3, 1, (runs, 1))
        jumps = self.rng.random((runs, length)) < pace
        jumps[:, 0] = True
        held = self._towards_ends(self._walked(x[jumps]))[jumps.cumsum() - 1].reshape(x.shape)
        return held + self.is_free * (x - held) * np.maximum(self.rng.uniform(-0.5, 0.5, (runs, 1, 1)), 0)

    def _towards_ends(self, x: Array) -> Array:
        """Plants often rest with inputs at an end of their range, as when a heater is off."""
        ends = np.where(self.rng.random(x.shape) < 0.6, self.plant.min(axis=0), self.plant.max(axis=0))
        moved = self.is_free & (self.rng.random(x.shape) < 0.7) & (self.rng.random((len(x), 1)) < AT_ENDS)
        tried = np.where(moved, ends, x)
        return np.where(self._in_range(tried)[:, None], tried, x)

    def _stretched(self, x: Array) -> Array:
        """So that a student does not go astray just outside the range."""
        runs, _, width = x.shape
        shifted = self.rng.random((runs, 1, width)) < max(1 / width, 0.2)
        shift = shifted * self.rng.normal(0, 0.25, (runs, 1, width)) * np.ptp(self.box, axis=0)
        wider = (x - self.ranges.region.centre) * self.rng.uniform(0, 0.5, (runs, 1, 1))
        return np.clip(x + self.is_free * (wider + shift), *self.possible)

    def _within(self, box: Array, count: int) -> Array:
        return self.rng.uniform(box[0], box[1], (count, box.shape[1]))

    def _starts(self, usual: Array) -> Array:
        """Two runs in three have a measured start. A usual one lies near a start of the plant's own."""
        if not self.process.start_rows:
            return np.full((len(usual), len(self.process.outputs)), np.nan)
        box, own = self.ranges.start_box, self.record.given[np.isfinite(self.record.given).all(axis=1)]
        starts = self._within(box, len(usual))
        if len(own):
            near = self.rng.choice(own, len(usual)) + (starts - box.mean(axis=0)) / 3
            starts[usual] = np.clip(near, *box)[usual]
        starts[np.arange(len(usual)) // 2 % 3 == 0] = np.nan
        return np.clip(starts, *limits(output_columns(self.process)))

    def _started_up(self, x: Array) -> Array:
        """Runs that first rest where one of the plant's began: often a corner, which no blend starts in."""
        runs, length, _ = x.shape
        firsts = self.rng.choice([run.start for run in self.record.runs], (runs, 1))
        resting = np.arange(length) < self.rng.uniform(0, self.process.memory_rows / 2, (runs, 1))
        return np.where(resting[..., None], self.plant[firsts], x)
