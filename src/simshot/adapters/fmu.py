"""A Functional Mock-up Unit: FMI 2 or 3, for co-simulation or model exchange."""

import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from simshot.adapters.arguments import duration_of
from simshot.adapters.attachment import Attachment, File
from simshot.adapters.base import Adapter
from simshot.adapters.cases import Course, Failure, Floats, picked
from simshot.adapters.solver import TimeLimit
from simshot.errors import SimshotError, unknown
from simshot.runtime import guard
from simshot.runtime.extras import require
from simshot.simulators.base import NOTHING, UNSETTLED, Parameter

if TYPE_CHECKING:
    from simshot.adapters.fmi import CoSimulation

# To settle, it is followed through spans that double, each in so many steps, until the last changes nothing.
SPAN_ENDS_S, STEPS_IN_A_SPAN = 2.0 ** np.arange(-4, 23), 8
AT_REST = 1e-6  # of how far a result has come; in the last span, of its size too
LONGEST_DELAY_S = 1000  # a result that has not moved by then is taken never to


class Fmu(Adapter):
    """`inputs`, `results` and `parameters` name the FMU's variables, unless `names` maps them to those.

    `values` sets other variables once. A measured output starts the variable that `starts` gives for it, or
    else its own, if that has a start value. With `duration_s`, a number or an input's name, the state after
    that time stands for the settled one. No step is longer than `step_s`.
    """

    has_state = True

    def __init__(
        self,
        path: File,
        inputs: Sequence[str],
        results: Sequence[str],
        parameters: Mapping[str, Parameter] = NOTHING,
        *,
        names: Mapping[str, str] = NOTHING,
        values: Mapping[str, float] = NOTHING,
        starts: Mapping[str, str] = NOTHING,
        duration_s: float | str | None = None,
        step_s: float | None = None,
        time_limit_s: TimeLimit = "auto",
    ) -> None:
        super().__init__(inputs, results, parameters, time_limit_s)
        require("fmpy", "An FMU")
        if not (step_s is None or (isinstance(step_s, int | float) and step_s > 0)):
            raise SimshotError(f"step_s is {step_s!r}. Give the seconds of the longest step.")
        self.file, self.step_s = Attachment.of(path), step_s
        self.names, self.values, self.starts = dict(names), dict(values), dict(starts)
        self.duration_s = duration_of(duration_s, self.inputs)
        self._check_names()
        options = {"names": self.names, "values": self.values, "starts": self.starts, "step_s": step_s}
        self.rebuilt_from(
            self.file, self.inputs, self.results, self.parameters, **options, duration_s=duration_s
        )

    def _check_names(self) -> None:
        own = [*self.inputs, *self.results, *self.parameters]
        for name in [*(self.names.keys() - own), *(self.starts.keys() - self.results)]:
            raise unknown("name in `names` or `starts`", name, own)
        variables = _variables(self.file)
        settable = [name for name, each in variables.items() if _is_settable(each)]
        given = [name for name in (*self.inputs, *self.parameters) if name != self.duration_s]
        for name in [*(self.names.get(each, each) for each in given), *self.values, *self.starts.values()]:
            if name not in settable:
                raise _unknown_variable(f"input or parameter of {self.file.name}", name, settable)
        for name in (self.names.get(each, each) for each in self.results):
            if name not in variables:
                raise _unknown_variable(f"variable of {self.file.name}", name, list(variables))

    def solve(self, inputs: Floats, parameters: Floats) -> Sequence[float]:
        with self._instance(inputs | parameters, {}) as running:
            if self.duration_s is None:
                return self._at_rest(running)
            end = inputs[self.duration_s] if isinstance(self.duration_s, str) else self.duration_s
            running.advance(end)
            return self._read(running)

    def follow(self, course: Course) -> Iterator[Sequence[float]]:
        held = course.held(self.inputs, 0)
        with self._instance(held | course.parameters, course.measured(0)) as running:
            for row, time in enumerate((course.time - course.begins_s).tolist()):
                running.advance(time)
                before, held = held, course.held(self.inputs, row)
                changed = self._settings({name: x for name, x in held.items() if x != before[name]})
                for each in changed:
                    if each.causality != "input" and each.variability != "tunable":
                        raise Failure(f"'{each.name}' changes during a run, but the FMU has it as fixed")
                if changed:
                    running.hold(changed)
                yield self._read(running)

    def _at_rest(self, running: "CoSimulation") -> Sequence[float]:
        first = last = np.array(self._read(running))
        travelled = np.zeros(len(first))
        for end in SPAN_ENDS_S:
            span = [last]
            for time in np.linspace(running.time, end, STEPS_IN_A_SPAN + 1)[1:].tolist():
                running.advance(time)
                span.append(last := np.array(self._read(running)))
            change, travelled = np.ptp(span, axis=0), np.maximum(travelled, abs(last - first))
            allowed = AT_REST * (travelled + abs(last) * (end == SPAN_ENDS_S[-1]))
            if (change <= allowed).all() and (travelled.all() or end > LONGEST_DELAY_S):
                return last.tolist()
        raise Failure(f"{UNSETTLED}: it keeps moving while the inputs are held")

    def _instance(self, given: Floats, measured: Floats) -> AbstractContextManager["CoSimulation"]:
        from simshot.adapters.fmi import instance

        description, variables = _description(self.file), _variables(self.file)
        first = {variables[name]: value for name, value in self.values.items()} | self._settings(given)
        for name in measured.keys() & self.results:
            if _is_settable(start := variables[self.starts.get(name) or self.names.get(name, name)]):
                first[start] = measured[name]
        step_s = self.step_s or _own_step_s(description)
        return instance(_unpacked(self.file, guard.scratch).name, description, first, step_s)

    def _settings(self, given: Floats) -> dict[Any, float]:
        """The input that gives the duration need not be one of the FMU's."""
        variables, named = _variables(self.file), {self.names.get(name, name): x for name, x in given.items()}
        return {variables[name]: value for name, value in named.items() if name in variables}

    def _read(self, running: "CoSimulation") -> Sequence[float]:
        found = running.read([_variables(self.file)[self.names.get(name, name)] for name in self.results])
        return picked(dict(zip(self.results, found, strict=True)), self.results)


@lru_cache(maxsize=4)
def _description(file: Attachment) -> Any:
    import fmpy

    try:
        description = fmpy.read_model_description(file.opened(), validate=False)
        platforms = fmpy.supported_platforms(file.opened())
    except Exception as error:
        raise SimshotError(f"'{file.name}' is no FMU ({error}). Export it again.") from None
    if description.fmiVersion == "1.0" or not (description.coSimulation or description.modelExchange):
        raise SimshotError(f"Export '{file.name}' again: as FMI 2 or 3, for co-simulation or model exchange.")
    if fmpy.platform not in platforms:
        raise SimshotError(
            f"'{file.name}' was built for {', '.join(platforms) or 'no platform'}, not {fmpy.platform}. "
            "Export it for this platform, or build it from its sources with `fmpy compile`."
        )
    return description


@lru_cache(maxsize=4)
def _variables(file: Attachment) -> dict[str, Any]:
    """Those that are single numbers."""
    numbers = (
        each for each in _description(file).modelVariables if each.type not in ("String", "Binary", "Clock")
    )
    return {each.name: each for each in numbers if not each.dimensions}


@lru_cache(maxsize=4)
def _unpacked(file: Attachment, scratch: str | None) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)
    with zipfile.ZipFile(file.opened()) as archive:
        archive.extractall(folder.name)
    return folder


def _is_settable(variable: Any) -> bool:
    return variable.causality == "input" or (
        variable.initial == "exact" and variable.variability != "constant"
    )


def _own_step_s(description: Any) -> float | None:
    """Of an FMU that can take no other."""
    if not description.coSimulation or description.coSimulation.canHandleVariableCommunicationStepSize:
        return None
    step = description.coSimulation.fixedInternalStepSize or getattr(
        description.defaultExperiment, "stepSize", None
    )
    return float(step or 1.0)


def _unknown_variable(what: str, name: str, known: list[str]) -> SimshotError:
    """An FMU may have thousands."""
    nearest = get_close_matches(name, known, n=20, cutoff=0)
    return SimshotError(f"{unknown(what, name, nearest)} `names` maps the plant's names to the FMU's.")
