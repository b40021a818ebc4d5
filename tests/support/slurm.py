"""A Slurm cluster of one node, on a scratch machine."""

from pathlib import Path

from support.scratch_machine import ADDRESS, HOSTNAME, ScratchMachine
from support.waiting import wait_until

_CONFIGURATION = f"""\
ClusterName=test
SlurmctldHost={HOSTNAME}({ADDRESS})
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
MpiDefault=none
MailProg=/usr/bin/true
NodeName={HOSTNAME} NodeAddr={ADDRESS} CPUs=8
PartitionName=gpu Nodes={HOSTNAME} Default=YES
"""
_CGROUPS = "CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\n"


def start_slurm(machine: ScratchMachine, hierarchy: Path) -> None:
    """Jobs get their cgroups in `hierarchy`, which Slurm takes for cgroup v1's freezer."""
    machine.write("/etc/slurm/slurm.conf", _CONFIGURATION)
    machine.write("/etc/slurm/cgroup.conf", _CGROUPS)
    machine.run("mkdir", "-p", "/run/cgroup/freezer", "/run/munge", "/run/slurmctld", "/run/slurmd")
    machine.run("mount", "--bind", hierarchy, "/run/cgroup/freezer")
    machine.run("mungekey", "--keyfile=/run/munge/key")
    files = ["--key-file=/run/munge/key", "--seed-file=/run/munge/seed"]
    machine.start("munged", "--foreground", *files, until="work threads")
    machine.start("slurmctld", "-D", until="Running as primary")
    machine.start("slurmd", "-D", until="slurmd started")
    wait_until(lambda: machine.run("sinfo", "--noheader", "--format=%T") == "idle\n", "the node")
