"""A workload of the GPU check. Its peers get ready together; one side is timed at a time."""

import json
from dataclasses import dataclass

from gpu_check.jobs import CheckError, DeadlineError, Job
from gpu_check.site import Site, printed_json
from gpu_check.workloads import BATCHES, full_workloads, tiny_workloads
from suite.measured_run import Command
from suite.workbench import peer_command

TARGETS = {"eager": 1.5, "compiled": 1.1}


class NotMeasuredError(CheckError):
    """The peer is not to be had on this node, which is no fault of nlptrain's."""


@dataclass(frozen=True)
class Timing:
    parameters: int
    tokens_per_second: float


class Benchmark:
    def __init__(self, site: Site, name: str) -> None:
        self.site, self.name = site, name
        self.device = "cpu" if site.is_rehearsal else "cuda"
        self.peers: dict[str, Job] = {}
        self.absences: dict[str, CheckError] = {}
        # By side, which is "nlptrain", "graphs" or a variant of the peer.
        self.timings: dict[str, Timing] = {}
        places = {"output_dir": str(site.work / "bench"), "cache_dir": str(site.work / "cache")}
        settings = (tiny_workloads() if site.is_rehearsal else full_workloads())[name]
        self.config = site.work / f"{name}.json"
        self.config.write_text(json.dumps(settings | places), encoding="utf-8")

    def start_peers(self) -> None:
        variables = {
            "HF_HUB_OFFLINE": "1",
            "TORCHINDUCTOR_CACHE_DIR": str(self.site.work / "inductor"),
            "TRITON_CACHE_DIR": str(self.site.work / "triton"),
        }
        for variant in TARGETS:
            flags = [f"--device={self.device}", f"--variant={variant}"]
            command: Command = peer_command("peers.gpu", [self.config, *flags])
            self.peers[variant] = self.site.jobs.start(f"{self.name}-{variant}", command, variables)

    def await_peers(self, deadline: float) -> str:
        """Afterwards no peer is at work: any that is not ready has been stopped."""
        for variant, job in self.peers.items():
            try:
                job.wait_for_line("ready", deadline)
            except CheckError as error:
                excused = variant == "compiled" or isinstance(error, DeadlineError)
                self.absences[variant] = NotMeasuredError(error) if excused else error
        return f"{len(self.peers) - len(self.absences)} of {len(self.peers)} are ready"

    def time_ours(self, deadline: float, graphs: bool = False) -> str:
        side = "graphs" if graphs else "nlptrain"
        output = self.site.work / f"{self.name}-{side}.json"
        # Each shape is captured in the second round of the batches.
        flags = ["--gpu.graphs=true", f"--bench.warmup_steps={2 * BATCHES}"] if graphs else []
        command = self.site.in_bundle(
            *("nlptrain", "bench", "--config", self.config, "--output", output),
            *(f"--device={self.device}", "--precision=bf16", *flags),
        )
        self.site.jobs.run(f"{self.name}-{side}", command, deadline)
        result = json.loads(output.read_text(encoding="utf-8"))
        timing = Timing(result["parameters"], result["tokens_per_second"])
        self.timings[side] = timing
        phases = (f"{phase} {1e3 * spent:.1f}" for phase, spent in result["phase_seconds"].items())
        return (
            f"{timing.tokens_per_second:,.0f} tokens/s; passes of at most "
            f"{result['micro_batch_tokens']:,} tokens; ms a step: {', '.join(phases)}"
        )

    def time_peer(self, variant: str, deadline: float) -> str:
        if variant not in self.peers:
            raise NotMeasuredError("transformers is not installed")
        if variant in self.absences:
            raise self.absences[variant]
        result = printed_json(self.peers[variant].finish(deadline))
        timing = Timing(result["parameters"], result["tokens"] / result["seconds"])
        ours = self.timings.get("nlptrain", timing).parameters
        if ours != timing.parameters:
            raise CheckError(f"nlptrain has {ours:,} parameters, the peer {timing.parameters:,}")
        self.timings[variant] = timing
        return f"{timing.tokens_per_second:,.0f} tokens/s"
