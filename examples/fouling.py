"""Noticing that a heat exchanger has fouled, and updating its model. Its daily results are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.dates import DateFormatter

import simshot


def exchanger(flow, steam, ua):
    """The outlet in °C of water that enters at 20 °C, from kg/s, °C and kW/K."""
    return steam - (steam - 20) * np.exp(-ua / (4.18 * flow))


rng = np.random.default_rng(0)
days = pd.date_range("2025-01-01", periods=100)
log = pd.DataFrame({"date": days, "flow": rng.uniform(2, 4, 100), "steam": rng.uniform(105, 125, 100)})
true_ua = np.where(days < "2025-03-01", 12, 10.5)  # a dirty batch fouls it overnight
log["outlet"] = exchanger(log.flow, log.steam, true_ua) + rng.normal(0, 0.5, 100)

simulator = simshot.Function(exchanger, ["flow", "steam"], ["outlet"], {"ua": simshot.Parameter(10, 3, 30)})
model = simshot.fit(log[:40], "outlet", simulator)

in_february, in_march = model.check(log[:59]), model.check(log[:70])
print(in_february, in_march, sep="\n\n")
updated = model.update(log[:70])

figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
errors = {}
for label, each, rows in [("first model", model, log[40:]), ("updated model", updated, log[70:])]:
    predicted = each.predict(rows).set_index(rows.index)
    errors[label] = rows.outlet - predicted.outlet
    axes.errorbar(rows.date, errors[label], predicted.outlet_high - predicted.outlet, fmt=".", label=label)
axes.axhline(0, color="k", linewidth=0.8)
axes.axvline(log.date[69] + pd.Timedelta("12h"), color="k", linestyle=":", label="check and update")
axes.set(title="Synthetic results, with 90% intervals", ylabel="Measured less predicted (K)")
axes.xaxis.set_major_formatter(DateFormatter("%d %b"))
axes.legend(loc="lower left", frameon=False, fontsize=9)
figure.savefig("fouling.png")
