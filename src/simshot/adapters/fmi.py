"""One instance of an FMU. This hides the differences between FMI 2 and 3, and between its two interfaces."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from fmpy import instantiate_fmu
from fmpy.fmi1 import FMICallException
from fmpy.model_description import ModelDescription, ModelVariable

from simshot.adapters.cases import Failure

TOLERANCE = 1e-8  # calibration takes differences of results
MOST_EVENTS, MOST_SOLVER_STEPS = 10_000, 50_000  # within one row

Settings = Mapping[ModelVariable, float]


class CoSimulation:
    """The FMU has its own solver."""

    def __init__(
        self, fmu: Any, description: ModelDescription, first: Settings, step_s: float | None
    ) -> None:
        self.fmu, self.description, self.step_s, self.time = fmu, description, step_s, 0.0
        self.is_3 = description.fmiVersion.startswith("3")
        self._set({each: value for each, value in first.items() if each.causality != "input"})
        if not self.is_3:
            fmu.setupExperiment(tolerance=TOLERANCE, startTime=0.0)
        fmu.enterInitializationMode(**({"tolerance": TOLERANCE} if self.is_3 else {}))
        self._set({each: value for each, value in first.items() if each.causality == "input"})
        fmu.exitInitializationMode()

    def hold(self, inputs: Settings) -> None:
        self._set(inputs)

    def read(self, variables: Sequence[ModelVariable]) -> list[float]:
        return [float(self._access("get", each)([each.valueReference])[0]) for each in variables]

    def advance(self, end: float) -> None:
        span = end - self.time
        if self.description.coSimulation.canHandleVariableCommunicationStepSize or not self.step_s:
            count = int(np.ceil(span / self.step_s - 1e-9)) if self.step_s else int(span > 0)
            step = span / max(count, 1)
        else:
            count, step = round(span / self.step_s), self.step_s
        for _ in range(count):
            answer = self.fmu.doStep(self.time, step)
            self.time += step
            if self.is_3 and answer[1]:
                raise Failure(f"the FMU ended the simulation at {self.time:g} s")

    def _set(self, settings: Settings) -> None:
        for each, value in settings.items():
            is_real = each.type.startswith(("Real", "Float"))
            self._access("set", each)([each.valueReference], [value if is_real else round(value)])

    def _access(self, verb: str, variable: ModelVariable) -> Any:
        whole = "Int64" if self.is_3 else "Integer"
        return getattr(self.fmu, verb + (whole if variable.type == "Enumeration" else variable.type))


class ModelExchange(CoSimulation):
    """The FMU gives rates and events, which FMPy's copy of CVODE follows."""

    def __init__(
        self, fmu: Any, description: ModelDescription, first: Settings, step_s: float | None
    ) -> None:
        from fmpy.sundials import CVodeSolver

        super().__init__(fmu, description, first, step_s)
        self._finish_event()
        self.solver = CVodeSolver(
            fmu.getNumberOfContinuousStates() if self.is_3 else description.numberOfContinuousStates,
            fmu.getNumberOfEventIndicators() if self.is_3 else description.numberOfEventIndicators,
            get_x=fmu.getContinuousStates,
            set_x=fmu.setContinuousStates,
            get_dx=partial(
                self._rates, fmu.getContinuousStateDerivatives if self.is_3 else fmu.getDerivatives
            ),
            get_z=fmu.getEventIndicators,
            get_nominals=fmu.getNominalsOfContinuousStates,
            set_time=fmu.setTime,
            input=SimpleNamespace(apply=lambda time: None),
            startTime=0.0,
            maxStep=step_s or np.inf,
            relativeTolerance=TOLERANCE,
            maxNumSteps=MOST_SOLVER_STEPS,
        )

    def hold(self, inputs: Settings) -> None:
        self.fmu.enterEventMode()
        self._set(inputs)
        self._finish_event()
        self.solver.reset(self.time)

    def advance(self, end: float) -> None:
        for _ in range(MOST_EVENTS):
            stop, has_crossed = min(end, self.next_event), False
            if stop - self.time > 1e-13 * stop:
                has_crossed, _, stop = self.solver.step(self.time, stop)
            self.time = stop
            self.fmu.setTime(stop)
            wants_event, wants_end = self.fmu.completedIntegratorStep()
            if wants_end:
                raise Failure(f"the FMU ended the simulation at {stop:g} s")
            if has_crossed or wants_event or stop >= self.next_event:
                self.hold({})
            if stop >= end:
                return
        raise Failure(f"the FMU never stops switching, at {self.time:g} s")

    def _finish_event(self) -> None:
        update, again = self.fmu.updateDiscreteStates if self.is_3 else self.fmu.newDiscreteStates, True
        while again:
            again, wants_end, _, _, is_planned, planned = update()
            if wants_end:
                raise Failure(f"the FMU ended the simulation at {self.time:g} s")
        self.next_event = planned if is_planned else np.inf
        self.fmu.enterContinuousTimeMode()

    def _rates(self, get: Any, rates: Any, count: int) -> None:
        try:
            get(rates, count)
        except FMICallException:  # it cannot pass through CVODE, which takes NaN for a step to shorten
            np.ctypeslib.as_array(rates, (count,))[:] = np.nan


@contextmanager
def instance(
    folder: str, description: ModelDescription, first: Settings, step_s: float | None
) -> Iterator[CoSimulation]:
    """A new one for each case: many FMUs keep something across a reset."""
    said: list[bytes] = []
    fmu = instantiate_fmu(folder, description, logger=lambda *entry: said.append(entry[-1]))
    try:
        yield (CoSimulation if description.coSimulation else ModelExchange)(fmu, description, first, step_s)
        fmu.terminate()
    except (FMICallException, RuntimeError) as error:
        last_words = "".join(f" It said: {each.decode(errors='replace')}" for each in said[-1:])
        raise Failure(f"{error}{last_words}".rstrip(".")) from None
    finally:
        with suppress(FMICallException):
            fmu.freeInstance()
