"""The recorder: a process beside the pipeline, which copies its diaries into the store as they grow.

A thread would not do. Workers are forked, locks and all, and only another process can report a kill -9.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from simshot.errors import SimshotError
from simshot.tracking.diary import Diary
from simshot.tracking.owner import HOST, Owner
from simshot.tracking.record import VANISHED
from simshot.tracking.registered import is_known_repeat
from simshot.tracking.store import Store

if TYPE_CHECKING:
    from simshot.tracking.live import LiveRun

POLL_S, RETRY_S = 0.2, 5
NEXT_JOB_WITHIN_S = 5  # of a multirun, whose jobs share a recorder


def record(store: Store, owner: Owner) -> None:
    """Until none of the owner's pipelines is under way. Nothing, if the owner has another recorder."""
    if owner.diaries():
        with suppress(Timeout), FileLock(owner.lock_file, timeout=1):
            Recorder(store, owner).follow()


class Recorder:
    def __init__(self, store: Store, owner: Owner) -> None:
        self.store, self.owner = store, owner
        self.copied: dict[Diary, int] = {}  # each diary's size when the store last caught up with it
        self.unended: dict[Diary, int] = {}  # and its size when it was last found to have no ending
        self.runs: dict[Diary, LiveRun] = {}
        self.in_sweep = False

    def follow(self) -> None:
        next_try = 0.0
        while diaries := self._diaries():
            if is_gone := not self.owner.is_alive:
                for diary in diaries:
                    diary.end(*VANISHED)
            is_over = is_gone or all(map(self._has_ended, diaries))
            if is_over or time.monotonic() >= next_try:
                try:
                    self._catch_up(diaries)
                except SimshotError:
                    self.runs.clear()
                    next_try = time.monotonic() + RETRY_S
            if is_over:  # if the store is down, the diaries wait for the project's next pipeline
                return
            time.sleep(POLL_S)

    def _has_ended(self, diary: Diary) -> bool:
        """A long diary is slow to read, so it is read again only when it has grown."""
        if (size := diary.size) == self.unended.get(diary):
            return False
        if not (has_ended := diary.has_ended):
            self.unended[diary] = size
        return has_ended

    def _diaries(self) -> list[Diary]:
        deadline = time.monotonic() + NEXT_JOB_WITHIN_S
        while (
            self.in_sweep and not self.owner.diaries() and self.owner.is_alive and time.monotonic() < deadline
        ):
            time.sleep(POLL_S)
        return self.owner.diaries()

    def _catch_up(self, diaries: list[Diary]) -> None:
        sizes = {diary: diary.size for diary in diaries}
        grown = [diary for diary in diaries if sizes[diary] != self.copied.get(diary)]
        news = [diary for diary in grown if not is_known_repeat(self.store, diary.read())]
        if news and self._import_in_time():
            self._copy(news)
        self.copied = sizes

    def _import_in_time(self) -> bool:
        """False as soon as no diary is left: a short pipeline may end before MLflow is imported."""
        importing = threading.Thread(target=self.store.import_mlflow, daemon=True)
        importing.start()
        while (is_needed := bool(self.owner.diaries())) and importing.is_alive():
            importing.join(POLL_S)
        return is_needed

    def _copy(self, diaries: list[Diary]) -> None:
        from simshot.tracking import live

        with self.store.lock():
            if not any(diary.size for diary in diaries):  # `register` has taken them over meanwhile
                return
            with self.store.connect("") as client:
                live.close_left_behind(client, self.store)
                for diary in diaries:
                    story = diary.read()
                    if story and (run := self.runs.get(diary) or live.open_run(client, self.store, diary)):
                        self.runs[diary], self.in_sweep = run, story.opening.in_sweep
                        run.catch_up(client, story)


if __name__ == "__main__":
    own_store = Store.of(Path.cwd())
    record(own_store, Owner(own_store.diaries, HOST, int(sys.argv[1])))
    os._exit(0)  # without waiting for an import that is under way
