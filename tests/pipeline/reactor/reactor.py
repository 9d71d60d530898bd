import numpy as np

from simshot import Parameter, Simulator


class Reactor(Simulator):
    """A first-order reaction in a stirred tank."""

    inputs = ("temperature", "feed")  # °C, t/h
    results = ("conversion",)  # %

    def __init__(self, holdup_t=5.0):
        self.holdup_t = holdup_t
        self.parameters = {"rate": Parameter(0.7, low=0.1, high=5.0)}  # 1/h at 75 °C

    def steady(self, inputs, parameters):
        rate = parameters["rate"] * np.exp(0.04 * (inputs["temperature"] - 75))
        damkoehler = rate * self.holdup_t / inputs["feed"]
        conversion = 100 * damkoehler / (1 + damkoehler)
        return {"conversion": np.where(inputs["temperature"] < 95, conversion, np.nan)}  # it boils
