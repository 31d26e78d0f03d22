"""Uses the files in tests/fixtures. Run as a program, it adds those of this build's formats."""

import contextlib
import json
import lzma
import re
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np
import safetensors.numpy

import program
import sweeps

FOLDER = Path(__file__).parents[1] / "fixtures"
# Late enough for the outputs to depend on every layer. Few steps follow, as rounding errors grow.
SAVED_STEP = 200
COMPARED_STEPS = 4
LARGEST_TENSOR = 10_000

TRAINING = {
    "device": "cpu",
    "threads": 1,
    "output_dir": "run",
    "cache_dir": "cache",
    "data.max_length": 12,
    "train": {"batch_size": 4, "schedule": "constant", "lr": 0.01, "log_every": 1},
    "train.max_steps": SAVED_STEP + COMPARED_STEPS,
    "train.warmup_steps": 1,
    "train.save_every": SAVED_STEP,
    "eval.every": 1000,
}
SHAPE = {"model.layers": 1, "model.width": 4, "model.heads": 1, "model.ff": 4}
ENCODER = SHAPE | {"data.tokenizer": "data/vocab.txt"}
DECODER = {"model.decoder": {"layers": 1, "heads": 1, "ff": 4}, "generate.max_length": 6}
PAIRS = {"data.text": ["sentence1", "sentence2"], "data.label": "class"}
LM = {"task": "lm", "generate.max_length": 4}
TRANSLATOR = {"task": "translation", "data.target_column": "highlights", "generate.max_length": 6}
MARKED = {"data.train": "data/marked-train.jsonl", "data.valid": "data/marked-valid.jsonl"}
RECIPES = {
    "summariser": {"task": "summarization", **ENCODER, **DECODER},
    "classifier": {"task": "classification", **ENCODER, **PAIRS},
    "glue": {"task": "glue", "data.name": "STS-B", "model.pretrained": "data/distilbert"},
    "words": LM | SHAPE,
    "chars": LM | SHAPE | {"data.tokens": "chars", "train.max_steps": 1, "train.save_every": 0},
    "bpe-codes": LM | SHAPE | {"data.tokenizer": "data/codes.txt"},
    "masked": {"task": "lm", "model.objective": "masked", **ENCODER},
    "roberta": {"task": "classification", "model.pretrained": "data/roberta", **PAIRS},
    "gpt2": LM | {"model.pretrained": "data/gpt2"},
    "llama": LM | SHAPE | {"model.architecture": "llama", "model.heads": 2, "model.kv_heads": 1},
    "lora": LM | {"model.pretrained": "data/gpt2", "lora.rank": 2, "lora.dropout": 0.1},
    "translator": TRANSLATOR | ENCODER | {"train.optimizer": "adafactor", "train.batch_tokens": 60},
    "bart": TRANSLATOR | ENCODER | {"model.architecture": "bart", "generate.force_end": True},
    "marian": TRANSLATOR | ENCODER | {"model.architecture": "marian", "generate.banned_tokens": 0},
    "mt5": TRANSLATOR | ENCODER | {"model.architecture": "mt5"},
    "modernbert": {"task": "classification", **ENCODER, **PAIRS}
    | {"model.architecture": "modernbert", "model.layers": 2},
    "tagger": {"task": "tagging", "model.crf": True, "data.text": "tokens", **ENCODER, **MARKED},
    "reader": {"task": "qa", **ENCODER, **MARKED},
    "multi-label": {"task": "classification", "data.text": "context", "data.label": "topics"}
    | ENCODER
    | MARKED,
    "chat": {
        "task": "chat",
        **ENCODER,
        "data.chat_template": "data/chat.jinja",
        "data.prompt_column": "article",
        "data.response_column": "highlights",
        "data.max_length": 24,
        "generate.max_length": 4,
    },
}
ONE_PER_TASK = ["summariser", "classifier", "glue", "words", "translator", "chat", "lora"]
ONE_PER_TASK += ["tagger", "reader"]
# Wide enough for both ranks to have a part of the layer.
SHARDED = {"train.shard": "parameters", "model.width": 12, "model.ff": 24}
SPLITS = {"data.train": "data/train.jsonl", "data.valid": "data/valid.jsonl"}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")


def fixtures_of(kind):
    return sorted(FOLDER.glob(f"{kind}-*/*"))


@contextlib.contextmanager
def working_in(folder):
    """Configs name the data by relative paths, so that they hold anywhere."""
    shutil.copytree(FOLDER / "data", folder / "data")
    with contextlib.chdir(folder):
        yield


def train(fixture, **options):
    """Trains in ./run, from the fixture's checkpoint if it has one."""
    flags = [f"--train.max_steps={COMPARED_STEPS}"]
    if (fixture / "checkpoints").exists():
        shutil.copytree(fixture / "checkpoints", "run/checkpoints")
        flags = []
    program.run("nlptrain", "--config", fixture / "config.json", *flags, **options)
    return losses_of(program.Run(Path("run"), ""))


def losses_of(run):
    losses = {f"loss at step {event['step']}": event["loss"] for event in run.events("train")}
    return losses | {"valid loss": run.results()["valid"]["loss"]}


def use_model(fixture):
    """Scores and predicts with the settings that the model carries."""
    model = Path(shutil.copytree(fixture / "model", "model"))
    for packed in model.glob("*.xz"):
        packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    settings = {"device": "cpu", "threads": 1, "cache_dir": "cache"}
    task = read_json(model / "nlptrain.json")["task"]
    config = {"task": task, "model.pretrained": str(model), "output_dir": "scores"}
    valid = (SPLITS | RECIPES[fixture.name])["data.valid"]
    write_json(Path("eval.json"), config | settings | {"data.valid": valid})
    scores = json.loads(program.run("nlptrain", "eval", "--config", "eval.json").stdout)
    predictions = program.predict(model, valid, Path(), settings)
    numbered = {f"prediction {index}": one for index, one in enumerate(predictions)}
    return numbered | {"valid loss": scores["valid"]["loss"]}


def refusal_of_config_version(version):
    write_json(Path("newer.json"), {"format_version": version})
    return program.run("nlptrain", "--config", "newer.json", status=2).stderr


def versions_written(run):
    """The formats of this build, which made `run`."""
    with h5py.File(run.checkpoint(run.results()["step"])) as checkpoint:
        manifest = json.loads(checkpoint["manifest"][:].tobytes())
    return {
        "checkpoint": manifest["format_version"],
        "model": read_json(run.model / "config.json")["nlptrain_format_version"],
        "config": int(re.search(r"nlptrain's, (\d+)", refusal_of_config_version(10**6))[1]),
    }


def shrink(weights):
    """A character model has 17M weights whatever its width. Repeating a few lets them be packed."""
    content = bytearray(weights.read_bytes())
    tensors = safetensors.numpy.load(bytes(content)).values()
    if all(tensor.size <= LARGEST_TENSOR for tensor in tensors):
        return
    for tensor in tensors:
        start = content.index(tensor.tobytes())
        content[start : start + tensor.nbytes] = np.resize(tensor.flat[:37], tensor.size).tobytes()
    Path(f"{weights}.xz").write_bytes(lzma.compress(content))
    weights.unlink()


def add_fixture(kind, fixture, run):
    fixture.mkdir(parents=True)
    if kind == "model":
        shutil.copytree(run.model, fixture / "model")
        shrink(fixture / "model/model.safetensors")
    else:
        shutil.copy(run.folder / "config.json", fixture)
    if kind == "checkpoint":
        (fixture / "checkpoints").mkdir()
        shutil.copy(run.checkpoint(SAVED_STEP), fixture / "checkpoints")
        if (shards := run.checkpoint(SAVED_STEP).with_suffix(".shards")).exists():
            shutil.copytree(shards, fixture / "checkpoints" / shards.name)
    with tempfile.TemporaryDirectory() as work, working_in(Path(work)):
        write_json(fixture / "expected.json", (use_model if kind == "model" else train)(fixture))


def use_sweep(fixture):
    """Launches a finished sweep again, and predicts with the zip that it had left."""
    shutil.copytree(fixture / "run", "run")
    settings = {"cache_dir": "cache"}
    packed = fixture / "run/best/classification.zip"
    predictions = program.predict(packed, SPLITS["data.valid"], Path(), settings)
    log = program.run("nlptrain", "sweep", "--config", fixture / "config.json").stderr
    summary = sweeps.summary(Path("run"))
    kept = {field: summary[field] for field in ["format_version", "groups", "best"]}
    return kept | {"begun": sweeps.begun(log), "predictions": predictions}


def add_missing_sweep():
    config = TRAINING | SPLITS | RECIPES["classifier"] | {"export_zip": True}
    config |= {"sweep": {"grid": {"train.weight_decay": [0, 0.1]}, "keep": "best"}}
    with tempfile.TemporaryDirectory() as work, working_in(Path(work)):
        write_json(Path("config.json"), config)
        program.run("nlptrain", "sweep", "--config", "config.json")
        fixture = FOLDER / f"sweep-{sweeps.summary(Path('run'))['format_version']}/classifier"
        if fixture.exists():
            return
        logs = shutil.ignore_patterns("*.log", "*.html", "tensorboard", "metrics.jsonl")
        shutil.copytree("run", fixture / "run", ignore=logs)
        shutil.copy("config.json", fixture)
        shutil.rmtree("run")
        write_json(fixture / "expected.json", use_sweep(fixture))
        print("added", fixture)


def add_missing_sharded_checkpoints():
    for name in ["words", "translator"]:
        with tempfile.TemporaryDirectory() as work, working_in(Path(work)):
            write_json(Path("config.json"), TRAINING | SPLITS | RECIPES[name] | SHARDED)
            program.run("nlptrain", "--config", "config.json", ranks=2)
            run = program.Run(Path("run"), "")
            fixture = FOLDER / f"checkpoint-{versions_written(run)['checkpoint']}" / name
            if not fixture.exists():
                add_fixture("checkpoint", fixture, run)
                print("added", fixture)


def add_missing_fixtures():
    add_missing_sweep()
    add_missing_sharded_checkpoints()
    for name, recipe in RECIPES.items():
        with tempfile.TemporaryDirectory() as work, working_in(Path(work)):
            write_json(Path("config.json"), TRAINING | SPLITS | recipe)
            program.run("nlptrain", "--config", "config.json")
            run = program.Run(Path("run"), "")
            for kind, version in versions_written(run).items():
                fixture = FOLDER / f"{kind}-{version}" / name
                if not fixture.exists() and (kind == "model" or name in ONE_PER_TASK):
                    add_fixture(kind, fixture, run)
                    print("added", fixture)


if __name__ == "__main__":
    add_missing_fixtures()
