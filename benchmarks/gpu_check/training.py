"""The GPU check's training runs, on one rank and through NCCL on several."""

import json
import math
from functools import partial
from pathlib import Path

from gpu_check.jobs import CheckError
from gpu_check.site import SOURCE, Site
from gpu_check.tests import Checks
from suite.run_metrics import train_events

# By name, the task of `nlptrain init` and any flags.
RECIPES = {
    "summarization": ["summarization"],
    "classification": ["classification"],
    "glue": ["glue"],
    "causal-lm": ["lm"],
    "masked-lm": ["lm", "--model.objective=masked"],
    "translation": ["translation"],
    "llama-chat": ["chat", "--model.architecture=llama", "--model.kv_heads=1"],
}
SCHEDULE = ["--train.max_steps=80", "--train.warmup_steps=5", "--train.log_every=10"]
# The last ten steps' loss over the first ten's. On a CPU it is at most 0.7.
LEARNED_RATIO = 0.9
# Flash attention draws its own dropout masks, which depend on how examples are dealt to ranks.
RANKS_TOLERANCE = 0.05

# In fp32 the masks are the same on any number of ranks, and only the order of sums differs.
NCCL_TOLERANCE = 1e-4
NCCL_FLAGS = ["--precision=fp32", "--gpu.bucket_mb=0.1", "--data.limit=32", "--train.log_every=1"]
NCCL_FLAGS += ["--train.schedule=constant", "--train.warmup_steps=5"]
NCCL_FLAGS += ["--eval.loss_only", "--eval.metric=loss"]
# By name, the batch size, and each launch's ranks and last step. A name says if a run is sharded.
NCCL_RUNS = {
    "2 ranks": (8, [(2, 10)]),
    "3 ranks": (8, [(3, 10)]),
    "3 ranks, one with no example": (2, [(3, 10)]),
    "2 ranks, resumed on 3": (8, [(2, 5), (3, 10)]),
    "2 ranks, resumed on 3, sharded": (2, [(2, 5), (3, 10)]),
}

# The node has no pretrained weights, and the paper's warm-up is far longer than the run.
STORY_FLAGS = ["--model.pretrained=null", "--train.max_steps=30", "--train.log_every=5"]
STORY_FLAGS += ["--train.schedule=constant", "--train.warmup_steps=5"]
STORY_FLAGS += ["--train.decoder_warmup_steps=5", "--train.clip_norm=1"]
FULL_SIZE = ["--model.layers=12", "--model.width=768", "--model.heads=12", "--model.ff=3072"]
FULL_SIZE += ["--train.lr=1e-4", "--train.decoder_lr=3e-4"]
REHEARSED_SIZE = ["--model.layers=1", "--model.width=32", "--model.heads=2", "--model.ff=32"]
REHEARSED_SIZE += ["--model.decoder.layers=1", "--model.decoder.ff=32", "--train.batch_size=4"]
REHEARSED_SIZE += ["--train.lr=0.02", "--train.decoder_lr=0.02", "--data.max_length=64"]
REHEARSED_SIZE += ["--data.max_target_length=16", "--generate.min_length=4"]
REHEARSED_SIZE += ["--generate.max_length=8"]


def logged_losses(run: Path) -> list[float]:
    return [math.nan if event["loss"] is None else event["loss"] for event in train_events(run)]


def judge(one_rank: list[float], two_ranks: list[float]) -> str:
    curves = f"one rank: {one_rank}\ntwo ranks: {two_ranks}"
    if not all(losses[-1] < LEARNED_RATIO * losses[0] for losses in (one_rank, two_ranks)):
        raise CheckError(f"the loss did not fall\n{curves}")
    if not math.isclose(one_rank[0], two_ranks[0], rel_tol=RANKS_TOLERANCE):
        raise CheckError(f"the first losses on one rank and on two differ\n{curves}")
    return f"loss {one_rank[0]:.3f} to {one_rank[-1]:.3f}, and to {two_ranks[-1]:.3f} on two ranks"


def largest_difference(one_rank: Path, several: Path) -> float:
    """Relative, over losses and gradient norms. Adam would hide a gradient's wrong scale."""
    expected, actual = (
        [event[field] or math.inf for event in train_events(run) for field in ("loss", "grad_norm")]
        for run in (one_rank, several)
    )
    differences: list[float] = [abs(b / a - 1) for a, b in zip(expected, actual, strict=True)]
    if not all(difference <= NCCL_TOLERANCE for difference in differences):
        raise CheckError(f"the curves differ\none rank: {expected}\nseveral: {actual}")
    return max(differences)


def make_sample(site: Site, task: str, name: str, deadline: float) -> Path:
    folder = site.work / name
    site.jobs.run(f"{name}-init", site.in_bundle(site.program, "init", task, folder), deadline)
    return folder


def train(
    site: Site, run: Path, ranks: int, flags: list[str], deadline: float, one_card: bool = False
) -> Path:
    command = site.on_ranks(
        ranks,
        *(site.program, "--device=cuda", "--threads=1", "--gpu.collectives=nccl"),
        *(f"--output_dir={run}", f"--cache_dir={run.parent / 'cache'}", *flags),
        one_card=one_card,
    )
    site.jobs.run(f"{run.parent.name}-{run.name}-on-{ranks}", command, deadline)
    return run


def learn_alike(site: Site, name: str, deadline: float) -> str:
    task, *flags = RECIPES[name]
    folder = make_sample(site, task, name, deadline)
    flags += [f"--config={folder / 'config.json'}", *SCHEDULE]
    runs = [train(site, folder / f"run-{ranks}", ranks, flags, deadline) for ranks in (1, 2)]
    return judge(*map(logged_losses, runs))


def follow_one_rank(site: Site, name: str, deadline: float) -> str:
    batch_size, launches = NCCL_RUNS[name]
    folder = make_sample(site, "summarization", f"nccl-{list(NCCL_RUNS).index(name)}", deadline)
    flags = [f"--config={folder / 'config.json'}", f"--train.batch_size={batch_size}", *NCCL_FLAGS]
    for run, schedule in [("one", [(1, launches[-1][1])]), ("several", launches)]:
        for ranks, steps in schedule:
            until = [*flags, f"--train.max_steps={steps}"]
            if ranks > 1 and name.endswith("sharded"):
                until.append("--train.shard=parameters")
            train(site, folder / run, ranks, until, deadline, one_card=True)
    difference = largest_difference(folder / "one", folder / "several")
    site.figures[f"nccl: {name}"] = {"largest_relative_difference": difference}
    return f"losses and gradient norms are within {difference:.1e} of one rank's"


def repeat_bytes(site: Site, deadline: float) -> str:
    folder = make_sample(site, "summarization", "virtual-ranks", deadline)
    flags = [f"--config={folder / 'config.json'}", *NCCL_FLAGS[1:], "--train.max_steps=3"]
    flags += ["--train.batch_size=6", "--train.virtual_ranks=3"]
    weights = set()
    for ranks, shard in [(1, "optimizer"), (2, "parameters")]:
        sharded = [*flags, f"--train.shard={shard}"]
        run = train(site, folder / shard, ranks, sharded, deadline, one_card=True)
        weights.add((run / "model/model.safetensors").read_bytes())
    if len(weights) > 1:
        raise CheckError("one rank and two sharded ones gave different weights")
    return "one rank and two sharded ones give the same bytes"


def summarise_stories(site: Site, deadline: float) -> str:
    stories = site.bundle / "stories"
    flags = [f"--config={SOURCE / 'configs/cnndm.json'}", f"--data.tokenizer={stories}/vocab.txt"]
    flags += [f"--data.{split}={stories / split}" for split in ("train", "valid", "test")]
    flags += STORY_FLAGS + (REHEARSED_SIZE if site.is_rehearsal else FULL_SIZE)
    run = train(site, site.work / "stories" / "run", 2, flags, deadline)

    losses = logged_losses(run)
    if not losses[-1] < LEARNED_RATIO * losses[0]:
        raise CheckError(f"the loss did not fall\n{losses}")
    summaries = (run / "predictions/test.txt").read_text(encoding="utf-8").splitlines()
    if len(summaries) != len(list((stories / "test").iterdir())) or not all(summaries):
        raise CheckError("\n".join(["a story has no summary", *summaries]))
    valid = json.loads((run / "results.json").read_text(encoding="utf-8"))["valid"]
    site.figures["stories"] = {"losses": losses, "valid_loss": valid["loss"]}
    return f"loss {losses[0]:.2f} to {losses[-1]:.2f}, and {len(summaries)} summaries"


def recipe_checks(site: Site) -> Checks:
    return {name: partial(learn_alike, site, name) for name in RECIPES}


def nccl_checks(site: Site) -> Checks:
    checks: Checks = {name: partial(follow_one_rank, site, name) for name in NCCL_RUNS}
    return checks | {"virtual ranks": partial(repeat_bytes, site)}


def story_checks(site: Site) -> Checks:
    return {"BertSumAbs on two ranks": partial(summarise_stories, site)}
