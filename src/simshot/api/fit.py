"""Fitting in memory, with no project, file or store."""

import pickle
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.linalg  # noqa: F401  Loaded during a fit, its BLAS would keep to one thread afterwards too.

from simshot.adapters.base import Adapter
from simshot.api.predictor import Predictor
from simshot.config.checking import refuse_beside_columns
from simshot.config.in_memory import Defaults
from simshot.config.schema import Config
from simshot.data.draft import draft_from
from simshot.data.holding_out import HoldOut
from simshot.data.load import Source
from simshot.data.reading.units import stem
from simshot.errors import SimshotError
from simshot.fitting.kept_cases import in_folder, in_memory
from simshot.fitting.setup import Setup
from simshot.fitting.table import Table, declared_parameters
from simshot.fitting.whole import fit_all
from simshot.process import FileFormat, Process
from simshot.process.kinds import KINDS
from simshot.runtime.progress import say
from simshot.runtime.threads import one_thread
from simshot.runtime.workers import CAN_FORK, local_workers, worker_count
from simshot.simulators.base import Simulator
from simshot.simulators.columns import Columns
from simshot.simulators.loading import as_simulator, build_simulator

NAME = "plant"  # of a drafted process, unless `process.name` says otherwise
_ROLE = re.compile(r"process\.variables\.(.+)\.role")
_PREDICTS = re.compile(r"process\.variables\.(.+)\.predicts")


def fit(
    data: Source | Sequence[Source] | None = None,
    outputs: str | Sequence[str] = (),
    simulator: Simulator | Source | None = None,
    time: str | None = None,
    run: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Predictor:
    """Fit a model of the columns `outputs` from the other columns of `data`.

    `data` is a DataFrame, a path, or a list of them that join in time. `simulator` is a `Simulator`, or a
    table of cases from an outside one. `time` and `run` name columns, where they are not to be guessed.
    `settings` holds dotted keys, as params.yaml does: {"model": "residual", "process.kind": "steady"}.
    It says which columns it leaves out; {"process.variables.NAME.role": "disturbance"} puts one back.
    The same data, settings and seed give the same model as the pipeline.
    """
    settings, train = dict(settings or {}), _sources(data)
    test = _sources(settings.pop("query.test", None))  # unlike other settings, it may be a DataFrame
    settings |= {f"process.{key}": name for key, name in (("time", time), ("run", run)) if name}
    if isinstance(simulator, str | Path | pd.DataFrame):  # so that the candidates suit a table
        settings |= {"simulator": "table", "simulator.table": "given"}
    needed = getattr(simulator, "inputs", ()) if isinstance(simulator, Simulator) else ()
    defaults = Defaults(settings, is_drafted=not isinstance(settings.get("process"), str))
    settings, drafted = _drafted(train, outputs, needed, defaults, settings, bool(test))
    if drafted and isinstance(simulator, Adapter) and simulator.has_state and _has_memory(drafted, settings):
        settings.setdefault("process.start_rows", 1)  # so that its runs start from the measured outputs
    config = defaults.config(settings, drafted)
    if config.workers.ray:
        raise SimshotError("`simshot.fit` works on this machine. For workers.ray, use `simshot run`.")
    simulator, table = _physics(simulator, config)
    count = worker_count(config.workers.count, config.trainer.accelerator) if _can_share(simulator) else 1
    folder = config.budget.folder
    cases = partial(in_folder, Path(folder).expanduser()) if folder else in_memory
    setup = Setup(config, simulator, partial(local_workers, count), cases=cases, cores=count)
    with one_thread():
        predictor, results = fit_all(setup, train or config.query.train, test or config.query.test, table)
    return Predictor.around(replace(predictor, advice=config.advice.model_dump(mode="json")), vars(results))


def _sources(data: Source | Sequence[Source] | None) -> list[Source]:
    sources = [data] if isinstance(data, str | Path | pd.DataFrame) else [] if data is None else data
    if not isinstance(sources, list | tuple) or not all(
        isinstance(s, str | Path | pd.DataFrame) for s in sources
    ):
        raise SimshotError(
            f"Give the data as a DataFrame, a path or a list of them, not a {type(data).__name__}."
        )
    return list(sources)


def _drafted(
    train: list[Source],
    outputs: str | Sequence[str],
    needed: Sequence[str],
    defaults: Defaults,
    settings: dict[str, Any],
    has_test: bool,
) -> tuple[dict[str, Any], Process | None]:
    """The settings that are still to apply, and the draft: None if they choose a process from conf/.

    A column that the settings give a role, or that is `needed` by the simulator, is never left out.
    """
    outputs = [outputs] if isinstance(outputs, str) else list(outputs)
    if isinstance(chosen := settings.get("process"), str):
        if outputs:
            raise SimshotError(f"The process '{chosen}' has its own outputs. Leave out one of the two.")
        return settings, None
    if not (train and outputs):
        raise SimshotError("Give the data and what to predict: simshot.fit(table, outputs=['Purity']).")
    flat = _with_process_dotted(settings)
    file = {
        key.removeprefix("process.file."): value
        for key, value in flat.items()
        if key.startswith("process.file.")
    }
    roles = {found[1]: flat[key] for key in flat if (found := _ROLE.fullmatch(key))}
    insisted = [name for name, role in roles.items() if role != "output"]
    needed = [*needed, *(found[1] for key in flat if (found := _PREDICTS.fullmatch(key)))]
    axes = flat.get("process.time"), flat.get("process.run")
    file_format = FileFormat.parse(file, "process.file")
    query = defaults.query(flat)
    hold_out = HoldOut(0 if has_test else query.test_share, query.test_runs)
    draft = draft_from(train, outputs, NAME, file_format, *axes, [*insisted, *needed], hold_out)
    for name in insisted:
        if stem(name) in map(stem, draft.process.levels):  # the draft has made a variable of each level
            del flat[f"process.variables.{name}.role"]
    if all(f"process.variables.{name}.limits" in flat for name in draft.process.inputs):
        flat.setdefault("process.firm_limits", True)
    tags = [flat.get(f"process.variables.{name}.tag") for name in roles]
    _tell_left_out({name: why for name, why in draft.left_out.items() if name not in [*roles, *tags]})
    return flat, draft.process


def _has_memory(drafted: Process, settings: Mapping[str, Any]) -> bool:
    return KINDS.get(settings.get("process.kind", drafted.kind), drafted.traits).has_memory


def _with_process_dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if key.partition(".")[0] == "process" and isinstance(value, Mapping):
            flat |= _with_process_dotted({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[key] = value
    return flat


def _tell_left_out(reasons: dict[str, str]) -> None:
    if reasons:
        say(
            *(f"Left out: {name!r} {reason}." for name, reason in reasons.items()),
            'To use such a column, pass settings={"process.variables.NAME.role": "disturbance"}.',
        )


def _physics(given: Simulator | Source | None, config: Config) -> tuple[Simulator | None, Table | None]:
    """The simulator, or else the exported table: from the argument, or else from the settings."""
    if isinstance(given, str | Path | pd.DataFrame):
        return None, Table(given, declared_parameters(config.simulator))
    if isinstance(given, type):
        raise SimshotError(f"Give an instance of the simulator, not its class: simulator={given.__name__}().")
    if given is not None:
        refuse_beside_columns(config.process)
        return as_simulator(given, f"The simulator, a {type(given).__name__},"), None
    if "_target_" in config.simulator:
        return build_simulator(config.simulator), None
    if table := config.simulator.get("table"):
        return None, Table(table, declared_parameters(config.simulator))
    return Columns.of(config.process), None


def _can_share(simulator: Simulator | None) -> bool:
    """Whether workers can be used. One that is not forked would run the user's script again."""
    try:
        pickle.dumps(simulator)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False
    return CAN_FORK
