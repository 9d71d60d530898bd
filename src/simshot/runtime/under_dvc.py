"""The DVC process that started this one as a stage. It may be killed at any moment, even as this starts."""

import os
import threading
import time
from contextlib import suppress
from functools import cache

import psutil

STAGE = "DVC_STAGE"  # which DVC sets for each stage's command


@cache  # once it has died, the same search would find another process
def dvc_pid() -> int | None:
    """None outside DVC, or if it is gone already."""
    if STAGE not in os.environ:
        return None
    first = psutil.Process()
    try:
        while (parent := first.parent()) and _is_of_this_stage(parent):  # a shell may stand between the two
            first = parent
        if not parent:  # as in a container, from which DVC cannot be seen
            return first.pid
        # An orphan gets a new parent. A true child is in its parent's process group, or leads its own.
        is_orphan = os.name == "posix" and os.getpgid(first.pid) not in (first.pid, os.getpgid(parent.pid))
    except (psutil.NoSuchProcess, ProcessLookupError):
        return None
    return None if is_orphan else parent.pid


def _is_of_this_stage(process: psutil.Process) -> bool:
    with suppress(psutil.AccessDenied):
        return process.environ().get(STAGE) == os.environ[STAGE]
    return False


def is_alive(pid: int) -> bool:
    """A killed process keeps its id until its parent has asked for its status."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop_with_dvc() -> None:
    """A killed DVC leaves its stage running, and that would write into the next run's files."""
    if STAGE not in os.environ:
        return
    if not (dvc := dvc_pid()):
        os._exit(1)

    def watch() -> None:
        while is_alive(dvc):
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
