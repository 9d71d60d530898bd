"""Advice from the latest rows: sensitivities, and the answer to each configured problem."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from simshot.data.load import Request, Source
from simshot.data.rows import Array, Rows
from simshot.errors import SimshotError
from simshot.operating.advice.answer import Advice
from simshot.operating.advice.proposal import propose
from simshot.operating.advice.reaching import reach
from simshot.operating.advice.readings import Readings
from simshot.operating.advice.response import Response
from simshot.operating.advice.sensitivity import sensitivities
from simshot.operating.advice.settings import AdviceSettings
from simshot.operating.advice.solver import NO_SETTLED_STATE
from simshot.operating.advice.targets import Targets, as_problem, cautions
from simshot.operating.drift.check import check_rows
from simshot.operating.drift.level import present_offset
from simshot.predictor.predictor import Predictor
from simshot.process import Process

NOISE = 0.02  # of a variable's limits


def advise(predictor: Predictor, data: Source | Sequence[Source], targets: Targets | None = None) -> Advice:
    """Advise from the latest rows of `data`: a DataFrame, a path, or several that join in time.

    With `targets`, such as {"T1": 45}, the answer is the set-points that reach them, in place of the answers
    to the model's own problems.
    """
    request = predictor.request(data)
    record = request.rows
    if isinstance(data, list | tuple) and len(data) > 1:
        request, record = _joined(predictor, list(data), request)
    latest = _latest(request, predictor.process)
    keys = ", ".join(f"{name} {values[latest]}" for name, values in request.keys.items())
    where = keys or f"row {latest + 1}"
    if request.position[latest] < 0 or np.isnan(request.rows.x[request.position[latest]]).any():
        raise SimshotError(
            f"The latest row ({where}) lacks a usable input, and older rows may be out of date. "
            f"Fill it in, or remove the unusable rows to advise from earlier ones. {' '.join(request.notes)}"
        )
    rows = request.rows[: request.position[latest] + 1]
    check = check_rows(predictor, record) if record.labelled.any() else None
    drift = check.notes if check and check.drifted else []
    shift = present_offset(predictor, record) if drift else None
    advice = advise_rows(predictor, rows, targets, shift)
    basis = f"{advice.basis} That row is {where}."
    if shift:
        basis += f" The file's results contradict the model{_shifted(predictor.process, shift[0])}."
    return replace(advice, basis=basis, notes=drift + request.notes + advice.notes, drifted=bool(drift))


def _joined(predictor: Predictor, sources: list[Source], first: Request) -> tuple[Request, Rows]:
    """A request has the rows of its first source alone: that of the one that ends last, and every row."""
    requests = [first]
    for source in sources[1:]:
        with suppress(SimshotError):  # such as a laboratory's sheet, whose rows cannot be computed
            others = (each for each in sources if each is not source)
            requests.append(predictor.request([source, *others]))
    last = max(requests, key=lambda each: np.nanmax(each.rows.time[each.position[each.position >= 0]]))
    return last, (first.rows if last is first else predictor.measured(sources).rows)


def advise_rows(
    predictor: Predictor, rows: Rows, targets: Targets | None = None, shift: tuple[Array, Array] | None = None
) -> Advice:
    """Advise from the last of `rows`. Their labels are not used, except to start a simulator's state.

    `shift` is how far the plant now lies above the model, and the variance of that. Each is (outputs,).
    """
    process, settings = predictor.process, AdviceSettings.parse(predictor.advice, "advice")
    settings.check(process)
    rows = predictor.filled(rows)
    time = float(rows.time[-1]) if process.traits.time_is_input else 0.0
    offset, variance = shift or np.zeros((2, len(process.outputs)))
    readings = Readings.after(predictor, rows)
    response = Response(predictor, readings, _present(process, rows), time, offset, variance)
    now = response.states(response.follow(response.x[None]))[0]
    notes = _cautions(response, now)
    if targets:
        decimal = predictor.file_format.get("decimal")
        proposals = [reach(as_problem(targets, process, settings, decimal), response)]
        notes += cautions(proposals[0], response, settings)
    else:
        proposals = [propose(name, problem, response) for name, problem in settings.resolved(process).items()]
        notes += [_how_to_get_set_points(process)] * (response.settles and not proposals)
    return Advice(
        process=process.name,
        model=predictor.name,
        synthetic=predictor.synthetic,
        basis=_basis(response),
        domain=response.domain(now),
        proposals=proposals,
        sensitivities=sensitivities(response, now) if response.settles else [],
        notes=notes,
    )


def _basis(response: Response) -> str:
    process, time = response.predictor.process, response.time
    if not response.settles:
        return "The latest row's inputs lead to no settled state."
    if not process.traits.time_is_input:
        return "Figures are for the settled state, starting from where the latest row's inputs would lead."
    at = f"{time / process.seconds_per_time_unit:g} {process.time_unit}"
    return f"Figures start from the latest row's conditions, and sensitivities are at its time of {at}."


def _shifted(process: Process, offset: Array) -> str:
    by = [
        f"{process.label(name)} by {each:+.3g}"
        for name, each in zip(process.outputs, offset, strict=True)
        if each
    ]
    if not by:
        return ", so its ranges are too narrow"
    return (
        f", so to start from what the plant does now, the figures shift {', '.join(by)}. The effects of "
        "moves are still the model's, until `simshot update` lets it learn"
    )


def _latest(request: Request, process: Process) -> int:
    """The index of the file's latest row. A clock that restarts in each run orders only the last run."""
    keys = pd.DataFrame(request.keys)
    clocks = keys.drop(columns=[process.run], errors="ignore")
    if len(clocks.columns) and (times := clocks.iloc[:, 0].dropna()).size:
        if not pd.api.types.is_numeric_dtype(times):
            times = pd.to_datetime(times, format="ISO8601", utc=True)
        elif process.run in keys and (runs := keys[process.run][times.index].dropna()).size:
            times = times[runs.index[runs == runs.iloc[-1]]]
        return int(times[::-1].idxmax())
    return len(request.position) - 1


def _present(process: Process, rows: Rows) -> Array:
    """The last row's inputs. A set-point at its limit often reads beyond it, which is no breach."""
    x = rows.x[-1].copy()
    for column, name in enumerate(process.inputs):
        if (variable := process.variables[name]).role == "manipulated" and variable.limits:
            within = np.clip(x[column], *variable.limits)
            if abs(within - x[column]) <= NOISE * np.ptp(variable.limits):
                x[column] = within
    return x


def _cautions(response: Response, now: Array) -> list[str]:
    if not response.settles:
        return [
            f"No set-points or sensitivities: {NO_SETTLED_STATE}. To compare recipes, write each as "
            "rows over time for `simshot predict`, or describe the process as a curve."
        ]
    predictor, notes = response.predictor, []
    outputs = np.array(predictor.process.outputs)
    if len(blank := outputs[np.isnan(now[len(response.x) : len(response.names)])]):
        notes.append(f"The model cannot compute {', '.join(blank)} for the latest row. Check its inputs.")
    elif response.domain(now) == "outside":
        notes.append(
            f"The present state is outside the model's domain, most of all in {response.oddest(now)}, so the "
            "figures are extrapolated."
        )
    if regressed := response.readings.regressed:
        notes.append(
            f"No simulator gives {', '.join(regressed)}. A linear regression on the plant's data says how "
            "each follows a move, and may mistake coincidence for cause."
        )
    if len(unmeasured := outputs[~predictor.intervals.measured]):
        notes.append(f"Never measured: {', '.join(unmeasured)}. Such a range shows only how the fits differ.")
    return notes


def _how_to_get_set_points(process: Process) -> str:
    output = process.outputs[0]
    return (
        "No problem is configured, so there are no set-points. To reach a value, use `simshot advise` with "
        f"--target {output}=VALUE. To add a problem, put this in params.yaml and train again: "
        f"advice: {{problems: {{best: {{objective: {output}, direction: maximise}}}}}}"
    )
