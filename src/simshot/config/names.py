"""Which settings hold names or paths. Their text stands as written: 140214_2, 007 and `no` are no numbers."""

from typing import Any, get_args, get_origin

from pydantic import BaseModel

from simshot.config.schema import Config

UNTYPED = ("simulator.table", "simulator.path")  # the schema leaves a simulator's settings open


def holds_names(key: str) -> bool:
    return key in UNTYPED or _is_text(Config, key.split("."))


def _is_text(annotation: Any, path: list[str]) -> bool:
    """Whether the setting at `path` within a type is text, or a list of texts."""
    if path and get_origin(annotation) is dict:
        return _is_text(get_args(annotation)[1], path[1:])
    if members := get_args(annotation):  # of a union, a list or a tuple
        return any(_is_text(member, path) for member in members)
    if path and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        field = annotation.model_fields.get(path[0])
        return field is not None and _is_text(field.annotation, path[1:])
    return annotation is str and not path
