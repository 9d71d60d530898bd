"""The suite's tasks, fitted in memory and described as the suite describes them to the command line."""

import pkgutil
import sys
from importlib import import_module

import pandas as pd

from benchmarks.runs import DATA
from simshot.api.predictor import Predictor
from simshot.config.in_memory import compose_in_memory
from simshot.fitting.setup import Setup
from simshot.fitting.whole import fit_all
from simshot.process import Process

sys.dont_write_bytecode = True
sys.path.append(str(DATA.parent / "suite"))
TASKS = {task.name: task for task in import_module("tasks").TASKS}


def process_of(task, train: pd.DataFrame) -> Process:
    roles = dict.fromkeys(task.inputs(train), "disturbance") | dict.fromkeys(task.outputs, "output")
    described = {
        "name": task.name,
        "kind": task.kind,
        "variables": {n: {"role": r} for n, r in roles.items()},
    }
    described |= {key: column for key, column in (("run", "run"), ("time", "time_s")) if column in train}
    if task.kind == "dynamic":
        described |= {"step_s": task.step_s, "memory_rows": task.memory_rows, "start_rows": task.start_rows}
    return Process.parse(described, "process")


def simulator_of(task):
    return pkgutil.resolve_name(task.simulator)() if task.simulator else None


def fitted(task, train: pd.DataFrame, test: pd.DataFrame, settings: dict | None = None) -> Predictor:
    setup = Setup(compose_in_memory(settings or {}, process_of(task, train)), simulator_of(task))
    predictor, results = fit_all(setup, [train], [test])
    return Predictor.around(predictor, vars(results))
