"""Planning the first tests in memory, with no project and no data."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from simshot.config.in_memory import compose_in_memory
from simshot.errors import SimshotError
from simshot.fitting.kept_cases import in_memory
from simshot.fitting.setup import Setup
from simshot.operating.planning import first
from simshot.process import Process
from simshot.runtime.threads import one_thread
from simshot.simulators.base import Simulator
from simshot.simulators.loading import as_simulator

CURVE = {"kind": "curve", "run": "run", "time": "time_s"}


def first_tests(
    simulator: Simulator,
    limits: Mapping[str, tuple[float, float]],
    count: int,
    outputs: str | Sequence[str] = (),
    duration_s: float | None = None,
) -> pd.DataFrame:
    """The `count` tests that should teach most, as a table to fill in and hand to `simshot.fit`.

    `limits` gives each input's lowest and highest value, and may bound a result too. `outputs` are the
    results that will be measured: by default, all. With `duration_s`, each test is a curve of that length.
    A slow simulator is asked for 200 cases. `result.attrs` is as from `Predictor.suggest`.
    """
    simulator = as_simulator(simulator, f"The simulator, a {type(simulator).__name__},")
    if not isinstance(limits, Mapping):
        raise SimshotError("Give `limits` as a dict, such as {'T': (300, 350)}.")
    if duration_s is not None and not (isinstance(duration_s, Real) and 0 < duration_s < float("inf")):
        raise SimshotError(f"`duration_s` must be a number of seconds above zero, not {duration_s!r}.")
    outputs = [outputs] if isinstance(outputs, str) else list(outputs or simulator.results)
    roles = dict.fromkeys([*simulator.inputs, *limits], "manipulated")
    roles |= {name: "reading" for name in limits if name in simulator.results} | dict.fromkeys(
        outputs, "output"
    )
    variables = {name: {"role": role, "limits": limits.get(name)} for name, role in roles.items()}
    described: dict[str, Any] = {"name": "plant", "kind": "steady", "variables": variables}
    config = compose_in_memory({}, Process.parse(described | (CURVE if duration_s else {}), "limits"))
    with one_thread():
        setup = Setup(config, simulator, cases=in_memory)
        return first.first_tests(setup, config.advice, count, duration=duration_s)
