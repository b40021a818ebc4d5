"""A Slurm cluster on a scratch machine, which plays all its nodes."""

from collections.abc import Sequence
from pathlib import Path

from support.scratch_machine import ADDRESS, HOSTNAME, ScratchMachine
from support.waiting import wait_until

_CONFIGURATION = f"""\
ClusterName=test
SlurmctldHost={HOSTNAME}({ADDRESS})
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd/%n
SlurmdPidFile=/run/slurmd/%n.pid
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
MpiDefault=none
MailProg=/usr/bin/true
SchedulerParameters=bf_interval=1,batch_sched_delay=0
"""
_CGROUPS = "CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\n"


def start_slurm(
    machine: ScratchMachine, hierarchy: Path, nodes: Sequence[str] = (HOSTNAME,)
) -> None:
    """Jobs get their cgroups in `hierarchy`, which Slurm takes for cgroup v1's freezer."""
    lines = [
        f"NodeName={node} NodeHostname={HOSTNAME} NodeAddr={ADDRESS} Port={port} CPUs=8\n"
        for port, node in enumerate(nodes, 6830)
    ]
    partition = "PartitionName=gpu Nodes=ALL Default=YES\n"
    machine.write("/etc/slurm/slurm.conf", "".join([_CONFIGURATION, *lines, partition]))
    machine.write("/etc/slurm/cgroup.conf", _CGROUPS)
    machine.run("mkdir", "-p", "/run/cgroup/freezer", "/run/munge", "/run/slurmctld", "/run/slurmd")
    machine.run("mount", "--bind", hierarchy, "/run/cgroup/freezer")
    machine.run("mungekey", "--keyfile=/run/munge/key")
    files = ["--key-file=/run/munge/key", "--seed-file=/run/munge/seed"]
    machine.start("munged", "--foreground", *files, until="work threads")
    machine.start("slurmctld", "-D", until="Running as primary")
    for node in nodes:
        machine.start("slurmd", "-D", "-N", node, until="slurmd started")
    wait_until(lambda: machine.run("sinfo", "--noheader", "--format=%T") == "idle\n", "the node")
