"""What a rough simulator adds beyond the data. The reactor and its samples are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import simshot


def textbook_reactor(temperature, feed, rate):
    """The yield of B in %, for A → B → C in a stirred tank, from °C and t/h."""
    made = rate * np.exp(0.05 * (temperature - 75)) / feed
    lost = 0.4 * np.exp(0.09 * (temperature - 75)) / feed
    return 100 * made / (1 + made) / (1 + lost)


def true_yield(rows):
    """The plant's rates are not the textbook's, and 4% of its feed bypasses the tank."""
    made = 6 * np.exp(0.055 * (rows.temperature - 75)) / rows.feed
    lost = 0.45 * np.exp(0.085 * (rows.temperature - 75)) / rows.feed
    return 96 * made / (1 + made) / (1 + lost)


rng = np.random.default_rng(0)
samples = pd.DataFrame({"temperature": rng.uniform(60, 78, 15), "feed": rng.uniform(3, 5, 15)})
samples["B"] = true_yield(samples) + rng.normal(0, 0.7, 15)

rate = simshot.Parameter(3, low=1, high=10)
simulator = simshot.Function(textbook_reactor, ["temperature", "feed"], ["B"], {"rate": rate})
a_percentage = {"process.variables.B.physical": [0, 100]}
models = {
    "Without a simulator": simshot.fit(samples, "B", settings=a_percentage),
    "With the simulator": simshot.fit(samples, "B", simulator, settings=a_percentage),
}

sweep = pd.DataFrame({"temperature": np.arange(55.0, 106), "feed": 4.0})
predictions = {title: model.predict(sweep) for title, model in models.items()}

figure, panels = plt.subplots(1, 2, figsize=(8, 3.2), sharey=True, layout="constrained")
for axes, (title, predicted) in zip(panels, predictions.items(), strict=True):
    axes.plot(sweep.temperature, predicted.B, label="predicted, with 90% interval")
    axes.fill_between(sweep.temperature, predicted.B_low, predicted.B_high, alpha=0.25)
    axes.plot(sweep.temperature, true_yield(sweep), "k--", label="true, at 4 t/h")
    axes.plot(samples.temperature, samples.B, "k.", label="synthetic samples, at 3 to 5 t/h")
    axes.set(title=title, xlabel="Temperature (°C)", ylim=(0, 100))
panels[0].set_ylabel("Yield of B (%)")
panels[1].legend(loc="upper left", frameon=False, fontsize=9)
figure.savefig("beyond_the_data.png")
