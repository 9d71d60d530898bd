"""The processes that run trials and folds. Results never depend on how many there are."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from simshot.errors import SimshotError

MOST_WORKERS = 6  # a default pipeline has no more tasks at once
CAN_FORK = sys.platform == "linux"


class InProcess(Executor):
    """Runs each task at once, in this process."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def worker_count(wanted: int | None, accelerator: str) -> int:
    """Forked processes cannot share a GPU, so it gets one."""
    from joblib import cpu_count

    if accelerator != "cpu":
        import torch

        if torch.accelerator.is_available():
            return 1
    return wanted or min(cpu_count(), MOST_WORKERS)


@contextmanager
def local_workers(count: int = 1) -> Iterator[Executor]:
    if count == 1:
        yield InProcess()
        return
    # A forked worker starts warm: importing Lightning again would take longer than most studies' trials.
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(count, context, initializer=_follow_the_driver)
    try:
        yield pool
    except BaseException as error:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        if isinstance(error, BrokenExecutor):
            raise SimshotError(
                "A worker process died, perhaps for lack of memory. Finished trials are kept: run again, "
                "with a lower workers.count if it recurs."
            ) from error
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_the_driver() -> None:
    """Leave Ctrl-C to the driver, and end when it does, even after kill -9."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    driver = multiprocessing.parent_process()
    assert driver

    def end_with_driver() -> None:
        driver.join()
        os._exit(1)

    threading.Thread(target=end_with_driver, daemon=True).start()
