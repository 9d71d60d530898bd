"""Noticing that a user's function has changed in memory, as when a notebook gives a global a new value."""

import hashlib
import marshal
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from simshot.runtime.digests import digest
from simshot.runtime.sources import is_users

SAMPLED_BYTES = 1 << 18  # of each array, since a snapshot is taken at every call of a simulator


def snapshot(thing: Any) -> bytes:
    """A hash of `thing`, and of all that the user's functions in it can see. It is for this process only."""
    found = hashlib.blake2b(digest_size=16)

    def sample(array: pickle.PickleBuffer) -> None:
        content = array.raw()
        found.update(content[:: 1 + len(content) // SAMPLED_BYTES | 1].tobytes())

    walker = _Walker(SimpleNamespace(write=found.update), protocol=5, buffer_callback=sample)
    try:
        walker.dump(thing)
    except Exception:  # what cannot be seen may have changed
        return os.urandom(16)
    return found.digest()


def loaded_digest(*things: Any) -> str:
    """The same in any process, and so only of plain values and of the user's code that these reach."""
    seen: dict[int, Any] = {}

    def plain(thing: Any) -> Any:
        if isinstance(thing, bool | int | float | str) or (
            hasattr(thing, "tobytes") and not isinstance(thing, type)
        ):
            return thing
        if id(thing) in seen:
            return None
        seen[id(thing)] = thing
        if isinstance(thing, CodeType):
            return [thing.co_code.hex(), thing.co_names, plain(thing.co_consts)]
        if isinstance(thing, FunctionType) and is_users(thing.__module__ or "__main__"):
            return [plain(thing.__code__), plain(_seen_by(thing)[1:])]
        if isinstance(thing, ModuleType | type):
            return plain([part for part in _parts(thing) if isinstance(part, tuple)])
        if isinstance(thing, dict | list | tuple):
            return [plain(each) for each in (thing.items() if isinstance(thing, dict) else thing)]
        return None

    return digest(plain(things))


class _Walker(pickle.Pickler):
    """Writes what could never be read back: the user's code by value, and anything opaque by its address."""

    def reducer_override(self, thing: Any) -> Any:
        if thing is list:
            return NotImplemented
        return list, (), None, iter(_parts(thing))


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, ModuleType):
        return _members(thing) if is_users(thing.__name__) else [thing.__name__]
    if isinstance(thing, type):
        return [*_members(thing), thing.__bases__] if is_users(thing.__module__) else [id(thing)]
    if isinstance(thing, FunctionType):
        return _seen_by(thing) if is_users(thing.__module__ or "__main__") else [id(thing)]
    if isinstance(thing, staticmethod | classmethod):
        return [thing.__func__]
    try:
        reduced = thing.__reduce_ex__(5)
    except Exception:
        return [id(thing)]
    if isinstance(reduced, str):  # it goes by a name, as a cached or compiled function does
        return [id(thing), getattr(thing, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _members(owner: type | ModuleType) -> list[Any]:
    return [each for each in vars(owner).items() if each[0] == "__call__" or not each[0].startswith("__")]


def _seen_by(function: FunctionType) -> list[Any]:
    code, names = _read(function.__code__)
    seen = [code, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            seen.append(cell.cell_contents)
    return seen + [function.__globals__[name] for name in names if name in function.__globals__]


@lru_cache(maxsize=1024)
def _read(code: CodeType) -> tuple[bytes, tuple[str, ...]]:
    """The code as bytes, and the names that it and the functions inside it use."""
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _read(each)[1])
    return marshal.dumps(code), (*code.co_names, *inner)
