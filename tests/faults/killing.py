"""Stopping a real run at a chosen moment, and finding what that damaged."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

import psutil

RUN, REPRO = ("simshot", "run", "out=out"), ("dvc", "repro")
RESULTS = ("out/model", "out/metrics.json", "out/predictions.csv", "out/advice.json")
SEARCH = "search.trials: 8\nsearch.random_trials: 4\nfinetune.iterations: 100"


def searching(project):
    """The reactor, with searches that are long enough to interrupt, on two workers."""
    project.with_reactor().append("params.yaml", SEARCH)
    project.edit("params.yaml", "count: 1", "count: 2")
    return project


def stop(project, command, number, when):
    """Send a signal once `when()` holds. Gives the faults, or None if it was too late.

    Ctrl-C goes to the whole process group, as from a terminal. Other signals go to the first process only.
    """
    with project.log.open("w") as output:
        driver = subprocess.Popen(
            command,
            cwd=project.root,
            env=project.environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        )
    try:
        while not when():
            if driver.poll() is not None:
                assert driver.returncode == 0, project.log.read_text()
                return None
            time.sleep(0.005)
        (os.killpg if number == signal.SIGINT else os.kill)(driver.pid, number)
        faults = ["it exited with status 0"] * (driver.wait(60) == 0)
        deadline = time.monotonic() + 5
        while (living := _living(driver.pid)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return faults + [f"process {pid} lives on" for pid in living]
    finally:
        for pid in _living(driver.pid):
            os.kill(pid, signal.SIGKILL)


def _living(group):
    """The processes of the group that `stop` started."""
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
    return found


def finished_trials(project):
    """Each holds the time at which it started, so one that is repeated differs."""
    return {path: path.read_text() for path in project.root.glob(".simshot/studies/*/trial-*.json")}


def wrong_results(project, reference):
    """A result may be absent, but one that is there must be whole and right."""
    present = [name for name in RESULTS if (project / name).exists()]
    return [f"{name} differs" for name in present if project.digest(name) != reference.digest(name)]


def faults_after_resuming(project, reference, trials):
    faults = wrong_results(project, reference) + [f"no {n}" for n in RESULTS if not (project / n).exists()]
    faults += [f"{path.name} was repeated" for path, _ in trials.items() - finished_trials(project).items()]
    faults += [f"{path.name} was left" for path in project.root.rglob("*.draft*")]
    faults += [f"{path.name} was left" for path in project.root.glob(".simshot/diaries/*/*.jsonl")]
    faults += ["a run is still RUNNING"] * bool(ask(project, "SELECT 1 FROM runs WHERE status = 'RUNNING'"))
    for count in ("runs WHERE lifecycle_stage = 'active'", "model_versions", "registered_model_aliases"):
        if ask(project, f"SELECT count(*) FROM {count}") != ask(reference, f"SELECT count(*) FROM {count}"):
            faults.append(f"the number of {count} differs")
    return faults


def ask(project, query):
    if not (project / "mlflow.db").exists():
        return []
    with closing(sqlite3.connect(project / "mlflow.db", timeout=30)) as store:
        return store.execute(query).fetchall()
