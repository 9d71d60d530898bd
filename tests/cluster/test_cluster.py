import os
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from simshot.errors import SimshotError
from simshot.runtime.cluster import RayWorkers

# Ray probes a public address, so it gets a network of its own. Its processes end with the scenario's.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


@pytest.mark.slow
def test_two_ray_nodes_and_a_tracking_server_on_postgresql(tmp_path):
    postgres = max(Path("/usr/lib/postgresql").glob("*/bin"), default="")
    path = os.pathsep.join(filter(None, [str(postgres), os.environ["PATH"], "/usr/sbin"]))
    missing = [name for name in ("ray", "psycopg2") if not find_spec(name)]
    missing += [name for name in ("unshare", "ip", "initdb") if not shutil.which(name, path=path)]
    if missing:
        pytest.skip(f"needs {', '.join(missing)}: see docs/cluster.md")
    if refusal := subprocess.run([*ISOLATED, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"needs a network namespace: {refusal}")
    scenario = [sys.executable, Path(__file__).with_name("scenario.py"), tmp_path]
    subprocess.run([*ISOLATED, *scenario], env=os.environ | {"PATH": path}, check=True, timeout=900)


def test_a_cluster_that_is_down_is_named_before_ray_starts(tmp_path, monkeypatch):
    ray = pytest.importorskip("ray")
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray must not start outside a namespace"))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(SimshotError, match=f"Cannot join the Ray cluster at {address}.*workers.ray=null"):
            RayWorkers(address, tmp_path, [], {})
