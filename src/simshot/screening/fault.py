"""One thing that is wrong with the rows, and how it is named to the user."""

from dataclasses import dataclass

from simshot.data.moments import moment
from simshot.data.rows import Array, Rows
from simshot.process import Process


@dataclass(frozen=True)
class Fault:
    variable: str
    rows: Array  # their numbers, in order
    cause: str  # completes a sentence that begins with the variable and the rows
    whole_rows: bool = False  # whether it spoils every label of those rows, and not just the variable

    def place(self, process: Process, rows: Rows, dated: bool) -> tuple[str, str]:
        """Its rows in words, and the name by which the user can put it back."""
        first, last = (moment(process, rows.time[row], dated) for row in self.rows[[0, -1]])
        run = f"{rows.run_name[self.rows[0]]}/" if process.run else ""
        if len(self.rows) == 1:
            where = f"at {process.time} {first}" if process.time else f"in row {first}"
        else:
            where = f"in {len(self.rows)} rows, from {process.time or 'row'} {first} to {last}"
        return where + f" of run {run[:-1]}" * bool(run), f"{self.variable}@{run}{first}"
