"""Telling the user what is going on. Everything goes to standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
tqdm.monitor_interval = 0  # its thread would be copied, lock and all, into forked workers


def say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def counted(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a progress bar; in a log file, a line every few seconds."""
    shape = "  {desc}: {n}/{total} {bar:20} {elapsed}<{remaining}"
    return tqdm(items, label, total, bar_format=shape, mininterval=0.2 if sys.stderr.isatty() else 10)
