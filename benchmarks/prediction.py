"""Through the Python API, on a DataFrame, with intervals and the domain; Darts gives a point only, from an
LSTM of the same size. The data is a synthetic glycerin log, repeated. Latencies are medians of 200 calls.
Large inputs run in a process of their own: the time excludes loading, and the memory includes everything.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import psutil

import simshot
from benchmarks.figures import figure
from benchmarks.runs import ENVIRONMENT, run
from simshot.models.neural.model import NetworkModel
from simshot.simulators.glycerin.plant import operate

YEAR = 52_560


def measure() -> list[dict]:
    from benchmarks.darts_peer import darts_lstm

    network, champion = (
        run("process=glycerin", *extra, "seed=0") / "model" for extra in (["model=fsl_lstm"], [])
    )
    predictor, latest = simshot.load(network), _log(24)
    rows, shape = predictor.request(_log(1200)).rows, _network_in(predictor.model).shape
    rows = replace(rows, y=predictor.model.predict(rows))
    darts, target, inputs = darts_lstm(rows, shape["nodes"], shape["layers"], 48, 32, 1)
    darts.fit(target, future_covariates=inputs)
    history, future = target[:24], inputs[:25]
    ours = _latency(lambda: predictor.predict(latest))
    theirs = _latency(lambda: darts.predict(1, history, future_covariates=future))
    best = simshot.load(champion)
    (tenth, _), (million, memory), (year, _) = (
        _apart(*case) for case in ((network, 10**5), (network, 10**6), (champion, YEAR))
    )
    return [
        figure(
            "FSL-LSTM, one row: speed over Darts'",
            theirs / ours,
            "×",
            least=4,
            peer=f"{ours:.2f} ms against {theirs:.2f} ms",
        ),
        figure("FSL-LSTM, a million rows", million, "s", most=15, peer=f"a tenth of them {tenth:.2f} s"),
        figure("FSL-LSTM, a million rows, memory", memory, "GB", most=1.5),
        figure(
            f"The champion (`{best.name}`), the latest row",
            _latency(lambda: best.predict(latest)),
            "ms",
            most=50,
        ),
        figure("The champion, a year's log", year, "s", most=30),
        *_served(champion),
    ]


def _network_in(model: simshot.Model) -> NetworkModel:
    return model if isinstance(model, NetworkModel) else _network_in(model.parts()[0])


def _log(count: int) -> pd.DataFrame:
    log = operate().test.drop(columns=["production", "product_water"])
    return log.iloc[np.arange(count) % len(log)].reset_index(drop=True).assign(time_h=np.arange(count) / 6)


def _latency(call, count: int = 200) -> float:
    def once() -> float:
        started = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - started)

    return median(once() for _ in range(count))


def _large(model: Path, count: int) -> tuple[float, float]:
    predictor, log = simshot.load(model), _log(count)
    seconds = _latency(lambda: predictor.predict(log), 1) / 1000
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return seconds, int(peak.split()[1]) / 1e6


def _apart(model: Path, count: int) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_large, model, count).result()


def _served(model: Path) -> list[dict]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        model,
        "-p",
        str(port),
        "--env-manager",
        "local",
    ]
    server = psutil.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def seconds(count: int, repeats: int) -> float:
        body = json.dumps({"dataframe_split": _log(count).to_dict("split", index=False)}).encode()
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"}
        )
        return _latency(lambda: opener.open(request).read(), repeats) / 1000

    try:
        for _ in range(120):
            with suppress(OSError), opener.open(f"http://127.0.0.1:{port}/ping"):
                break
            time.sleep(0.5)
        return [
            figure("The champion over HTTP, the latest row", 1000 * seconds(24, 50), "ms"),
            figure("The champion over HTTP, a year's log", seconds(YEAR, 1), "s"),
        ]
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
