"""MLflow's own tracking server, on the loopback interface."""

import json
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import hosts
import program

ROOT = Path(__file__).parents[2]
INSTALL = """
source scripts/lib/environment.sh
install_environment environment-mlflow
environment_prefix environment-mlflow"""
# The app of `mlflow server`, without the workers that take it most of a minute to start.
SERVE = """
from mlflow.server import app
from werkzeug.serving import make_server
server = make_server("127.0.0.1", 0, app)
print("port", server.port, flush=True)
server.serve_forever()"""


class Tracker:
    def __init__(self, url):
        self.url = url

    def ask(self, method, body=None, **query):
        address = f"{self.url}/api/2.0/mlflow/{method}?{urlencode(query)}"
        request = Request(address, body and json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        with build_opener(ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)

    def runs(self, experiment):
        found = self.ask("experiments/get-by-name", experiment_name=experiment)["experiment"]
        return self.ask("runs/search", {"experiment_ids": [found["experiment_id"]]})["runs"]

    def history(self, run, key):
        query = {"run_id": run["info"]["run_id"], "metric_key": key, "max_results": 1000}
        reply = self.ask("metrics/get-history", **query)
        return {point["step"]: point["value"] for point in reply["metrics"]}


@contextmanager
def running(folder):
    prefix = program.run("env", "-C", ROOT, "bash", "-ec", INSTALL).stdout.strip()
    environment = {
        "_MLFLOW_SERVER_FILE_STORE": f"sqlite:///{folder}/mlflow.db",
        "_MLFLOW_SERVER_ARTIFACT_ROOT": str(folder / "artifacts"),
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    log = folder / "server.log"
    with program.started(f"{prefix}/bin/python", "-Ic", SERVE, log=log, environment=environment):
        hosts.wait_for(lambda: "port " in log.read_text(), log.read_text)
        tracker = Tracker("http://127.0.0.1:" + log.read_text().split("port ")[1].split()[0])
        tracker.ask("experiments/search", {"max_results": 1})  # The first request makes the tables.
        yield tracker
