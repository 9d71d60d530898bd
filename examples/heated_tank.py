"""A differential equation, calibrated on a few readings. The tank and its log are synthetic."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import simshot


def energy_balance(t, x, u, p):
    """In K/min, from kW, kW/K and kJ/K."""
    (temperature,) = x
    return [60 * (u["power"] - p["loss"] * (temperature - 20)) / p["capacity"]]


def logged(rng, minutes):
    """The true tank has 600 kJ/K, and loses 0.3 kW/K when cold but more when hot, which the balance lacks."""
    power = rng.uniform(2, 14, minutes // 40).repeat(40)
    temperature = [45.0]
    for kilowatts in power[:-1]:
        excess = temperature[-1] - 20
        temperature.append(temperature[-1] + 60 * (kilowatts - 0.3 * excess * (1 + excess / 200)) / 600)
    log = pd.DataFrame({"time (min)": range(minutes), "power": power, "temperature": temperature})
    return log.assign(temperature=log.temperature + rng.normal(0, 0.2, minutes))[::2]


rng = np.random.default_rng(0)
monday, tuesday = logged(rng, minutes=320), logged(rng, minutes=320)
monday["temperature"] = monday.temperature[::5]  # read every ten minutes

guesses = {"loss": simshot.Parameter(0.2, 0.05, 1), "capacity": simshot.Parameter(1000, 200, 3000)}
simulator = simshot.Ode(energy_balance, ["power"], {"temperature": 20}, guesses, time_unit="min")
model = simshot.fit(monday, "temperature", simulator)
print(model.parameters)

predicted = model.predict(tuesday)  # it reads only the first temperature
minutes = tuesday["time (min)"].to_numpy()
start = {"temperature": tuesday.temperature[:1]}
untouched = simulator.run({"power": tuesday.power}, 60 * minutes, start=start).values["temperature"][0]

figure, (top, bottom) = plt.subplots(
    2, figsize=(8, 3.8), sharex=True, height_ratios=[3, 1], layout="constrained"
)
top.plot(minutes[::3], tuesday.temperature[::3], "k.", label="synthetic readings, not learnt from")
top.plot(minutes, predicted.temperature, label="predicted, with 90% interval")
top.fill_between(minutes, predicted.temperature_low, predicted.temperature_high, alpha=0.25)
top.plot(minutes, untouched, "--", label="the equation, as guessed")
top.set_ylabel("Temperature (°C)")
bottom.step(minutes, tuesday.power, "k", where="post")
bottom.set(xlabel="Time (min)", ylabel="Power (kW)")
figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
figure.savefig("heated_tank.png")
