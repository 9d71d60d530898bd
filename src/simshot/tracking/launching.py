"""Starting the recorder, from a stage."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from simshot.tracking import recorder
from simshot.tracking.diary import Diary
from simshot.tracking.owner import Owner
from simshot.tracking.registered import is_known_repeat
from simshot.tracking.store import REGISTRY_VARIABLE, VARIABLE, Store

LAST_WORDS_S = 10  # how long a failed command waits for the store to show its failure

_started: dict[Owner, psutil.Process] = {}


def start_recorder(store: Store, diary: Diary) -> None:
    """Unless the diary's owner has one."""
    owner = Owner.here(store)
    if _is_running(owner):
        return
    # This process will need MLflow to register, so a fork can share one import. That is safe only before it
    # has other threads or connections to the store.
    will_register = owner.pid == os.getpid() and not is_known_repeat(store, diary.read())
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and "mlflow" not in sys.modules
    _started[owner] = _fork(store, owner) if will_register and can_fork else _spawn(store, owner)


def report_ending(store: Store, diary: Diary) -> None:
    """Wait for the store to show it, but only on exit, so that the user has the error's message first."""
    owner = Owner.here(store)
    if not _is_running(owner):
        _started[owner] = _spawn(store, owner)

    def wait() -> None:
        deadline = time.monotonic() + LAST_WORDS_S
        with suppress(KeyboardInterrupt):
            while diary.size and _is_running(owner) and time.monotonic() < deadline:
                time.sleep(0.05)

    atexit.register(wait)


def _is_running(owner: Owner) -> bool:
    """One that has only just started does not hold its lock yet."""
    _, alive = psutil.wait_procs([_started[owner]] if owner in _started else [], timeout=0)
    return bool(alive) or owner.has_recorder


def _spawn(store: Store, owner: Owner) -> psutil.Process:
    return psutil.Popen(
        [sys.executable, "-P", "-m", recorder.__name__, str(owner.pid)],
        cwd=store.root,
        env=os.environ | {VARIABLE: store.uri, REGISTRY_VARIABLE: store.uri},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # beyond the reach of Ctrl-C, which it has to report
    )


def _fork(store: Store, owner: Owner) -> psutil.Process:
    store.import_mlflow()
    if child := os.fork():
        return psutil.Process(child)
    try:
        _detach()
        recorder.record(Store(store.uri, store.uri, store.root), owner)
    finally:
        os._exit(0)


def _detach() -> None:
    """Let go of the pipeline's terminal, signal handlers, pipes and locks."""
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in [int(path.name) for path in Path("/proc/self/fd").iterdir()]:
        os.dup2(nowhere, number)  # not closed, or an object that still holds the number would hit another
