"""Preheater → neutraliser → evaporator → surge tank → column → pump-around → receiver → product cooler.

Nothing is recycled, so each unit is solved for every row at once, and a hold-up delays what it passes on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from simshot.data.rows import Array
from simshot.simulators.base import Named, Parameter, Simulator

from . import streams, units
from .column import Column, Distilled, distil
from .holdup import lag
from .mixture import ZERO_CELSIUS, Mixture
from .streams import ENTHALPY, GLYCEROL, MONG

MILLIBAR = 100.0  # Pa
DESIGN_COLUMN_FEED, DESIGN_PRESSURE_DROP = 3550.0, 4.0  # kg/h, mbar
RESIDENCE_MINUTES = {"neutraliser": 40, "evaporator": 20, "surge_tank": 60, "sump": 480, "receiver": 25}

Hold = Callable[[str, Array], Array]  # what leaves the named vessel, from what enters: (quantities, cases)


@dataclass(frozen=True)
class Solution:
    """The results, with every stream and duty that crosses the plant's boundary."""

    results: dict[str, Array]
    entering: dict[str, Array]
    leaving: dict[str, Array]
    duties: dict[str, Array]  # kJ/h into the plant


class Glycerin(Simulator):
    """The textbook plant. docs/glycerin.md gives each variable's unit and every assumption."""

    inputs = (
        "feed_glycerol",
        "feed_water",
        "feed_flow",
        "feed_temperature",
        "top_pressure",
        "top_temperature",
        "side_temperature",
        "boilup",
        "evaporator_heating",
    )
    results = ("column_feed", "bottom_temperature", "bottom_pressure", "production", "product_water")
    parameters = MappingProxyType(
        {
            "stage_efficiency": Parameter(1.0, 0.4, 1.0),
            "pressure_drop_factor": Parameter(1.0, 0.5, 2.0),
            "heat_transfer_factor": Parameter(1.0, 0.5, 1.3),
            "water_activity_factor": Parameter(1.0, 0.5, 2.0),
            "holdup_factor": Parameter(1.0, 0.5, 2.0),
            "side_split": Parameter(0.8, 0.7, 0.9),
            "feed_mong": Parameter(1.5, 1.0, 2.0),
        }
    )

    mixture = Mixture("nominal")
    heat_loss = 0.0  # the share of each heater's duty
    entrainment = 0.0  # the share of the liquid that leaves the evaporator and the pump-around as mist

    def steady(self, inputs: Named, parameters: Named) -> Named:
        return self.solve({**inputs, **parameters}).results

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        return self.follow({**inputs, **{name: value[:, None] for name, value in parameters.items()}}, time)

    def follow(self, values: Named, time: Array) -> Named:
        """The results at (cases, rows) of `time`, from a settled start. Inputs and parameters broadcast."""
        values = {name: np.broadcast_to(value, time.shape) for name, value in values.items()}

        def hold(vessel: str, inflow: Array) -> Array:
            seconds = 60 * RESIDENCE_MINUTES[vessel] * values["holdup_factor"][:, :1]
            return lag(inflow.reshape(-1, *time.shape), time, seconds).reshape(inflow.shape)

        solution = self.solve({name: value.ravel() for name, value in values.items()}, hold)
        return {name: value.reshape(time.shape) for name, value in solution.results.items()}

    def solve(self, values: Named, hold: Hold = lambda vessel, inflow: inflow) -> Solution:
        """Solve every unit for (cases,) of inputs and parameters. By default the vessels are settled."""
        transfer = values["heat_transfer_factor"] * (1 - self.heat_loss)
        inlet = values["feed_temperature"] + ZERO_CELSIUS
        analysis = np.array([values["feed_water"], values["feed_glycerol"], values["feed_mong"]])
        feed, acid = units.crude(values["feed_flow"], analysis, inlet)
        warm = units.preheated_temperature(feed, inlet, transfer * units.PREHEATER_CONDUCTANCE)
        preheated = streams.liquid(feed[streams.VOLATILE], warm, feed[streams.INERT])
        neutral = units.neutralise(preheated, acid, warm)
        flow = streams.mass(neutral)
        mixed = flow * hold("neutraliser", neutral / flow)  # it overflows, so only the composition lags

        steam = values["evaporator_heating"] + ZERO_CELSIUS
        conductance = transfer * units.EVAPORATOR_CONDUCTANCE
        evaporator = units.Evaporator(mixed, steam, conductance, values["water_activity_factor"])
        evaporated = self._misted(units.evaporate(self.mixture, evaporator))
        column_feed = hold("surge_tank", hold("evaporator", evaporated.liquid))

        column = self._column(column_feed, values, hold)
        distilled = self.distil(column)
        side = values["side_temperature"] + ZERO_CELSIUS
        conditions = (side, column.top_pressure, column.efficiency, column.water_activity)
        bed = units.PumpAround(distilled.side_draw, distilled.overhead, *conditions)
        scrubbed = self._misted(units.pump_around(self.mixture, bed))
        received = hold("receiver", scrubbed.liquid)
        product = units.cool(received)

        return Solution(
            results={
                "column_feed": streams.mass(column_feed),
                "bottom_temperature": distilled.bottom_temperature - ZERO_CELSIUS,
                "bottom_pressure": column.bottom_pressure / MILLIBAR,
                "production": streams.mass(product),
                "product_water": streams.water_percent(product),
            },
            entering={"feed": feed, "caustic": neutral - preheated},
            leaving={
                "evaporated": evaporated.vapour,
                "vent": scrubbed.vapour,
                "residue": distilled.residue,
                "product": product,
            },
            duties={
                "preheater": (preheated - feed)[ENTHALPY],
                "evaporator": evaporated.duty,
                "reboiler": distilled.reboiler,
                "condenser": distilled.condenser,
                "column_walls": distilled.walls,
                "pump_around": scrubbed.duty,
                "product_cooler": (product - received)[ENTHALPY],
            },
        )

    def distil(self, column: Column) -> Distilled:
        return distil(self.mixture, column)

    def _column(self, feed: Array, values: Named, hold: Hold) -> Column:
        # The packing's pressure drop goes with the square of its load.
        load = streams.mass(feed) / DESIGN_COLUMN_FEED
        drop = DESIGN_PRESSURE_DROP * values["pressure_drop_factor"] * np.square(load)
        # The sump's MONG fraction moves slowly, so the stages see the MONG flow that would sustain the
        # present fraction. The residue is nearly proportional to glycerol / boilup, and the constant cancels.
        residue = feed[GLYCEROL] / np.where(values["boilup"] > 0, values["boilup"], np.nan)
        sustained = feed.copy()
        sustained[MONG] = residue * hold("sump", feed[None, MONG] / residue)[0]
        return Column(
            feed=sustained,
            top_temperature=values["top_temperature"] + ZERO_CELSIUS,
            top_pressure=values["top_pressure"] * MILLIBAR,
            bottom_pressure=(values["top_pressure"] + drop) * MILLIBAR,
            boilup=values["boilup"],
            side_split=values["side_split"],
            efficiency=values["stage_efficiency"],
            water_activity=values["water_activity_factor"],
            heat_loss=np.full_like(load, self.heat_loss),
        )

    def _misted(self, unit: units.Separated) -> units.Separated:
        mist = self.entrainment * unit.liquid
        return units.Separated(unit.liquid - mist, unit.vapour + mist, unit.duty)
