"""The shipped sweep, on real tasks and a real model from S3, killed midway."""

import csv
import statistics
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

import hosts
import program
import sweeps
from file_server import files_in
from s3_server import BUCKET, SECRET

CONFIG = Path(__file__).parents[2] / "configs/glue-sweep.json"
MODEL = "google/bert_uncased_L-2_H-128_A-2"
SEEDS = [38, 39, 40]
# What each task adds to the GLUE average.
SCORES = {"MRPC": "combined_score", "STS-B": "combined_score", "RTE": "accuracy"}


class Sweep:
    def __init__(self, s3, work, glue_data):
        self.s3, self.work, self.folder = s3, work, work / "run"
        for task in SCORES:
            s3.put_folder(f"glue_data/{task}", glue_data / task)
        model = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])
        settings = {
            "model.pretrained": s3.put_folder("models/tiny-bert", Path(model)),
            "data.dir": f"s3://{BUCKET}/glue_data",
            "data.max_length": 48,
            "sweep.grid": {"data.name": list(SCORES), "seed": SEEDS},
            "copy_to": f"s3://{BUCKET}/sweeps/glue",
            "train.max_steps": 24,
            "train.lr": 3e-4,
            "train.save_every": 8,
            "eval.every": 12,
        }
        settings |= {"output_dir": self.folder, "cache_dir": work / "cache"}
        settings |= {"threads": 1, "device": "cpu"}
        self.command = ["nlptrain", "sweep", "--config", CONFIG, *program.flags(settings)]
        self.options = {"ranks": 2, "environment": s3.environment}

    def holding(self, pattern):
        trials = self.folder / "trials"
        return {path.relative_to(trials).parts[0] for path in trials.glob(f"*/{pattern}")}

    def is_midway(self):
        finished = self.holding("results.json")
        begun = self.holding("checkpoints/step-00000008.h5")
        return len(finished) >= 3 and begun - finished

    def kill_midway(self):
        log = self.work / "killed.log"
        with program.started(*self.command, log=log, **self.options):
            hosts.wait_for(self.is_midway, log.read_text)
        self.finished = self.holding("results.json")
        self.interrupted = self.holding("checkpoints/*.h5") - self.finished

    def trials(self, task):
        paths = [next(self.folder.glob(f"trials/{task}_seed={seed}_*")) for seed in SEEDS]
        return [program.Run(path, "") for path in paths]


@pytest.fixture(scope="module")
def sweep(s3, glue_data, tmp_path_factory):
    made = Sweep(s3, tmp_path_factory.mktemp("sweep"), glue_data)
    made.kill_midway()
    made.last = program.run(*made.command, **made.options)
    return made


def test_the_second_launch_skips_finished_trials_and_resumes_the_others(sweep, tmp_path):
    begun = sweeps.begun(sweep.last.stderr)
    assert len(begun) + len(sweep.finished) == 9
    assert sweep.finished.isdisjoint(begun)
    assert "9 of 9 done" in sweep.last.stderr
    assert sweep.interrupted
    for name in sweep.interrupted:
        trial = sweep.folder / "trials" / name
        assert "resuming from" in (trial / "train.log").read_text()
        alone = sweeps.train_alone(trial, tmp_path / name, environment=sweep.s3.environment)
        for file in ["results.json", "predictions/valid.jsonl", "predictions/test.jsonl"]:
            assert (alone / file).read_bytes() == (trial / file).read_bytes()


def test_the_summaries_agree_with_the_trials(sweep):
    summary = sweeps.summary(sweep.folder)
    with (sweep.folder / "summary.csv").open() as file:
        rows = {(row["task"], row["split"], row["metric"]): row for row in csv.DictReader(file)}
    means = []
    for group, (task, metric) in zip(summary["groups"], SCORES.items(), strict=True):
        scores = [trial.results()["valid"][metric] for trial in sweep.trials(task)]
        means.append(statistics.mean(scores))
        expected = {"count": 3, "mean": means[-1], "std": statistics.stdev(scores)}
        expected |= {"median": statistics.median(scores), "best": max(scores)}
        assert group["scores"]["valid"][metric] == pytest.approx(expected)
        row = rows[task, "valid", metric]
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected)
        assert f"{means[-1]:.4f}" in sweep.last.stdout
    [average] = summary["glue"]
    assert average["mean"] == pytest.approx(statistics.mean(means))
    assert average["missing"] == ["CoLA", "SST-2", "QQP", "MNLI", "QNLI"]
    assert f"{average['mean']:.4f}" in sweep.last.stdout


def test_the_leaderboard_has_the_best_models_predictions_and_names_the_rest(sweep):
    with zipfile.ZipFile(sweep.folder / "glue-submission.zip") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert set(members) == {f"{task}.tsv" for task in SCORES}
    for task, metric in (SCORES | {"MRPC": "f1"}).items():
        scores = {trial.folder: trial.results()["valid"] for trial in sweep.trials(task)}
        ranks = {folder: (valid[metric], -valid["loss"]) for folder, valid in scores.items()}
        best = program.Run(max(ranks, key=ranks.get), "")
        assert members[f"{task}.tsv"] == (best.folder / "predictions/test.tsv").read_bytes()
        assert list(sweep.folder.glob(f"trials/{task}_*/model")) == [best.model]
        assert files_in(best.model).items() < files_in(sweep.folder / "best" / task).items()
    assert "lacks CoLA, SST-2, QQP, MNLI-m, MNLI-mm, QNLI, WNLI, AX" in sweep.last.stderr


def test_the_results_reach_the_bucket_and_the_secret_no_file(sweep):
    copied = sweep.s3.files("sweeps/glue")
    for name in [
        "summary.json",
        "summary.csv",
        "glue-submission.zip",
        "best/RTE/model.safetensors",
    ]:
        assert copied[name] == (sweep.folder / name).read_bytes()
    assert sum(name.startswith("trials/") and "/results.json" in name for name in copied) == 9
    assert not any(SECRET.encode() in content for content in files_in(sweep.work).values())
