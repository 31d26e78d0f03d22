"""The GPU check's short training runs: each task must learn, alike on one rank and on two."""

import math
from pathlib import Path

from gpu_jobs import CheckError
from gpu_site import Site
from run_metrics import train_events

# By name, the task of `nlptrain init` and any flags.
RECIPES = {
    "summarization": ["summarization"],
    "classification": ["classification"],
    "glue": ["glue"],
    "causal-lm": ["lm"],
    "masked-lm": ["lm", "--model.objective=masked"],
    "translation": ["translation"],
}
SCHEDULE = ["--train.max_steps=80", "--train.warmup_steps=5", "--train.log_every=10"]
# The last ten steps' loss over the first ten's. On a CPU it is at most 0.7.
LEARNED_RATIO = 0.9
# Flash attention draws its own dropout masks, which depend on how examples are dealt to ranks.
RANKS_TOLERANCE = 0.05


def logged_losses(run: Path) -> list[float]:
    return [math.nan if event["loss"] is None else event["loss"] for event in train_events(run)]


def judge(one_rank: list[float], two_ranks: list[float]) -> str:
    curves = f"one rank: {one_rank}\ntwo ranks: {two_ranks}"
    if not all(losses[-1] < LEARNED_RATIO * losses[0] for losses in (one_rank, two_ranks)):
        raise CheckError(f"the loss did not fall\n{curves}")
    if not math.isclose(one_rank[0], two_ranks[0], rel_tol=RANKS_TOLERANCE):
        raise CheckError(f"the first losses on one rank and on two differ\n{curves}")
    return f"loss {one_rank[0]:.3f} to {one_rank[-1]:.3f}, and to {two_ranks[-1]:.3f} on two ranks"


def train(site: Site, name: str, gpus: int, deadline: float) -> str:
    program = site.build / "bin" / ("nlptrain-simulated" if site.is_rehearsal else "nlptrain")
    task, *flags = RECIPES[name]
    folder = site.work / name
    site.jobs.run(f"init-{name}", site.in_bundle(program, "init", task, folder), deadline)

    has_nccl = gpus >= 2 and not site.is_rehearsal
    curves = []
    for ranks in (1, 2):
        run = folder / f"run-{ranks}"
        command = site.in_bundle(
            *("mpirun", "--oversubscribe", "--bind-to", "none", "-np", str(ranks), program),
            *("--config", folder / "config.json", "--device=cuda", "--threads=1"),
            *(f"--output_dir={run}", f"--cache_dir={folder / 'cache'}", *SCHEDULE, *flags),
            *([] if ranks == 1 or has_nccl else ["--gpu.collectives=mpi"]),
        )
        site.jobs.run(f"train-{name}-{ranks}", command, deadline)
        curves.append(logged_losses(run))
    return f"{judge(*curves)} through {'NCCL' if has_nccl else 'MPI'}"
