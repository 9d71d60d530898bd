"""What steady, dynamic and curve each mean. Other code asks for a trait, never for a kind by name."""

from dataclasses import dataclass
from typing import Literal

KindName = Literal["steady", "dynamic", "curve"]


@dataclass(frozen=True, kw_only=True)
class Traits:
    # A row's outputs follow from its own inputs alone. Its time, if it has one, only orders the rows.
    rows_stand_alone: bool = False
    # Outputs depend on earlier inputs. Rows lie `step_s` apart, a gap splits a run, and measurements may
    # start its state.
    has_memory: bool = False
    # A run keeps its conditions, and the time since it began is one more input.
    time_is_input: bool = False
    # A run is one experiment: it is tested, or left out, whole, and need not measure every output.
    whole_runs: bool = False
    # What models are compared by. Values that span decades are judged by their relative error.
    measure: Literal["rmse", "aad"] = "rmse"


KINDS: dict[KindName, Traits] = {
    "steady": Traits(rows_stand_alone=True),
    "dynamic": Traits(has_memory=True),
    "curve": Traits(time_is_input=True, whole_runs=True, measure="aad"),
}
