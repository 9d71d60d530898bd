"""Workers on a Ray cluster. They share no folder with the driver: code and data travel with the tasks."""

import logging
import pickle
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any

from simshot.errors import SimshotError
from simshot.runtime.sources import INSTALLED, imported_modules
from simshot.runtime.threads import ONE_THREAD

RETRIES = 5  # of a task whose worker died; one that raises is not repeated
ANSWER_WITHIN_S = 5


class RayWorkers(Executor):
    """Runs each task on one core of the cluster, and again elsewhere if its worker dies.

    The workers get this copy of simshot, the project's modules that `targets` need, and the `extra` files.
    A process connects once, so that its workers stay warm from one stage to the next.
    """

    def __init__(self, address: str, root: Path, targets: Iterable[str], extra: dict[str, Path]) -> None:
        import ray

        if not ray.is_initialized():
            with tempfile.TemporaryDirectory() as folder:
                _copy_code(root, targets, extra, Path(folder))
                _connect(address, {"working_dir": folder, "env_vars": ONE_THREAD})
        self._remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_call)
        self._running: dict[Future[Any], Any] = {}

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # Pickled here, since the arrays that Ray itself hands over are read-only.
        task = self._remote.remote(pickle.dumps((fn, args, kwargs)))
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._running[future] = task

        def settle(done: Future[bytes]) -> None:
            self._running.pop(future, None)
            try:
                future.set_result(pickle.loads(done.result()))
            except Exception as error:
                future.set_exception(_as_if_local(error))

        task.future().add_done_callback(settle)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop the tasks that nobody has waited for."""
        import ray

        for task in list(self._running.values()):
            ray.cancel(task, force=True)


class Mailbox:
    """Carries news from running tasks to the driver, which must have joined the cluster."""

    def __init__(self) -> None:
        import ray
        from ray.util.queue import Queue
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # On the driver's node, so that it outlives any other.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._queue = Queue(actor_options={"num_cpus": 0, "scheduling_strategy": here})

    def post(self, address: int, letter: Any) -> None:
        self._queue.put_nowait((address, letter))

    def collect(self) -> list[tuple[int, Any]]:
        return self._queue.get_nowait_batch(self._queue.size())


def _call(task: bytes) -> bytes:
    function, args, kwargs = pickle.loads(task)
    return pickle.dumps(function(*args, **kwargs))


def _as_if_local(error: Exception) -> BaseException:
    from ray.exceptions import RayError, RayTaskError

    if isinstance(error, RayTaskError):
        if isinstance(error.cause, ImportError):
            return SimshotError(f"A Ray worker lacks a package: {error.cause}. Install it on every node.")
        return error.cause if isinstance(error.cause, SimshotError) else error  # which has the traceback
    if isinstance(error, RayError):
        return SimshotError(f"Ray gave up on a task. Check the cluster and run again to resume. {error}")
    return error


def _copy_code(root: Path, targets: Iterable[str], extra: dict[str, Path], folder: Path) -> None:
    tops = {name.partition(".")[0] for name in imported_modules(targets, root)} - {"simshot"}
    for source in (INSTALLED / "simshot", *(root / top for top in tops)):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        if (module := source.with_suffix(".py")).is_file():
            shutil.copyfile(module, folder / module.name)
    for name, source in extra.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, folder / name)  # a program stays executable


def _connect(address: str, environment: dict[str, Any]) -> None:
    import ray

    host, _, port = address.rpartition(":")
    try:
        # Ray would retry a dead cluster for minutes.
        socket.create_connection((host.strip("[]"), int(port)), ANSWER_WITHIN_S).close()
        ray.init(address, runtime_env=environment, logging_level=logging.ERROR)
    except (OSError, RuntimeError, OverflowError) as error:
        raise SimshotError(
            f"Cannot join the Ray cluster at {address}: {error}. Run this on one of its nodes, or set "
            "workers.ray=null to work on this machine alone."
        ) from None
