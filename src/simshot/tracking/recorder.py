"""The recorder: a process beside the pipeline, which copies its diaries into the store as they grow.

A thread would not do. Workers are forked, locks and all, and only another process can report a kill -9.
"""

import atexit
import os
import subprocess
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
from simshot.tracking.store import REGISTRY_VARIABLE, VARIABLE, Store

if TYPE_CHECKING:
    from simshot.tracking.live import LiveRun

POLL_S, RETRY_S = 0.2, 5
LAST_WORDS_S = 10  # how long a failed command waits for the store to show its failure

_started: dict[Owner, subprocess.Popen[bytes]] = {}


def start(store: Store) -> None:
    """Unless this pipeline's owner has one. It ends by itself when none of the owner's diaries is left."""
    owner = Owner.here(store)
    if not _is_running(owner):
        _started[owner] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(owner.pid)],
            cwd=store.root,
            env=os.environ | {VARIABLE: store.uri, REGISTRY_VARIABLE: store.uri},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # beyond the reach of Ctrl-C, which it has to report
        )


def report_ending(store: Store, diary: Diary) -> None:
    """Wait for the store to show it, but only on exit, so that the user has the error's message first."""
    start(store)
    owner = Owner.here(store)

    def wait() -> None:
        deadline = time.monotonic() + LAST_WORDS_S
        with suppress(KeyboardInterrupt):
            while diary.size and _is_running(owner) and time.monotonic() < deadline:
                time.sleep(0.05)

    atexit.register(wait)


def _is_running(owner: Owner) -> bool:
    return (owner in _started and _started[owner].poll() is None) or owner.has_recorder


class Recorder:
    def __init__(self, store: Store, owner: Owner) -> None:
        self.store, self.owner = store, owner
        self.copied: dict[Diary, int] = {}  # each diary's size when the store last caught up with it
        self.runs: dict[Diary, LiveRun] = {}

    def follow(self) -> None:
        next_try = 0.0
        while diaries := self.owner.diaries():
            if is_gone := not self.owner.is_alive:
                for diary in diaries:
                    diary.end(*VANISHED)
            is_over = is_gone or all(diary.has_ended for diary in diaries)
            if is_over or time.monotonic() >= next_try:
                try:
                    self._catch_up(diaries)
                except SimshotError:
                    self.runs.clear()
                    next_try = time.monotonic() + RETRY_S
            if is_over:  # if the store is down, the diaries wait for the project's next pipeline
                return
            time.sleep(POLL_S)

    def _catch_up(self, diaries: list[Diary]) -> None:
        sizes = {diary: diary.size for diary in diaries}
        grown = [diary for diary in diaries if sizes[diary] != self.copied.get(diary)]
        if news := [diary for diary in grown if not is_known_repeat(self.store, diary.read())]:
            self._copy(news)
        self.copied = sizes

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
                        self.runs[diary] = run
                        run.catch_up(client, story)


def main(pid: int) -> None:
    store = Store.of(Path.cwd())
    owner = Owner(store.diaries, HOST, pid)

    def leave() -> None:
        owner.lock_file.unlink(missing_ok=True)
        os._exit(0)

    def leave_when_idle() -> None:
        """A short pipeline may end while MLflow is still being imported."""
        while owner.diaries():
            time.sleep(POLL_S / 2)
        leave()

    if owner.diaries():
        with suppress(Timeout), FileLock(owner.lock_file, timeout=1):
            threading.Thread(target=leave_when_idle, daemon=True).start()
            Recorder(store, owner).follow()
            leave()


if __name__ == "__main__":
    main(int(sys.argv[1]))
