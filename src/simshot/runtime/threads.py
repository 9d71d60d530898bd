"""Keeping numerical libraries to one thread, so that no result depends on the number of cores."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def one_thread() -> Iterator[None]:
    """For a long job in the user's own process, during which torch may load."""
    pools, torch = ThreadpoolController(), sys.modules.get("torch")
    usual = torch.get_num_threads() if torch else max((p["num_threads"] for p in pools.info()), default=1)
    before = {name: os.environ[name] for name in ONE_THREAD if name in os.environ}
    os.environ.update(ONE_THREAD)
    try:
        with pools.limit(limits=1):
            _tell_torch(1)
            yield
    finally:
        _tell_torch(usual)
        for name in ONE_THREAD:
            os.environ.pop(name, None)
        os.environ.update(before)


def _tell_torch(threads: int) -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def one_blas_thread() -> AbstractContextManager[Any]:
    """For NumPy alone, and quick enough for a single prediction."""
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
