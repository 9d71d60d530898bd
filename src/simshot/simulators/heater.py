"""A heater and its temperature sensor: the Temperature Control Lab's two-state model."""

import numpy as np

from simshot.data.rows import Array
from simshot.simulators.base import Named, Parameter, Simulator

WATTS_PER_PERCENT = 0.032


class Heater(Simulator):
    """CpH dTH/dt = Ua (Tamb − TH) + Ub (TS − TH) + 0.032 Q1, and CpS dTS/dt = Ub (TH − TS).

    A run starts cold, so its first temperature is also the ambient one; without it, `ambient_c` is assumed.
    """

    inputs = ("Q1_pct",)
    results = ("T1_C",)
    parameters = {  # noqa: RUF012
        name: Parameter(nominal, nominal / 3, nominal * 3)
        for name, nominal in {"Ua": 0.0535, "Ub": 0.0148, "CpH": 6.911, "CpS": 0.318}.items()
    }

    def __init__(self, ambient_c: float = 22.0) -> None:
        self.ambient_c = ambient_c

    def steady(self, inputs: Named, parameters: Named) -> Named:
        return {"T1_C": self.ambient_c + WATTS_PER_PERCENT * inputs["Q1_pct"] / parameters["Ua"]}

    def transient(self, inputs: Named, time: Array, parameters: Named, start: Named) -> Named:
        ua, ub, heater, sensor = (parameters[name] for name in ("Ua", "Ub", "CpH", "CpS"))
        # The system is linear, so its response is exactly a weighted sum of two first-order lags.
        mean_rate = ((ua + ub) / heater + ub / sensor) / 2
        half_gap = np.sqrt(mean_rate**2 - ua * ub / (heater * sensor))
        rates = np.stack([mean_rate - half_gap, mean_rate + half_gap])
        weights = np.stack([rates[1], -rates[0]]) / (2 * half_gap)

        settled = WATTS_PER_PERCENT * inputs["Q1_pct"].T / ua
        kept = np.exp(-np.diff(time).T[:, None] * rates)
        gained = (1 - kept) * settled[:-1, None]
        lags = np.zeros((time.shape[1], *rates.shape))
        for row in range(len(kept)):
            lags[row + 1] = kept[row] * lags[row] + gained[row]

        first = start["T1_C"][:, 0] if "T1_C" in start else np.nan
        ambient = np.where(np.isfinite(first), first, self.ambient_c)
        return {"T1_C": (ambient + (weights * lags).sum(axis=1)).T}
