"""A deliberately wrong simulator, for the tanks benchmark."""

from simshot import Parameter, Simulator


class WrongTanks(Simulator):
    """The level falls when the pump runs, and it has no memory."""

    inputs, results = ("pump_V",), ("level_V",)
    parameters = {"drain": Parameter(1.0, 0.5, 2.0)}  # noqa: RUF012

    def steady(self, inputs, parameters):
        return {"level_V": 10 - parameters["drain"] * inputs["pump_V"]}
