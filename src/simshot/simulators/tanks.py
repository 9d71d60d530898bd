"""Two tanks in series, fed by a pump: the Cascaded Tanks benchmark (Schoukens and others)."""

import numpy as np

from simshot.data.rows import Array
from simshot.simulators.base import Named, Parameter, Simulator

FULL = 10.0  # V: the upper tank's rim, and where the level sensor saturates
LONGEST_STEP = 4.0  # s, for the midpoint rule
# While levels are measured, both tanks are pulled towards them. These gains settle in about 20 rows.
LOWER_GAIN, UPPER_GAIN = 0.4, 1.0


class Tanks(Simulator):
    """dx1/dt = k4 u − k1 √x1, dx2/dt = k2 √x1 − k3 √x2, and the sensor reads x2 + offset.

    Both tanks overflow, and a share `spill` of the upper one's overflow lands in the lower one.
    """

    inputs = ("pump_V",)
    results = ("level_V",)
    parameters = {  # noqa: RUF012
        **{name: Parameter(0.05, 0.01, 0.25) for name in ("k1", "k2", "k3", "k4")},
        "spill": Parameter(0.5, 0.0, 1.0),
        "sensor_offset": Parameter(0.0, -5.0, 5.0),
        "pump_offset": Parameter(0.0, -2.0, 2.0),
    }

    def steady(self, inputs: Named, parameters: Named) -> Named:
        p = parameters
        inflow = _pumped(inputs["pump_V"], p)
        drained = np.minimum(inflow, p["k1"] * FULL**0.5)
        arriving = p["k2"] / p["k1"] * (drained + p["spill"] * (inflow - drained))
        return {"level_V": np.minimum((arriving / p["k3"]) ** 2 + p["sensor_offset"], FULL)}

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        p = parameters
        inflow = _pumped(inputs["pump_V"].T, p)
        measured = start.get("level_V", np.empty((len(time), 0))).T - p["sensor_offset"]
        outlet = np.stack([p["k1"], p["k3"]])
        rim = np.stack(np.broadcast_arrays(FULL, FULL - p["sensor_offset"]))
        passed_on = p["k2"] / p["k1"]
        spilt = p["spill"] * passed_on

        def advanced(levels: Array, rates_at: Array, pumped: Array, seconds: Array) -> Array:
            flow = -outlet * np.sqrt(rates_at)
            flow[1] -= passed_on * flow[0]
            flow[0] += pumped
            levels = levels + seconds * flow
            levels[1] += spilt * np.maximum(levels[0] - FULL, 0)
            return np.minimum(np.maximum(levels, 0), rim)

        lower = self.steady({"pump_V": inputs["pump_V"][:, 0]}, p)["level_V"] - p["sensor_offset"]
        upper = (inflow[0] / p["k1"]) ** 2
        if len(measured):
            known = np.isfinite(measured[0])
            lower = np.where(known, measured[0], lower)
            upper = np.where(known, lower * (p["k3"] / p["k2"]) ** 2, upper)
        levels = np.clip([upper, lower], 0, rim)

        steps = np.diff(time, append=time[:, -1:]).T
        pieces = np.ceil(steps.max(axis=1) / LONGEST_STEP - 1e-9).astype(int)
        lower_levels = np.empty_like(inflow)
        for row, count in enumerate(pieces.tolist()):
            if row < len(measured):
                surprise = np.nan_to_num(measured[row] - levels[1])
                levels = np.clip(levels + np.outer([UPPER_GAIN, LOWER_GAIN], surprise), 0, rim)
            lower_levels[row] = levels[1]
            for _ in range(count):
                step = steps[row] / count
                levels = advanced(levels, advanced(levels, levels, inflow[row], step / 2), inflow[row], step)
        return {"level_V": (lower_levels + p["sensor_offset"]).T}


def _pumped(voltage: Array, parameters: Named) -> Array:
    return parameters["k4"] * np.maximum(voltage + parameters["pump_offset"], 0)
