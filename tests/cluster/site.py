"""What a site has before rocprofd comes: GPUs, a user, ssh between the nodes, and Slurm."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster.nodes import Cluster, Node
from support import guide, paths
from support.cgroups import Cgroups
from support.process import Process, run
from support.slurm import CGROUP_SETTINGS, COMMON_SETTINGS
from support.waiting import wait_until

GUIDE = guide.DOCS / "guides" / "operator.md"
# The virtual GPU is from the tarball, so that it stays the same through an upgrade.
ON_GPU = "/opt/gpu/bin/rocprofd-vgpu --node=/run/gpu/node --kernel-time=2ms --"
PROGRAM = f"{ON_GPU} /opt/tests/hsa/hsa_interactive"

_SERVICE_ON_GPU = f"""\
[Service]
ExecStart=
ExecStart={ON_GPU} rocprofd --config /etc/rocprofd/rocprofd.toml
ReadWritePaths=/run/gpu
"""
_SLURM = f"""\
{COMMON_SETTINGS}\
SlurmctldHost=gpu1
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
MessageTimeout=60
NodeName=gpu1,gpu2,cpu1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""


def add_gpu(node: Node, packages: Path) -> None:
    node.receive("/opt/gpu", *packages.glob("*.tar.gz"))
    node.receive("/opt/tests", paths.TEST_PROGRAMS / "kernels.hsaco")
    node.receive("/opt/tests/hsa", paths.TEST_PROGRAMS / "rocm-5.2.3/hsa_interactive")
    node.run("tar -xf /opt/gpu/*.tar.gz -C /opt/gpu --strip-components=1")
    node.run(f"mkdir --mode=1777 /run/gpu; {ON_GPU} true")
    node.write("/etc/systemd/system/rocprofd.service.d/virtual-gpu.conf", _SERVICE_ON_GPU)


def follow(node: Node, section: str, page: Path = GUIDE) -> str:
    return node.run("\n".join(guide.blocks(page, section)))


def listed(node: Node) -> list[dict[str, Any]]:
    processes: list[dict[str, Any]] = json.loads(node.run("rocprofctl --json ps"))["processes"]
    return processes


def errors_of(srun: Process) -> list[str]:
    return [line for line in srun.stderr.splitlines() if "freezer.state" not in line]


@dataclass
class Job:
    """A Slurm job with one task on each GPU node."""

    id: str
    srun: Process

    def dispatch(self, kernel: str, count: int) -> None:
        self.srun.send(f"dispatch {kernel} {count}")
        for _ in range(2):
            self.srun.expect("ok")

    def finish_unharmed(self) -> None:
        self.dispatch("relu", 1)
        self.srun.finish()
        assert errors_of(self.srun) == []


class Site:
    """Two nodes with a GPU, and cpu1, on which rocprofd is never installed."""

    def __init__(self, cluster: Cluster, cgroups: Cgroups, packages: Path) -> None:
        options = run("findmnt", "--noheadings", "--output=OPTIONS", cgroups.root)
        (hierarchy,) = re.findall(r"name=[\w-]+", options)
        self.nodes = [cluster.boot(name) for name in ("gpu1", "gpu2", "cpu1")]
        self.head, self.gpu_nodes = self.nodes[0], self.nodes[:2]
        # They come from one root, so they have one host key and one key for munge.
        self.head.run("ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519")
        host_key = self.head.file("/etc/ssh/ssh_host_ed25519_key.pub").read_text()
        self.head.write("/root/.ssh/known_hosts", f"* {host_key}")
        for node in self.nodes:
            key = self.head.file("/root/.ssh/id_ed25519.pub").read_text()
            node.write("/root/.ssh/authorized_keys", key)
            node.write("/etc/slurm/slurm.conf", _SLURM)
            node.write("/etc/slurm/cgroup.conf", CGROUP_SETTINGS)
            node.run(f"mount --mkdir -t cgroup -o none,{hierarchy} none /run/cgroup/freezer")
            node.run("useradd --uid=1000 alice")
        self.head.run("systemctl start slurmctld")
        for node in self.nodes:
            node.run("systemctl start slurmd")
        for node in self.gpu_nodes:
            add_gpu(node, packages)
        wait_until(lambda: self.head.run("sinfo -h -o '%T %D'") == "idle 3\n", "Slurm's nodes")

    def srun(self, arguments: str) -> Process:
        return self.head.spawn(f"runuser --user=alice -- srun --quiet --chdir=/ {arguments}")

    def start_job(self) -> Job:
        announce = """sh -c '[ $SLURM_PROCID = 0 ] && echo $SLURM_JOB_ID; exec "$@"' sh"""
        srun = self.srun(f"--nodelist=gpu1,gpu2 {announce} {PROGRAM}")
        job, *others = sorted(srun.read_line() for _ in range(3))
        assert others == ["ready", "ready"]
        return Job(job, srun)

    def agent_states(self, job: Job) -> list[str]:
        processes = [each for node in self.gpu_nodes for each in listed(node)]
        states = [each["agent_state"] for each in processes if each["job"] == job.id]
        return [state.removeprefix("AGENT_STATE_") for state in states]
