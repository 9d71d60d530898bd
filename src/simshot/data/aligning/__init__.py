"""From columns at their own rates to the rows of a process."""
