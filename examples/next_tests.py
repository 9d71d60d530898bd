"""Five tests for a dryer that has always run in a small part of its range. Its results are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import simshot

rng = np.random.default_rng(0)


def true_moisture(rows):
    return 22 * np.exp(-0.1 * (rows.air - 60) / rows.feed)


def measured(rows):
    return rows.assign(moisture=true_moisture(rows) + rng.normal(0, 0.15, len(rows)))


def routine(count):
    return measured(pd.DataFrame({"air": rng.uniform(112, 124, count), "feed": rng.uniform(8, 10, count)}))


samples = routine(12)
may_be_set = {
    "process.variables.air": {"role": "manipulated", "limits": [100, 160]},
    "process.variables.feed": {"role": "manipulated", "limits": [5, 12]},
}
model = simshot.fit(samples, "moisture", settings=may_be_set)

tests = model.suggest(5)
print(*tests.attrs["tests"], sep="\n")

routine_too = routine(5)
outcomes = {
    "Five more routine samples": (routine_too, model.update(routine_too)),
    "Five suggested tests": (tests, model.update(measured(tests))),
}

air, feed = np.meshgrid(np.linspace(100, 160, 30), np.linspace(5, 12, 30))
grid = pd.DataFrame({"air": air.ravel(), "feed": feed.ravel()})
figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
errors = {}
for axes, (title, (added, updated)) in zip(panels, outcomes.items(), strict=True):
    errors[title] = (updated.predict(grid).moisture - true_moisture(grid)).abs().to_numpy()
    levels = [0, 0.1, 0.2, 0.5, 1, 2]
    shades = axes.contourf(air, feed, errors[title].reshape(air.shape), levels, cmap="Blues", extend="max")
    axes.plot(samples.air, samples.feed, "k.")
    axes.plot(added.air, added.feed, "o", color="C1", markeredgecolor="k", clip_on=False, zorder=3)
    axes.set(title=title, xlabel="Air temperature (°C)")
panels[0].set_ylabel("Feed (t/h)")
figure.colorbar(shades, label="Error in synthetic moisture (points)")
figure.savefig("next_tests.png")
