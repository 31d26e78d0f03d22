"""A real Slurm on the test's own hosts, and the jobs submitted to it."""

import re
from dataclasses import dataclass
from pathlib import Path

import hosts

PROGRAMS = ["slurmctld", "slurmd", "sbatch", "srun"]
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED"}

# A requeued job waits until its credential has expired, which by default takes two minutes.
# The nodes claim more than they have, and their GPUs are device files that nothing opens.
CONFIG = """\
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
SlurmctldParameters=preempt_send_user_signal
GresTypes=gpu
TmpFS={work}/tmp-%n
StateSaveLocation={work}/state
SlurmdSpoolDir={work}/spool-%n
SlurmctldPidFile={work}/slurmctld.pid
SlurmdPidFile={work}/slurmd-%n.pid
NodeName=alpha,beta Sockets=1 CoresPerSocket=32 ThreadsPerCore=1 Gres=gpu:4
PartitionName=normal Nodes=ALL Default=YES PriorityTier=1 GraceTime=300
PartitionName=urgent Nodes=ALL PriorityTier=2
"""
GPUS = "Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random\n"


class Cluster:
    def __init__(self, nodes, work):
        self.nodes = nodes
        self.work = work
        (work / "slurm.conf").write_text(CONFIG.format(work=work))
        (work / "gres.conf").write_text(GPUS)
        self.variable = f"SLURM_CONF={work}/slurm.conf"
        nodes[0].start(self.variable, "slurmctld", "-D", log=work / "slurmctld.log")
        hosts.wait_for(lambda: "Running as primary" in self.logs(), self.logs)
        for node in nodes:
            (work / f"tmp-{node.name}").mkdir()
            node.start(self.variable, "slurmd", "-D", log=work / f"slurmd-{node.name}.log")
        hosts.wait_for(lambda: self.run("sinfo", "-h", "-o", "%T").strip() == "idle", self.logs)

    def logs(self):
        return "\n".join(hosts.text_of(log)[-3000:] for log in self.work.glob("*.log"))

    def run(self, *command, folder="/"):
        return self.nodes[0].run(self.variable, *command, folder=folder)

    def submit(self, *arguments, folder):
        number = self.run("sbatch", "--parsable", *arguments, folder=folder)
        return Job(self, number.strip())

    def processes(self, name):
        return [process for node in self.nodes for process in node.processes(name)]


@dataclass
class Job:
    cluster: Cluster
    number: str

    def fields(self):
        description = self.cluster.run("scontrol", "show", "job", self.number)
        return dict(re.findall(r"(\w+)=(\S*)", description))

    def output(self):
        return hosts.text_of(Path(self.fields()["StdOut"]))

    def describe(self):
        return f"{self.fields()}\n{self.output()[-3000:]}\n{self.cluster.logs()}"

    def wait_for_output(self, text, times=1):
        def has_come():
            has_ended = self.fields()["JobState"] in ENDED
            if self.output().count(text) >= times:
                return True
            assert not has_ended, self.describe()
            return False

        hosts.wait_for(has_come, self.describe)

    def expect_end(self, state, *, restarts, status=None):
        hosts.wait_for(lambda: self.fields()["JobState"] in ENDED, self.describe)
        fields = self.fields()
        assert (fields["JobState"], int(fields["Restarts"])) == (state, restarts), self.describe()
        assert status is None or fields["ExitCode"] == f"{status}:0", self.describe()
