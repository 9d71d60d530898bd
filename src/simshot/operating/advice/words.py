"""Figures as they stand in the sentences of an answer."""

from simshot.operating.advice.answer import Value


def quantity(number: float, unit: str, digits: int = 5) -> str:
    return f"{number:.{digits}g} {unit}".strip()


def expected(value: Value) -> str:
    """The proposed value, with its range if it has one."""
    within = f" (90% range {value.proposed_low:.5g} to {value.proposed_high:.5g})"
    return quantity(value.proposed, value.unit) + within * (value.proposed_low < value.proposed_high)


def what_stops(stops: list[str]) -> str:
    return f" What stops it: {'; '.join(stops)}." * bool(stops)


def as_it_is(broken: list[str]) -> str:
    return f" As it is, the process may break a constraint: {'; '.join(broken)}." * bool(broken)
