"""Counting the cases that the adapters have solved since a fit began, in its forked workers too."""

import mmap
import os

import numpy as np

from simshot.runtime.words import count

PLACES = 256  # each process counts in its own, so none needs a lock
REASON_BYTES = 1000


class Tally:
    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        self._reason = mmap.mmap(-1, REASON_BYTES)  # memory that a fork shares
        self._counts = np.frombuffer(mmap.mmap(-1, PLACES * 16), np.int64).reshape(PLACES, 2)

    def add(self, cases: int, reasons: list[str]) -> None:
        self._counts[os.getpid() % PLACES] += cases, len(reasons)
        if reasons and not self.reason:
            text = reasons[0].encode(errors="replace")[:REASON_BYTES]
            self._reason[: len(text)] = text

    @property
    def cases(self) -> int:
        return int(self._counts[:, 0].sum())

    @property
    def failed(self) -> int:
        return int(self._counts[:, 1].sum())

    @property
    def reason(self) -> str:
        """Of the first that failed."""
        return self._reason[:].rstrip(b"\0").decode(errors="ignore")

    def notes(self) -> list[str]:
        cases = count(self.cases, "case")
        told = f"The simulator failed on {self.failed:,} of {cases}. The first: {self.reason}."
        return [told] if self.failed else []


TALLY = Tally()
