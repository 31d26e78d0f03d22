"""The GPU check's benchmark. Peers get ready early and together; one side is timed at a time."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from gpu_jobs import CheckError, DeadlineError, Job
from gpu_site import Site, printed_json
from gpu_workloads import full_workloads, tiny_workloads
from measured_run import Command

TARGETS = {"eager": 1.5, "compiled": 1.1}


class NotMeasuredError(CheckError):
    """The peer is not to be had on this node, which is no fault of nlptrain's."""


@dataclass(frozen=True)
class Timing:
    parameters: int
    tokens_per_second: float


class Benchmark:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.device = "cpu" if site.is_rehearsal else "cuda"
        self.configs: dict[str, Path] = {}
        self.peers: dict[tuple[str, str], Job] = {}
        self.absences: dict[tuple[str, str], CheckError] = {}
        # By workload and side, which is "nlptrain" or a variant of the peer.
        self.timings: dict[tuple[str, str], Timing] = {}
        places = {"output_dir": str(site.work / "bench"), "cache_dir": str(site.work / "cache")}
        for name, settings in (tiny_workloads() if site.is_rehearsal else full_workloads()).items():
            self.configs[name] = site.work / f"{name}.json"
            self.configs[name].write_text(json.dumps(settings | places), encoding="utf-8")

    def start_peers(self) -> None:
        script = Path(__file__).with_name("peer_gpu.py")
        variables = {
            "HF_HUB_OFFLINE": "1",
            "TORCHINDUCTOR_CACHE_DIR": str(self.site.work / "inductor"),
            "TRITON_CACHE_DIR": str(self.site.work / "triton"),
            # Else each peer would start a compiler for every core, beside the build.
            "TORCHINDUCTOR_COMPILE_THREADS": "4",
        }
        for name, config in self.configs.items():
            for variant in TARGETS:
                flags = [f"--device={self.device}", f"--variant={variant}"]
                command: Command = [sys.executable, script, config, *flags]
                job = self.site.jobs.start(f"{name}-{variant}", command, variables)
                self.peers[name, variant] = job

    def await_peers(self, deadline: float) -> str:
        """Afterwards no peer is at work: any that is not ready has been stopped."""
        for (name, variant), job in self.peers.items():
            try:
                job.wait_for_line("ready", deadline)
            except CheckError as error:
                excused = variant == "compiled" or isinstance(error, DeadlineError)
                self.absences[name, variant] = NotMeasuredError(error) if excused else error
        return f"{len(self.peers) - len(self.absences)} of {len(self.peers)} are ready"

    def time_ours(self, name: str, deadline: float) -> str:
        output = self.site.work / f"{name}-nlptrain.json"
        command = self.site.in_bundle(
            *(self.site.build / "bin" / "nlptrain", "bench", "--config", self.configs[name]),
            *("--output", output, f"--device={self.device}", "--precision=bf16"),
        )
        self.site.jobs.run(f"{name}-nlptrain", command, deadline)
        result = json.loads(output.read_text(encoding="utf-8"))
        timing = Timing(result["parameters"], result["tokens_per_second"])
        self.timings[name, "nlptrain"] = timing
        phases = (f"{phase} {1e3 * spent:.1f}" for phase, spent in result["phase_seconds"].items())
        return (
            f"{timing.tokens_per_second:,.0f} tokens/s; passes of at most "
            f"{result['micro_batch_tokens']:,} tokens; ms a step: {', '.join(phases)}"
        )

    def time_peer(self, name: str, variant: str, deadline: float) -> str:
        if (name, variant) not in self.peers:
            raise NotMeasuredError("transformers is not installed")
        if (name, variant) in self.absences:
            raise self.absences[name, variant]
        result = printed_json(self.peers[name, variant].finish(deadline))
        timing = Timing(result["parameters"], result["tokens"] / result["seconds"])
        ours = self.timings.get((name, "nlptrain"), timing).parameters
        if ours != timing.parameters:
            raise CheckError(f"nlptrain has {ours:,} parameters, the peer {timing.parameters:,}")
        self.timings[name, variant] = timing
        return f"{timing.tokens_per_second:,.0f} tokens/s"
