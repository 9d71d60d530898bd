"""One line of a benchmark's table."""


def figure(what: str, measured: float, unit: str = "", least=None, most=None, peer: str = "") -> dict:
    """With neither `least` nor `most`, the figure has no target."""
    limits = [f"{sign} {limit:,.4g}" for sign, limit in (("≥", least), ("≤", most)) if limit is not None]
    met = (least is None or measured >= least) and (most is None or measured <= most)
    return {
        "what": what,
        "measured": measured,
        "unit": unit,
        "target": ", ".join(limits),
        "met": met,
        "peer": peer,
    }
