"""A run logs to a real MLflow server, and trains all the same without one."""

import base64
import socket

import pytest

import classifiers
import mlflow_server
import tiny_tasks
from file_server import ISOLATED, FileServer, files_in


@pytest.fixture(scope="module")
def tracker(tmp_path_factory):
    with mlflow_server.running(tmp_path_factory.mktemp("mlflow")) as server:
        yield server


@pytest.fixture
def train(tmp_path):
    rows = tiny_tasks.rows("classification", 12)
    rows = [row | {"label": {"y": "naïve <b>", "n": "../no"}[row["label"]]} for row in rows]
    data = classifiers.write_rows(tmp_path / "rows.jsonl", rows)

    def run(settings, job="job", environment=None, **options):
        settings = {"data.train": data, "data.valid": data, "train.max_steps": 4} | settings
        options["environment"] = ISOLATED | (environment or {})
        return tiny_tasks.train(tmp_path / job, "classification", settings, **options)

    return run


def test_the_server_gets_settings_curves_and_scores_and_a_resumed_run_goes_on(train, tracker):
    settings = {"mlflow.uri": tracker.url + "/", "mlflow.experiment": "tickets & more"}
    assert "mlflow.uri" not in train(settings).stderr
    run = train(settings | {"train.max_steps": 7})
    [tracked] = tracker.runs("tickets & more")
    assert (tracked["info"]["run_name"], tracked["info"]["status"]) == ("run", "FINISHED")
    assert {"key": "train.lr", "value": "0.003"} in tracked["data"]["params"]
    for event, name in [("train", "loss"), ("valid", "accuracy")]:
        expected = {line["step"]: line[name] for line in run.events(event)}
        assert tracker.history(tracked, f"{event}/{name}") == pytest.approx(expected)
    assert tracker.history(tracked, "final/valid/f1")[7] == run.results()["valid"]["f1"]


def test_each_trial_of_a_sweep_is_a_run(train, tracker):
    grid = {"sweep.grid": {"seed": [1, 2]}, "mlflow.uri": tracker.url}
    tracker.ask("experiments/create", {"name": "nlptrain"})
    sweep = train(grid, command="sweep")
    names = sorted(run["info"]["run_name"] for run in tracker.runs("nlptrain"))
    assert names == sorted(path.name for path in (sweep.folder / "trials").iterdir())


@pytest.mark.parametrize("state", ["down", "silent"])
def test_a_tracker_that_does_not_answer_costs_a_warning(state, train):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if state == "silent":
            port.listen()
        run = train({"mlflow.uri": f"http://127.0.0.1:{port.getsockname()[1]}"})
    assert "the server lacks some metrics" in run.stderr
    weights = "model.safetensors"
    assert files_in(run.model)[weights] == files_in(train({}, "untracked").model)[weights]


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"TOKEN": "made-up"}, "Bearer made-up"),
        (
            {"USERNAME": "a", "PASSWORD": "made-up"},
            "Basic " + base64.b64encode(b"a:made-up").decode(),
        ),
    ],
)
def test_credentials_go_to_the_server_alone(variables, header, train):
    environment = {f"MLFLOW_TRACKING_{name}": value for name, value in variables.items()}
    with FileServer({}) as server:
        run = train({"mlflow.uri": server.url}, environment=environment)
    assert server.values_of("Authorization") == {header}
    assert "HTTP 404" in run.stderr
    assert [name for name, content in files_in(run.folder).items() if b"made-up" in content] == []
