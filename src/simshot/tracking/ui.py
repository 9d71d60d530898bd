"""MLflow's page for this project, on loopback."""

import os
import socket
import subprocess
import sys
from urllib.parse import quote, urlencode

from simshot.config.project import project_root
from simshot.errors import SimshotError
from simshot.runtime.progress import say
from simshot.tracking.store import VARIABLE, Store

HOST = "127.0.0.1"
# The list loads 100 runs at a time, and one pipeline's trials would fill it.
PIPELINES_ONLY = {"workflowType": "machine_learning", "searchFilter": "tags.kind = 'pipeline'"}
EXPERIMENTS_WITH_RUNS = """
    SELECT DISTINCT experiment_id, e.name FROM experiments e JOIN runs r USING (experiment_id)
    WHERE r.lifecycle_stage = 'active'
"""


def serve_ui(port: int) -> None:
    """Serve until interrupted."""
    store = Store.of(project_root())
    if store.is_server:
        say(f"{VARIABLE} names a server, which has its own page. Open {store}")
        return
    if store.absent_files:
        raise SimshotError(f"There are no runs at {store}. Run the pipeline first, or go to its project.")
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise SimshotError(f"Port {port} cannot be used: {error}. Choose another with --port.") from None
    store.follow_move()
    # One worker and no job runner take a sixth of the default's memory.
    options = ["--host", HOST, "--port", str(port), "--workers", "1", "--uvicorn-opts", "--log-level warning"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not an argument, which would show its password to `ps`
        "MLFLOW_REGISTRY_STORE_URI": store.registry_uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_LOGGING_LEVEL": "WARNING",
    }
    command = [sys.executable, "-m", "mlflow", "ui", "--no-serve-artifacts", *options]
    page = f"http://{HOST}:{port}/#/experiments"
    say(f"MLflow opens in a few seconds at {page}, and Ctrl-C stops it.")
    for number, name in store.query(EXPERIMENTS_WITH_RUNS):
        say(f"  {name}: {page}/{number}/runs?{urlencode(PIPELINES_ONLY, quote_via=quote)}")
    with subprocess.Popen(command, cwd=store.root, env=os.environ | settings) as server:
        try:
            if server.wait():
                raise SimshotError("MLflow's page stopped. Its own message is above.")
        finally:
            server.terminate()
