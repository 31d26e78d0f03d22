"""A step as `nlptrain bench` measured it, and what it would take on more ranks."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

FORMAT_VERSION = 1
# The most that one message of a reduce-scatter or an all-gather carries.
PIECE_BYTES = 2**20


@dataclass(frozen=True)
class Point:
    ranks: int
    batch_size: int
    step_seconds: float
    communication_seconds: float

    @property
    def examples_per_second(self) -> float:
        return self.batch_size / self.step_seconds


@dataclass(frozen=True)
class Measurement(Point):
    seconds_per_example: float  # Forward and backward, on the slowest rank.
    optimizer_seconds: float
    other_seconds: float
    buffer_bytes: int
    workload: str  # Equal for runs that can be compared.

    @classmethod
    def read(cls, path: Path) -> Self:
        report = json.loads(path.read_text(encoding="utf-8"))
        if report["format_version"] != FORMAT_VERSION:
            raise ValueError(f"format_version is not {FORMAT_VERSION}")
        phases, hardware, config = report["phase_seconds"], report["hardware"], report["config"]
        # With the waiting, this is the time of the slowest rank.
        passes = phases["forward"] + phases["backward"] + phases["waiting"]
        return cls(
            ranks=hardware["ranks"],
            batch_size=report["batch_size"],
            step_seconds=report["step_seconds"]["mean"],
            communication_seconds=phases["communication"],
            seconds_per_example=passes / math.ceil(report["batch_size"] / hardware["ranks"]),
            optimizer_seconds=phases["optimizer"],
            other_seconds=phases["other"],
            buffer_bytes=report["collectives"]["buffer_bytes"],
            workload=(
                f"{config['task']}, {report['parameters']:,} parameters, "
                f"up to {config['data']['max_length']} tokens, "
                f"{hardware['threads']} thread(s) per rank"
            ),
        )


@dataclass(frozen=True)
class Cluster:
    """Stated, not measured. Rates are in bytes per second, each way."""

    ranks_per_node: int
    network_rate: float  # Of a node's link, which its ranks share.
    memory_rate: float  # Of one rank: from another on its node, or in adding what it received.
    latency_seconds: float

    def describe(self) -> str:
        return (
            f"{self.ranks_per_node} ranks per node, {self.network_rate / 1e9:g} GB/s per node, "
            f"{self.memory_rate / 1e9:g} GB/s per rank in memory, "
            f"{self.latency_seconds * 1e6:g} us per message"
        )

    def transfer_seconds(self, buffer_bytes: int, ranks: int) -> float:
        """A pairwise exchange: in round d, each rank sends a shard to the rank d above it."""
        shard = buffer_bytes / ranks
        seconds = (ranks - 1) * math.ceil(shard / PIECE_BYTES) * self.latency_seconds
        for distance in range(1, ranks):
            leaving = min(distance, ranks - distance, self.ranks_per_node)
            link_seconds = leaving * shard / self.network_rate if ranks > self.ranks_per_node else 0
            seconds += max(link_seconds, shard / self.memory_rate)
        return seconds

    def communication_seconds(self, buffer_bytes: int, ranks: int) -> float:
        """A reduce-scatter with its additions, an all-gather, and the sums of norm and loss."""
        additions = buffer_bytes * (ranks - 1) / ranks / self.memory_rate
        sums = 2 * math.ceil(math.log2(ranks)) * self.latency_seconds
        return 2 * self.transfer_seconds(buffer_bytes, ranks) + additions + sums


def project(measured: Measurement, cluster: Cluster, ranks: int, batch_size: int) -> Point:
    """An example is never divided, so a step lasts as long as the rank with the most takes."""
    passes = math.ceil(batch_size / ranks) * measured.seconds_per_example
    optimizer = measured.optimizer_seconds * measured.ranks / ranks
    communication = cluster.communication_seconds(measured.buffer_bytes, ranks)
    seconds = passes + optimizer + measured.other_seconds + communication
    return Point(ranks, batch_size, seconds, communication)
