"""Calling a function in a forked process: nothing else can stop a hang in C code, or outlive a crash."""

import faulthandler
import os
import select
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn

from threadpoolctl import threadpool_limits

IDLE_S = 60.0  # after which the process ends, to give back its memory and any licence
LOOK_EVERY_S = 0.1  # for the end of the parent

scratch: str | None = None  # in such a process, a folder that is removed however it ends


class Lost(Exception):
    """The process gave no answer, and is gone."""


class Guard:
    """A copy of this process, as it is now, that applies `function` to what it is sent."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._pipe, far_end = Pipe()
        parent, self._scratch = os.getpid(), tempfile.mkdtemp(prefix="simshot-", dir=scratch)
        _flush()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about other threads
            self._pid = os.fork()
        if self._pid == 0:
            self._pipe.close()
            _serve(function, far_end, parent, self._scratch)
        far_end.close()
        self._poller = select.poll()
        self._poller.register(self._pipe, select.POLLIN)

    def send(self, tasks: Sequence[Any], longest_s: float) -> None:
        """If this process is killed, the other ends itself once a task has taken `longest_s`."""
        with suppress(OSError):  # `answer` finds out why
            self._pipe.send((tasks, longest_s))

    def answer(self, within_s: float) -> Any:
        """The function's value for the next task. Raises TimeoutError or Lost."""
        if not self._poller.poll(1000 * within_s):
            self.close()
            raise TimeoutError
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            status = self.close()
            raise Lost(signal.strsignal(-status) if status < 0 else f"exit status {status}") from None

    def close(self) -> int:
        """End the process and every program that it started, and give its exit code."""
        if self._pipe.closed:
            return 0
        self._pipe.close()
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError):
                kill(self._pid, signal.SIGKILL)
        try:
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        except ChildProcessError:  # as in a Ray worker, which reaps its children itself
            return 1
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)


def _serve(function: Callable[[Any], Any], pipe: Connection, parent: int, folder: str) -> NoReturn:
    global scratch
    scratch = folder
    try:
        os.setsid()
        faulthandler.disable()  # a crash is only a failed case
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
        threadpool_limits(1)  # OpenMP's threads do not survive a fork
        while pipe.poll(IDLE_S):
            tasks, longest_s = pipe.recv()
            for task in tasks:
                signal.setitimer(signal.ITIMER_REAL, longest_s + 1)
                answer = function(task)
                _flush()
                pipe.send(answer)
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        _end()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(LOOK_EVERY_S)
    _end()


def _end() -> NoReturn:
    shutil.rmtree(str(scratch), ignore_errors=True)
    with suppress(OSError):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
