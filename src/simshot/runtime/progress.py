"""Telling the user what is going on."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
tqdm.monitor_interval = 0  # its thread would be copied, lock and all, into forked workers
QUIET_S = 1  # work that ends sooner needs no bar


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


class Progress:
    """What a fit tells of its work. This one writes to standard error; a subclass may do otherwise."""

    def say(self, *lines: str) -> None:
        say(*lines)

    def counted(self, items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
        """Show a progress bar; in a log file, a line every few seconds."""
        shape = "  {desc}: {n}/{total} {bar:20} {elapsed}<{remaining}"
        pause = 0.2 if sys.stderr.isatty() else 10
        return tqdm(items, label, total, bar_format=shape, mininterval=pause, delay=QUIET_S)

    def trial_ended(self, study: str, trial: dict[str, Any]) -> None:
        """Called for each trial of a search as soon as it is in the journal, but not for a resumed one."""
