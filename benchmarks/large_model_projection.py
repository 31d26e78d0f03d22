"""Projects the training of a 7B Llama with sharded parameters on 8 to 512 GPUs.

Nothing here is measured. The memory is `nlptrain check`'s estimate, and the time follows from the
rates that the flags state. Run it as `scripts/with-env python3 THIS`.
"""

import argparse
import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from suite.measured_run import run_measured

WIDTH, FEED_FORWARD, LAYERS, VOCABULARY, TOKENS = 4096, 11008, 32, 32000, 4096
LAYER = 4 * WIDTH**2 + 3 * WIDTH * FEED_FORWARD
EMBEDDINGS = 2 * VOCABULARY * WIDTH


@dataclass(frozen=True)
class GpuCluster:
    """Rates are per second, and those of links are each way."""

    flops: float
    gpus_per_node: int
    node_link: float  # Bytes, between the GPUs of a node.
    network: float  # Bytes, of all a node's adapters.
    hop_seconds: float

    def ring_seconds(self, size: float, gpus: int) -> float:
        """An all-gather or a reduce-scatter of `size` bytes."""
        rate = self.node_link if gpus <= self.gpus_per_node else min(self.node_link, self.network)
        return size * (gpus - 1) / gpus / rate + (gpus - 1) * self.hop_seconds

    def step_seconds(self, gpus: int, micro_batches: int) -> tuple[float, float]:
        """With that many sequences on each GPU: the whole step, and its arithmetic alone."""
        forward = TOKENS * (2 * LAYER + 2 * TOKENS * WIDTH) / self.flops
        head = 6 * TOKENS * VOCABULARY * WIDTH / self.flops
        # Weights travel in 16 bits and gradients in 32, beside the work of another layer.
        gather = self.ring_seconds(2 * LAYER, gpus)
        reduce = self.ring_seconds(4 * LAYER, gpus)
        layers = LAYERS * (max(forward, gather) + max(2 * forward, gather + reduce))
        ends = 2 * gather + reduce
        once = 2 * self.ring_seconds(4 * EMBEDDINGS, gpus)
        arithmetic = micro_batches * (3 * LAYERS * forward + head)
        return micro_batches * (layers + ends + head) + once, arithmetic


def estimated_memory(work: Path, gpus: int) -> str:
    model = {"architecture": "llama", "layers": LAYERS, "width": WIDTH, "heads": 32}
    config = {"task": "lm", "cache_dir": str(work), "model": model | {"ff": FEED_FORWARD}}
    settings = {"data.max_length": TOKENS, "bench.vocabulary": VOCABULARY, "train.batch_size": gpus}
    (work / "config.json").write_text(json.dumps(config | settings | {"train.shard": "parameters"}))
    flags = ["--memory_only", "--gpu_gb=80", f"--ranks={gpus}"]
    plan = run_measured(["nlptrain", "check", "--config", work / "config.json", *flags]).output
    return str(re.findall(r"memory: about (\S+) GiB", plan)[0])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--gpus", type=int, nargs="+", default=[8, 16, 32, 64, 128, 256, 512], help="counts")
    add("--sequences", type=int, default=1024, help=f"of {TOKENS} tokens, in a step")
    add("--teraflops", type=float, default=450, help="that a GPU sustains in a layer")
    add("--gpus-per-node", type=int, default=8, help="that share a node's adapters")
    add("--node-link", type=float, default=350, help="GB/s between the GPUs of a node")
    add("--network", type=float, default=200, help="GB/s of all a node's adapters")
    add("--latency", type=float, default=5, help="microseconds for each hop of a ring")
    given = parser.parse_args()
    cluster = GpuCluster(
        given.teraflops * 1e12,
        given.gpus_per_node,
        given.node_link * 1e9,
        given.network * 1e9,
        given.latency / 1e6,
    )
    print("GPUs,kind,GiB per GPU,step s,tokens per s,waiting for transfers %")
    with tempfile.TemporaryDirectory() as work:
        for gpus in given.gpus:
            step, arithmetic = cluster.step_seconds(gpus, -(-given.sequences // gpus))
            rate, waiting = given.sequences * TOKENS / step, 100 * (1 - arithmetic / step)
            memory = estimated_memory(Path(work), gpus)
            print(f"{gpus},projection,{memory},{step:.3g},{round(rate, -3):.0f},{waiting:.0f}")


if __name__ == "__main__":
    main()
