"""Real data: the suite's `two_heaters`, with its model written as a scalar `Ode`. A script of its own takes
each of the two draws from a DataFrame to a prediction, with default settings but for `start_rows`. Its
seconds are by the clock, from its first import on. The peer is the same script with the suite's class, which
works on arrays.
"""

import json
import subprocess
import sys

import numpy as np

from benchmarks.figures import figure
from benchmarks.runs import DATA, ENVIRONMENT, scratch

SUITE = DATA.parent / "suite"
RATES = """
def rates(t, x, u, p):
    first, second, air_1, air_2 = x + 273.15

    def flow(source, to):
        return 1e-3 * (p["U"] * (source - to) + 0.9 * 5.67e-8 * (source**4 - to**4))

    between = p["coupling"] * flow(second, first)
    into_first = flow(air_1, first) + between + p["alpha1"] * u["Q1_pct"]
    into_second = flow(air_2, second) - between + p["alpha2"] * u["Q2_pct"]
    return [into_first / p["capacity"], into_second / p["capacity"], 0, 0]
"""
ODE = """
import simshot
from simshot import Parameter as P
parameters = {"U": P(10, 2, 20), "alpha1": P(0.01, 0.002, 0.02), "alpha2": P(0.0075, 0.002, 0.02),
              "capacity": P(2, 2 / 3, 6), "coupling": P(0.2, 0.04, 1)}
states = {"T1_C": 23, "T2_C": 23, "air_1": "T1_C", "air_2": "T2_C"}
simulator = simshot.Ode(rates, ["Q1_pct", "Q2_pct"], states, parameters)
"""
CLASS = """
import simshot
from physics import TwoHeaters
simulator = TwoHeaters()
"""
FIT = """
model = simshot.fit(train, ["T1_C", "T2_C"], simulator, settings={"process.start_rows": 1})
answer = model.predict(new)
"""
BEFORE = f"""
import sys, time
began = time.perf_counter()
sys.path.append({str(SUITE)!r})
from tasks import TASKS
task = next(task for task in TASKS if task.name == "two_heaters")
train, test = task.split(int(sys.argv[1]))
new = task.blind(test)
"""
AFTER = """
import json
print(json.dumps({"seconds": time.perf_counter() - began} | task.score(train, test, answer)))
"""


def mean_of_draws(name: str, simulator: str) -> dict[str, float]:
    (script := scratch() / f"{name}.py").write_text(BEFORE + simulator + FIT + AFTER, encoding="utf-8")
    commands = ([sys.executable, "-B", script, draw] for draw in "01")
    draws = [json.loads(subprocess.check_output(command, env=ENVIRONMENT)) for command in commands]
    return {key: float(np.mean([draw[key] for draw in draws])) for key in draws[0]}


def measure() -> list[dict]:
    ode, arrays = mean_of_draws("ode", RATES + ODE), mean_of_draws("arrays", CLASS)
    lines = len([line for line in (ODE + FIT).splitlines() if line])
    return [
        figure("Lines beside the right-hand side", lines, most=10),
        figure(
            "From a DataFrame to a prediction",
            ode["seconds"],
            "s",
            most=30,
            peer=f"the class {arrays['seconds']:.1f} s",
        ),
        figure("RMSE on the other record", ode["rmse"], "°C", peer=f"the class {arrays['rmse']:.3f} °C"),
    ]
