import gc
import math
import os
import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import simshot
from simshot import Function, SimshotError
from simshot.adapters import solver
from simshot.adapters.tally import TALLY
from simshot.predictor import storage
from simshot.predictor.fingerprint import simulator_fingerprint
from simshot.runtime.workers import local_workers
from tests.pipeline.project import plant_rows

REACTOR = """
import math
import simshot

HOLDUP = 5.0

def reactor(temperature, feed, rate):
    damkoehler = rate * math.exp(0.04 * (temperature - 75)) * HOLDUP / feed
    return {"conversion": 100 * damkoehler / (1 + damkoehler)}

simulator = simshot.Function(
    reactor, ["temperature", "feed"], ["conversion"], {"rate": {"nominal": 0.7, "low": 0.1, "high": 5}}
)
"""
FAULTS = {
    "ValueError: math domain error (line": lambda: math.sqrt(-1),
    "'y' was nan": lambda: {"y": math.nan},
    "'y' was 1j, not one real number": lambda: {"y": 1j},
    "it gave no 'y', but only: z": lambda: {"z": 1},
    "it returned a NoneType": lambda: None,
    "SystemExit": sys.exit,
    "it crashed (Aborted)": os.abort,
    "stopped after 1 s": lambda: sum(range(10**14)),  # in C, where no signal or other thread is heard
}


def failing_at_zero(fault, **options):
    return Function(lambda x: {"y": 2 * x} if x else fault(), ["x"], ["y"], **options)


def test_it_keeps_the_contract(notebook):
    simshot.check_simulator(notebook(REACTOR)["simulator"], {"temperature": (60, 90), "feed": (2, 6)}, 1, 1)


@pytest.mark.parametrize("reason", FAULTS)
def test_a_case_fails_alone_and_says_why(reason):
    result = failing_at_zero(FAULTS[reason], time_limit_s=1).settle({"x": [1, 0, 3]})
    assert_array_equal(result.values["y"], [2, np.nan, 6])
    assert reason in result.reason


@pytest.mark.parametrize("place", ["worker", "thread", "no fork"])
def test_a_hang_is_stopped_wherever_it_is_called(place, monkeypatch):
    monkeypatch.setattr(solver, "CAN_FORK", place != "no fork")
    sleeper = Function(lambda x: time.sleep(x) or x, ["x"], ["y"], time_limit_s=1)
    with local_workers(2) if place == "worker" else ThreadPoolExecutor() as pool:
        assert pool.submit(sleeper.settle, {"x": [60, 0]}).result(20).failed.tolist() == [True, False]


def test_the_default_limit_follows_the_cases_that_succeeded(monkeypatch):
    monkeypatch.setattr(solver, "SHORTEST_LIMIT_S", 0.5)
    result = Function(lambda x: time.sleep(x) or x, ["x"], ["y"]).settle({"x": [1e-4, 2e-4, 3e-4, 60]})
    assert result.failed.tolist() == [False, False, False, True] and "set time_limit_s" in result.reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((lambda feeds: 0, ["feed"], ["y"]), "unexpected keyword argument 'feed'"),
        ((lambda feed, k: 0, ["feed"], ["y"]), "missing a required argument: 'k'"),
        (("no_such.function", ["feed"], ["y"]), "Write module.name"),
        (({"y": 1}, ["feed"], ["y"]), "uncalled"),
        ((lambda feed: 0, ["feed"], ["feed"]), "feed twice"),
        ((lambda feed: 0, ["feed"], []), "`results` as a list"),
        ((lambda feed, k: 0, ["feed"], ["y"], {"k": 1.0}), r"Parameter\(nominal, low, high\)"),
    ],
)
def test_a_mistake_is_refused_at_once(arguments, message):
    with pytest.raises(SimshotError, match=message):
        Function(*arguments)


def test_names_need_not_be_identifiers():
    flows = Function(lambda **u: {"Σ t/h": u["FI-101.PV"] + u["self"]}, ["FI-101.PV", "self"], ["Σ t/h"])
    assert flows.settle({"FI-101.PV": 1, "self": 2}).values["Σ t/h"] == 3


def test_no_case_is_repeated_within_a_fit_and_none_is_reused_by_the_next(notebook, tmp_path):
    log, holdup = tmp_path / "log", tmp_path / "holdup"
    logging = f"    with open({str(log)!r}, 'a') as log: print(temperature, feed, rate, file=log)\n"
    text = REACTOR.replace("    damk", logging + "    damk").replace("* HOLDUP", f"* read({str(holdup)!r})")
    simulator = notebook(text + "def read(name):\n    with open(name) as file: return float(file.read())")[
        "simulator"
    ]
    rates = []
    for tonnes in ("5", "2.5"):  # in a file, where no snapshot could see it
        holdup.write_text(tonnes)
        log.write_text("")
        settings = {"model": "calibrated", "workers.count": 1, "budget.calls": "unlimited"}
        model = simshot.fit(plant_rows(12), "conversion", simulator, settings=settings)
        rates.append(model.parameters.loc["rate", "value"])
        cases = log.read_text().splitlines()
        assert len(cases) == len(set(cases)) == TALLY.cases > 100
    assert rates == pytest.approx([0.9, 1.8], rel=0.1)


@pytest.mark.parametrize(
    "edit", ["K = 2", "A[-1] = 2", "Box.k = 2", "F.loc[0, 'k'] = 2", "def g(): return 2"]
)
def test_a_changed_global_is_seen_by_the_next_call(notebook, edit):
    cell = """
import numpy as np, pandas as pd, simshot
K, A, F = 1, np.ones(9), pd.DataFrame({"k": [1.0]})
class Box: k = 1
def g(): return 1
inner = simshot.Function(lambda x: x * K * A[-1] * Box.k * F.k[0] * g(), ["x"], ["y"])
outer = simshot.Function(lambda x: inner.settle({"x": x}).values, ["x"], ["y"])
"""
    simulators = [notebook(cell)["inner"], notebook("")["outer"]]
    assert [each.settle({"x": 3}).values["y"] for each in simulators] == [3, 3]
    notebook(edit)
    assert [each.settle({"x": 3}).values["y"] for each in simulators] == [6, 6]


def test_the_memo_is_bounded(monkeypatch):
    monkeypatch.setattr(solver, "REMEMBERED_ROWS", 3)
    doubler = failing_at_zero(None)
    doubler.refresh()
    for cases, solved in (([1, 2, 3, 4, 4], 4), ([4, 3, 2], 4), ([1], 5)):
        assert doubler.settle({"x": cases}).values["y"].tolist() == [2 * x for x in cases]
        assert TALLY.cases == solved


def test_failures_are_counted_across_workers():
    simulator = Function(lambda x: 1 / x, ["x"], ["y"])
    simulator.refresh()
    with local_workers(2) as pool:
        pool.submit(simulator.settle, {"x": [0, 1, 2]}).result()
    assert TALLY.notes()[0].startswith("The simulator failed on 1 of 3 cases. The first: ZeroDivisionError")


@pytest.mark.parametrize(
    "function",
    [
        "[lambda x: x, lambda x: K * x][1]",
        "(lambda k: lambda x: k * x)(K)",
        "[lambda x, k=k: k * x for k in (1, K)][1]",
        "(lambda a, b: lambda x: a(x) + b(x))(scaled(1), scaled(2))",
        "partial(times, k=K)",
        "Gain(K).of",
        "decorated",
        "cached",
        "lambda x: cached(x)",
    ],
)
def test_lambdas_and_closures_are_pickled_and_saved(notebook, tmp_path, function):
    cell = f"""
from dataclasses import dataclass
from functools import cache, partial, wraps
K = 3
def times(x, k): return k * x
def scaled(k):
    def inner(x: float, again=True) -> float: return inner(x, False) if again else k * x
    return inner
def tripled(function):
    @wraps(function)
    def wrapper(x): return K * function(x)
    return wrapper
@tripled
def decorated(x): return x
@cache
def cached(x): return K * x
@dataclass
class Gain:
    k: float
    def of(self, x): return self.k * x
function = {function}
"""
    simulator = Function(notebook(cell)["function"], ["x"], ["y"], time_limit_s=None)
    storage.save(pickle.loads(pickle.dumps(simulator)), tmp_path / "once")
    storage.save(storage.load(tmp_path / "once"), tmp_path / "twice")
    assert storage.load(tmp_path / "twice").settle({"x": 2}).values["y"] == 6


def test_a_lambda_can_be_sent_to_a_process_where_it_never_lived(notebook):
    sent = pickle.dumps(Function(notebook("K = 3; f = lambda x: K * x")["f"], ["x"], ["y"]))
    gc.collect()
    assert pickle.loads(sent).settle({"x": 2}).values["y"] == 6


def test_the_fingerprint_follows_code_globals_and_arguments(notebook):
    first = simulator_fingerprint(notebook(REACTOR)["simulator"])
    assert first and simulator_fingerprint(notebook("\n" + REACTOR)["simulator"]) == first
    for old, new in (("0.04", "0.05"), ("5.0", "6.0"), ("0.7", "0.8")):
        assert simulator_fingerprint(notebook(REACTOR.replace(old, new))["simulator"]) not in (first, None)
    assert simulator_fingerprint(notebook(REACTOR + "HOLDUP = object()")["simulator"]) is None
