"""Targets as a user gives them, and the problem that they make."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from simshot.data.reading.column import key
from simshot.data.reading.numbers import readings
from simshot.data.reading.units import stem
from simshot.errors import SimshotError, unknown
from simshot.operating.advice.answer import Proposal
from simshot.operating.advice.readings import following
from simshot.operating.advice.response import Response
from simshot.operating.advice.settings import AdviceSettings, Constraint, Level, Problem
from simshot.process import Process

Targets = Mapping[str, float | str]
BOUND = re.compile(r"[<>≤≥]=?[^=]*$")  # a sign further left is part of a name, as in Fines<75um=3


def from_texts(texts: Iterable[str]) -> dict[str, str]:
    """NAME=VALUE texts. A name may hold '=', which a value cannot."""
    targets: dict[str, str] = {}
    for text in texts:
        _refuse_bound(text)
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not (name and value):
            raise SimshotError(
                f"'{text}' is no target. Write NAME=VALUE, in quotes if it has spaces, and name files "
                'before --target: simshot advise MODEL FILE --target "Top temperature=45".'
            )
        if name in targets:
            raise _twice(name)
        targets[name] = value
    return targets


def as_problem(targets: Targets, process: Process, settings: AdviceSettings, decimal: str | None) -> Problem:
    """Each target is a constraint with both ends at its value. A move may span the whole of the limits."""
    levels: dict[str, Level] = {}
    for given, value in targets.items():
        if (name := _variable(str(given), process)) in levels:
            raise _twice(name)
        levels[name] = _level(name, value, decimal)
    time = levels.pop(str(process.time), None) if process.traits.time_is_input else None
    if not levels or time == "now" or (isinstance(time, float) and time <= 0):
        raise SimshotError(f"Give a target for a variable, and for {process.time} a number above zero.")
    set_inputs = [name for name in levels if name in process.inputs and name not in following(process)]
    free = list(dict.fromkeys(_movable(process, settings) + set_inputs))
    if not free:
        raise SimshotError("There is nothing to move. Give a variable the role manipulated, and train again.")
    return Problem(
        objective=next((name for name in levels if name not in free), process.outputs[0]),
        direction="minimise",
        constraints={name: Constraint(at_least=level, at_most=level) for name, level in levels.items()},
        free=free,
        largest_move=1,
        time=time,
    )


def cautions(proposal: Proposal, response: Response, settings: AdviceSettings) -> list[str]:
    process = response.predictor.process
    spans = dict(zip(process.inputs, response.limits[1] - response.limits[0], strict=True))
    notes, chosen = [], [move for move in proposal.moves if move.name not in proposal.targets]
    if chosen and not (settings.free or process.with_role("manipulated")):
        notes.append(
            "No variable has the role manipulated, so every input was free to move. To hold one that nobody "
            f"can set, give it a target too, such as {chosen[-1].name}=now."
        )
    large = [move.name for move in chosen if abs(move.change) > settings.largest_move * spans[move.name]]
    if large:
        notes.append(
            f"The move of {', '.join(large)} exceeds advice.largest_move, which is "
            f"{settings.largest_move:.0%} of the limits. Make it in steps, and ask again on the way."
        )
    return notes


def _movable(process: Process, settings: AdviceSettings) -> list[str]:
    """A drafted process may not know which inputs are set-points."""
    independent = [name for name in process.inputs if name not in following(process)]
    numeric = [name for name in independent if process.variables[name].equals is None]
    return settings.free or process.with_role("manipulated") or numeric


def _variable(given: str, process: Process) -> str:
    """By its name or its column's. Letter case, punctuation and a unit at the end may be left out."""
    tags = {name: variable.tag or name for name, variable in process.variables.items()}
    if process.traits.time_is_input:
        tags[str(process.time)] = str(process.time)
    exact = [name for name in tags if name == given], [name for name in tags if tags[name] == given]
    loose = [name for name, tag in tags.items() if key(given) in (key(name), key(tag))]
    short = [name for name, tag in tags.items() if key(given) in (key(name.rpartition("_")[0]), stem(tag))]
    for found in (*exact, loose, short):
        if len(found) == 1:
            return found[0]
    raise unknown("target", given, tags)


def _level(name: str, value: float | str, decimal: str | None) -> Level:
    numbers: set[float] = set()
    if isinstance(value, str):
        if value.strip().lower() == "now":
            return "now"
        _refuse_bound(value)
        by_mark = readings(value)
        # A point is a decimal point unless the user says otherwise; 1,234 may be either.
        mark = decimal or ("," not in value and ".")
        numbers = {by_mark[mark]} if mark and mark in by_mark else set(by_mark.values())
    else:
        with suppress(TypeError, ValueError):
            numbers = {float(value)}
    if len(numbers) > 1:
        low, high = sorted(numbers, key=abs)
        raise SimshotError(
            f"The target {value} for {name} may be {low:g} or {high:g}. Write one of those, or use --decimal."
        )
    if not numbers or not math.isfinite(*numbers):
        raise SimshotError(
            f"The target for {name} is '{value}'. Give a number in the variable's unit, without the unit, "
            "or the word now."
        )
    return numbers.pop()


def _refuse_bound(text: str) -> None:
    if BOUND.search(text):
        raise SimshotError(
            f"'{text}' is a bound, and a target is one value: NAME=VALUE. For a bound, add a problem under "
            "advice.problems in params.yaml, with a constraint such as {NAME: {at_most: VALUE}} or "
            "at_least, and run the pipeline again."
        )


def _twice(name: str) -> SimshotError:
    return SimshotError(f"{name} has two targets. Give one.")
