"""Telling simshot's own simulators from a user's, without importing either."""


def is_called_directly(module: str, calls: int | str | None) -> bool:
    """Without a trial: the built-in ones are known to work and to be fast. `calls` is the budget."""
    return module.startswith("simshot.simulators.") and not isinstance(calls, int)
