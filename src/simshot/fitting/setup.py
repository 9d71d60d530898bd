"""What every step of a fit is given."""

from collections.abc import Callable, MutableMapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from simshot.fitting.settings import FitSettings
from simshot.process import Process
from simshot.runtime.progress import Progress
from simshot.runtime.workers import local_workers
from simshot.simulators.base import Simulator

Journal = MutableMapping[str, Any]  # a study's finished work: JSON values and models, by name


class Journals:
    """Where studies keep their finished work. These keep nothing; the pipeline's outlive a kill."""

    def open(
        self, name: str, identity: Any, code: Sequence[str], uses_simulator: bool = False
    ) -> AbstractContextManager[Journal]:
        """The journal of the study that has this identity, and runs the modules or classes in `code`."""
        return nullcontext({})


def _nowhere(simulator: Simulator) -> AbstractContextManager[MutableMapping[str, Any]]:
    return nullcontext({})


@dataclass(frozen=True)
class Setup:
    settings: FitSettings
    simulator: Simulator | None = None
    workers: Callable[[], AbstractContextManager[Executor]] = local_workers
    journals: Journals = field(default_factory=Journals)
    progress: Progress = field(default_factory=Progress)
    cases: Callable[[Simulator], AbstractContextManager[MutableMapping[str, Any]]] = _nowhere  # solved ones
    cores: int | None = 1  # how many workers there are; None on a cluster

    @property
    def process(self) -> Process:
        return self.settings.process
