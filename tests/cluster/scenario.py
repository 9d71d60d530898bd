"""Two Ray nodes, an MLflow server and PostgreSQL, with synthetic data. test_cluster.py runs it in namespaces.

The namespaces also end every process that it starts.
"""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import psycopg2
import requests

import simshot

BIN = Path(sys.executable).parent
RAY, MLFLOW, POSTGRES = "127.0.0.2:6379", "http://127.0.0.1:5000", "postgresql://simshot@127.0.0.1/postgres"
TRIALS = 12
STUDY = ["model=fsl_lstm", "model.baselines=[ridge]", f"search.trials={TRIALS}", "search.random_trials=10"]
PROJECT = {
    "params.yaml": "{process: mixer, experiment: smoke, query.train: ../plant.csv}",
    "conf/process/mixer.yaml": """# @package _global_
simulator: {_target_: mixing.Mixer}
process:
  name: mixer
  kind: steady
  variables: {flow: {role: manipulated}, heat: {role: disturbance}, purity: {role: output}}
""",
    "laws.py": "def purity(flow, heat, gain):\n    return gain * flow + heat\n",
    "mixing.py": """
import os
from laws import purity
from simshot import Parameter, Simulator

class Mixer(Simulator):
    inputs, results, parameters = ("flow", "heat"), ("purity",), {"gain": Parameter(1.5, 1, 3)}

    def steady(self, inputs, parameters):
        open(os.environ.get("WITNESS", os.devnull), "w").close()  # shows the test which node ran this
        return {"purity": purity(inputs["flow"], inputs["heat"], parameters["gain"])}
""",
}


def main(folder):
    os.chdir(folder)
    assert not Path("/proc/net/route").read_text().splitlines()[1:], "Ray may start only without a network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32))
    driver = write_project(folder / "driver")
    start_tracking(folder, hidden=driver)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # for the paths of sockets
        start_node("127.0.0.2", driver, "--head", "--include-dashboard=false", f"--temp-dir={short}")
        second = start_node("127.0.0.3", driver, f"--address={RAY}")
        os.chdir(driver / "project")
        os.environ["MLFLOW_TRACKING_URI"] = MLFLOW
        multirun_jobs_run_on_the_nodes()
        a_study_outlives_a_node(second)
        a_multirun_shows_its_trials_and_its_failures()
        a_budget_is_spent_on_the_nodes()
    assert not Path("mlflow.db").exists()
    assert sql("SELECT count(*) FROM runs WHERE status = 'RUNNING'") == [(0,)]


def multirun_jobs_run_on_the_nodes():
    assert run("-m", "seed=1,2", "model=calibrated", "out=sweep", f"workers.ray={RAY}").wait() == 0
    assert len(list(Path("../..").glob("ran-on-*"))) == 2
    assert sql("SELECT name FROM runs ORDER BY name") == [("seed=1",), ("seed=2",)]
    assert (len(sql("SELECT * FROM model_versions")), sql("SELECT * FROM registered_model_aliases")) == (
        2,
        [],
    )
    for number in "01":
        purity = simshot.load(f"sweep/{number}").predict(pd.DataFrame({"flow": [4], "heat": [5]}))["purity"]
        assert abs(purity[0] - 13) < 0.2


def a_study_outlives_a_node(node):
    job = run(*STUDY, "out=cluster", f"workers.ray={RAY}")

    def finished():
        return len(list(Path(".simshot/studies").glob("pretrain-*/trial-*.json")))

    def caught_in_a_trial():
        assert job.poll() is None, "the run ended before a worker could be killed"
        for worker in node.children(recursive=True) if finished() else []:
            if is_busy(worker):
                worker.suspend()
                if is_busy(worker):
                    return True
                worker.resume()

    wait_until(caught_in_a_trial)
    assert finished() < TRIALS
    wait_until(lambda: live_trials() >= 1)
    for process in (node, *node.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert job.wait() == 0

    trials = sql("SELECT name FROM runs JOIN tags USING (run_uuid) WHERE key = 'kind' AND value = 'trial'")
    assert sorted(trials) == sorted(
        (f"{s} trial {n}",) for s in ("pretrain", "fsl_lstm") for n in range(TRIALS)
    )
    assert sql("SELECT alias, version FROM registered_model_aliases") == [("champion", 3)]
    registered = simshot.load("models:/mixer@champion").predict("../plant.csv")

    Path(".simshot").rename("forgotten")
    assert run(*STUDY, "out=alone", "workers.count=1").wait() == 0
    assert outcomes("cluster") == outcomes("alone")
    assert registered.equals(simshot.load("alone").predict("../plant.csv"))


def a_multirun_shows_its_trials_and_its_failures():
    """Every trial of the second job diverges, so that it never gets to `register`."""
    rates = ("network.rates.optimiser=sgd", "network.rates.learning_rate=0.01,1e30")
    job = run("-m", *STUDY, *rates, "search.trials=6", f"workers.ray={RAY}")
    wait_until(lambda: live_trials() >= 1)
    assert job.wait() == 1
    reasons = sql(
        "SELECT value FROM runs JOIN tags USING (run_uuid) WHERE name LIKE 'learning%' AND key = 'failure'"
    )
    assert len(reasons) == 1 and "Every trial" in reasons[0][0], reasons
    trials = sql(
        "SELECT status, count(*) FROM runs JOIN tags ON value = runs.run_uuid "
        "WHERE key = 'mlflow.parentRunId' AND name LIKE 'learning%' GROUP BY status ORDER BY status"
    )
    assert trials == [("FAILED", 6), ("FINISHED", 12)], trials


def a_budget_is_spent_on_the_nodes():
    (witness := Path("../../ran-on-127.0.0.2")).unlink()
    assert run("model=calibrated", "budget.calls=20", "out=emulated", f"workers.ray={RAY}").wait() == 0
    purity = simshot.load("emulated").predict(pd.DataFrame({"flow": [4], "heat": [5]}))["purity"]
    assert witness.exists() and abs(purity[0] - 13) < 0.2


def live_trials():
    """Those of runs that have not come to `register`."""
    ((count,),) = sql(
        "SELECT count(*) FROM tags stage JOIN tags child ON child.value = stage.run_uuid "
        "WHERE stage.key = 'stage' AND stage.value IN ('pretrain', 'finetune')"
    )
    return count


def is_busy(worker):
    with suppress(psutil.NoSuchProcess):
        return " ".join(worker.cmdline()).startswith("ray::_call")


def outcomes(out):
    trials = json.loads(Path(out, "stages/pretrain/study.json").read_text())["trials"]
    return [(t["choice"], t["state"], t["loss"]) for t in trials], Path(out, "metrics.json").read_text()


def write_project(driver):
    for name, text in PROJECT.items():
        path = driver / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    flow, heat, noise = np.random.default_rng(0).uniform(1, 9, (3, 60))
    log = pd.DataFrame({"flow": flow, "heat": heat, "purity": 2 * flow + heat + (noise - 5) / 50})
    log.to_csv(driver / "plant.csv", index=False)
    return driver


def start_tracking(folder, hidden):
    unprivileged = ["unshare", "--map-user=65534", "--map-group=65534"]  # PostgreSQL refuses root
    data = folder / "postgres"
    subprocess.run([*unprivileged, "initdb", "--no-sync", "-A", "trust", "-U", "simshot", data], check=True)
    subprocess.Popen([*unprivileged, "postgres", "-D", data, "-F", "-k", "", "-h", "127.0.0.1"])
    wait_until(
        lambda: subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-U", "simshot"]).returncode == 0
    )
    store = POSTGRES.replace("postgresql", "postgresql+psycopg2")
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    options = ["--workers=1", f"--backend-store-uri={store}", "--uvicorn-opts=--log-level warning"]
    without(hidden, BIN / "mlflow", "server", *options)


def start_node(address, hidden, *options):
    size = ["--num-cpus=1", "--object-store-memory=100000000"]
    start = ["env", f"WITNESS={hidden.parent}/ran-on-{address}", BIN / "ray", "start", "--block"]
    node = without(hidden, *start, f"--node-ip-address={address}", *size, *options)

    def node_is_up():
        assert node.status() != psutil.STATUS_ZOMBIE, "the node stopped"
        return any(child.name() == "raylet" for child in node.children())

    wait_until(node_is_up)
    return node


def without(hidden, *command):
    """Start a process that sees an empty folder in place of the driver's."""
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    return psutil.Process(subprocess.Popen([*hide, *command]).pid)


def run(*settings, **options):
    def server_is_up():
        with suppress(requests.ConnectionError):
            return requests.get(f"{MLFLOW}/health").ok

    wait_until(server_is_up)
    return subprocess.Popen([BIN / "simshot", "run", *settings], **options)


def sql(query):
    with psycopg2.connect(POSTGRES) as database, database.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchall()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {condition.__name__}"
        time.sleep(0.05)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
