"""Telling simshot's own simulators from a user's, without importing either."""


def is_built_in(module: str) -> bool:
    """The built-in ones are known to work and to be fast."""
    return module.startswith("simshot.simulators.")
