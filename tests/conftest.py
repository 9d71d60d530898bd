import os

# Before NumPy loads: as in the command line, results must not depend on the number of threads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import settings

from simshot.data.rows import Rows
from simshot.process import Process
from simshot.simulators.loading import build_simulator

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

CONF = Path(__file__).resolve().parents[1] / "conf"
SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def measured():
    """The folder of other people's measurements, which the project may not hold a copy of."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the published data sets in ../shared/data; docs/benchmarks.md says where they are")
    return SHARED_DATA


@pytest.fixture(scope="session")
def shipped():
    """The process and the simulator that conf/ holds under a name."""

    def build(name):
        process, simulator = (
            yaml.safe_load((CONF / group / f"{name}.yaml").read_text(encoding="utf-8"))
            for group in ("process", "simulator")
        )
        return Process.parse(process["process"], "process"), build_simulator(simulator)

    return build


@pytest.fixture(scope="session")
def tank_log(shipped):
    """A synthetic log of tanks with wider valves, a short memory, and a label every other row."""
    process, simulator = shipped("tanks")
    process = process.model_copy(update={"memory_rows": 16, "start_rows": 4})
    rng = np.random.default_rng(0)
    pump, time = rng.uniform(1, 3, 30).repeat(8), np.arange(240) * 4.0
    true = {"k1": 0.15, "k2": 0.15, "k3": 0.12, "k4": 0.12}
    level = simulator.run({"pump_V": pump}, time, true).values["level_V"].T + rng.normal(0, 0.02, (240, 1))
    level[5::2] = np.nan
    return process, simulator, Rows.of(process, pump[:, None], level, time)
