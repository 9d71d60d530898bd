"""Pickling a simulator that holds a lambda, a closure, or anything else that cannot be imported."""

import pickle
import uuid
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

from simshot.errors import SimshotError

_LIVE: WeakValueDictionary[str, Any] = WeakValueDictionary()  # a forked worker inherits these


def registered(thing: Any) -> str:
    _LIVE[token := uuid.uuid4().hex] = thing
    return token


def by_token(thing: Any, token: str) -> tuple[Any, ...] | None:
    """What `__reduce__` is to give, or None if plain pickling serves.

    Where the original lives, it is its own copy: one by value would have lost its source, and so could not
    be saved.
    """
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        pickle.dumps(vars(thing))
        return None
    import cloudpickle

    state = None
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        state = cloudpickle.dumps(vars(thing))
    return _found, (type(thing), token, state)


def _found(kind: type[object], token: str, state: bytes | None) -> Any:
    if (thing := _LIVE.get(token)) is not None:
        return thing
    if state is None:
        raise SimshotError("The simulator cannot go to another process. Define its function in a .py file.")
    vars(thing := object.__new__(kind)).update(pickle.loads(state))
    return thing
