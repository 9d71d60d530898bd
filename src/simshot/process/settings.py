"""The base of every group of settings that a user types."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from simshot.errors import SimshotError


class Settings(BaseModel):
    """Settings that a user types: checked when read, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                key = ".".join(map(str, (section, *fault["loc"]))).lstrip(".")
                reason = "there is no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
                faults.append(f"{key}: {reason.removeprefix('Value error, ')}")
            raise SimshotError(f"Correct these settings. {'; '.join(faults)}.") from None
