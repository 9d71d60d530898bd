"""The description of a process: its variables, their units, roles and limits."""

import codecs
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from simshot.process.kinds import KINDS, KindName, Traits
from simshot.process.settings import Settings

Role = Literal["manipulated", "disturbance", "reading", "output"]


class Variable(Settings):
    """One column of the process. A `reading` follows from the manipulated variables and disturbances."""

    role: Role
    unit: str = ""
    limits: tuple[float, float] | None = None  # where the plant may be operated
    physical: tuple[float | None, float | None] = (None, None)  # a value beyond these is a bad reading
    tag: str | None = None  # the column's name in files, if not the variable's
    equals: str | None = None  # a level of the text column `tag`: 1 there, and 0 at its other levels
    file_unit: str | None = None  # the column's unit in files, if not `unit`
    dead_time_s: float = Field(0.0, ge=0)  # a sample shows the process as it was this long before
    held: bool | None = None  # files repeat each result until the next; by default the values decide
    raises: tuple[str, ...] = ()  # the outputs that are known to settle higher when it goes up
    lowers: tuple[str, ...] = ()
    predicts: str | None = None  # it holds an outside simulator's prediction of this output, in its unit
    tested: bool = False  # in the data it was moved on purpose, as in step tests or a designed experiment

    @field_validator("raises", "lowers", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _limits_are_ordered(self) -> Self:
        for low, high in (self.limits or (None, None), self.physical):
            if low is not None and high is not None and low > high:
                raise ValueError(f"write the lower limit first, not [{low}, {high}]")
        return self

    @model_validator(mode="after")
    def _level_has_a_column(self) -> Self:
        if self.equals is not None and (not self.tag or self.role != "disturbance"):
            raise ValueError("with `equals`, name the text column as `tag` and make the role 'disturbance'")
        return self


class FileFormat(Settings):
    """What a file cannot say about itself. Each is needed only where the file is ambiguous."""

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    timezone: str | None = None
    placeholders: tuple[float, ...] = (-32767.0,)
    sheet: str | None = None
    encoding: str | None = None  # for text that is neither Unicode nor Western European
    good_codes: tuple[str, ...] = ()  # in a status or quality column whose codes follow no standard
    ignore: tuple[str, ...] = ()  # columns to pass over, which could be taken for a quality

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        try:
            if self.timezone:
                ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"'{self.timezone}' is no timezone; use a name like Europe/Berlin") from None
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{self.encoding}' is no encoding; use a name like cp1251") from None
        return self


class Process(Settings):
    name: str = Field(pattern=r"^[\w.-]+$")
    kind: KindName
    variables: dict[str, Variable]
    run: str | None = None  # the column that names each run
    time: str | None = None  # the column of dates, or of numbers in `time_unit`
    time_unit: Literal["s", "min", "h", "d"] = "s"
    step_s: float | None = Field(None, gt=0)  # time between the rows of a dynamic process
    memory_rows: int = Field(24, ge=1)  # how long a dynamic process remembers its inputs
    start_rows: int = Field(0, ge=0)  # outputs in this many first rows of a run may start the state
    max_gap_rows: int = Field(5, ge=0)  # a longer gap in the inputs splits the run
    firm_limits: bool = True  # whether the simulator is kept within `limits`; drafted ones are only ranges
    file: FileFormat = FileFormat()
    note: str = ""  # credits and assumptions, shown in the report

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not self.inputs or not self.outputs:
            raise ValueError("declare at least one variable with role 'output' and one with another role")
        if self.traits.has_memory and self.step_s is None:
            raise ValueError("a dynamic process needs step_s, the seconds between rows")
        if self.traits.time_is_input and self.time is None:
            raise ValueError("a curve process needs the name of its time column")
        if not self.traits.has_memory and self.start_rows:
            raise ValueError("only a dynamic process has a state to start: set start_rows to 0")
        return self

    @model_validator(mode="after")
    def _effects_are_on_outputs(self) -> Self:
        for name, variable in self.variables.items():
            named = [*variable.raises, *variable.lowers]
            if named and (variable.role == "output" or len(set(named) & set(self.outputs)) < len(named)):
                raise ValueError(
                    f"under {name}, `raises` and `lowers` are for an input, and list each of "
                    f"{', '.join(self.outputs)} at most once"
                )
        return self

    @model_validator(mode="after")
    def _each_output_is_predicted_once(self) -> Self:
        named = [variable.predicts for variable in self.variables.values() if variable.predicts]
        if named and not (sorted(named) == sorted(self.predictions) == sorted(self.outputs)):
            raise ValueError(f"give each of {', '.join(self.outputs)} exactly one input that `predicts` it")
        return self

    @property
    def predictions(self) -> dict[str, str]:
        """For each output, the input that holds an outside simulator's prediction of it."""
        return {output: name for name in self.inputs if (output := self.variables[name].predicts)}

    @property
    def declared_signs(self) -> list[list[int]]:
        """For each input, its effect on each output: 1 or -1, or 0 if the user has not said."""
        inputs = [self.variables[name] for name in self.inputs]
        return [[(name in each.raises) - (name in each.lowers) for name in self.outputs] for each in inputs]

    @property
    def traits(self) -> Traits:
        return KINDS[self.kind]

    @property
    def history_rows(self) -> int:
        """How many rows, its own included, a row's outputs depend on."""
        return self.memory_rows if self.traits.has_memory else 1

    @property
    def settling_rows(self) -> int:
        """How many rows an input must be held for the outputs to settle."""
        return 2 * self.memory_rows if self.traits.has_memory else 1

    @property
    def most_blank_inputs(self) -> int:
        """How many `input_columns` a row may lack, to be estimated from its others."""
        return len(self.input_columns) // 2 if self.traits.rows_stand_alone else 0

    def reading(self, file_format: Mapping[str, Any]) -> Self:
        """The same process, for files that are written another way."""
        file = FileFormat.parse({**self.file.model_dump(), **file_format}, "process.file")
        return self.model_copy(update={"file": file})

    def with_role(self, *roles: Role) -> list[str]:
        return [name for name, variable in self.variables.items() if variable.role in roles]

    @cached_property
    def inputs(self) -> list[str]:
        return self.with_role("manipulated", "disturbance", "reading")

    @cached_property
    def outputs(self) -> list[str]:
        return self.with_role("output")

    @cached_property
    def levels(self) -> dict[str, dict[str, str]]:
        """For each column of text, the level that each of its variables stands for."""
        levels: dict[str, dict[str, str]] = {}
        for name, variable in self.variables.items():
            if variable.tag and variable.equals is not None:
                levels.setdefault(variable.tag, {})[name] = variable.equals
        return levels

    @cached_property
    def input_columns(self) -> list[int]:
        """The places among the inputs at which a column of the file begins: one of text gives several."""
        later = {name for levels in self.levels.values() for name in list(levels)[1:]}
        return [place for place, name in enumerate(self.inputs) if name not in later]

    @property
    def seconds_per_time_unit(self) -> float:
        return {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}[self.time_unit]

    def label(self, name: str) -> str:
        """A variable's name with its unit, for axes and tables."""
        unit = self.variables[name].unit
        return f"{name} ({unit})" if unit and not name.endswith((f"({unit})", f"[{unit}]")) else name
