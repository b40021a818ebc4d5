"""Real Slurm clusters: one on a scratch machine, and one whose nodes only hold a job."""

import socket
from collections.abc import Sequence
from pathlib import Path

from support.network import free_port
from support.process import Processes
from support.scratch_machine import ADDRESS, HOSTNAME, ScratchMachine
from support.waiting import wait_until

# What every cluster that runs jobs has. Its nodes claim more CPUs than the machine may have.
COMMON_SETTINGS = """\
ClusterName=test
ProctrackType=proctrack/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
PropagateResourceLimits=NONE
MpiDefault=none
MailProg=/usr/bin/true
"""
# Slurm's plugin for cgroup v2 refuses a host that also has v1. So it takes the test's hierarchy
# for the freezer, and complains in each step that it cannot freeze.
CGROUP_SETTINGS = "CgroupPlugin=cgroup/v1\nCgroupMountpoint=/run/cgroup\n"

_CONFIGURATION = f"""\
{COMMON_SETTINGS}\
SlurmctldHost={HOSTNAME}({ADDRESS})
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd/%n
SlurmdPidFile=/run/slurmd/%n.pid
SchedulerParameters=bf_interval=1,batch_sched_delay=0
"""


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
    machine.write("/etc/slurm/cgroup.conf", CGROUP_SETTINGS)
    machine.run("mkdir", "-p", "/run/cgroup/freezer", "/run/munge", "/run/slurmctld", "/run/slurmd")
    machine.run("mount", "--bind", hierarchy, "/run/cgroup/freezer")
    machine.run("mungekey", "--keyfile=/run/munge/key")
    files = ["--key-file=/run/munge/key", "--seed-file=/run/munge/seed"]
    machine.start("munged", "--foreground", *files, until="work threads")
    machine.start("slurmctld", "-D", until="Running as primary")
    for node in nodes:
        machine.start("slurmd", "-D", "-N", node, until="slurmd started")
    wait_until(lambda: machine.run("sinfo", "--noheader", "--format=%T") == "idle\n", "the node")


def allocate_nodes(
    directory: Path, processes: Processes, nodes: Sequence[str]
) -> tuple[str, dict[str, str | Path]]:
    """Starts a cluster on loopback whose jobs run nothing, and gives one all of its nodes.

    Returns the job's id, and the environment of Slurm's commands.
    """
    directory.mkdir()
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{socket.gethostname()}(127.0.0.1)",
        "SlurmctldPort": free_port(),
        "SlurmctldPidFile": directory / "pid",
        "SlurmdPidFile": directory / "%n.pid",
        "SlurmUser": "root",
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "StateSaveLocation": directory,
        "SlurmdSpoolDir": directory / "%n",
        "ProctrackType": "proctrack/pgid",
        "MailProg": "/usr/bin/true",
    }
    lines = [f"{name}={value}" for name, value in settings.items()]
    lines += [f"NodeName={node} NodeAddr=127.0.0.1 Port={free_port()}" for node in nodes]
    lines += ["PartitionName=gpu Nodes=ALL Default=YES\n"]
    (directory / "slurm.conf").write_text("\n".join(lines))
    env: dict[str, str | Path] = {"SLURM_CONF": directory / "slurm.conf"}
    controller = processes.spawn(["/usr/sbin/slurmctld", "-D"], env)
    wait_until(lambda: "Running as primary" in controller.stderr + controller.stdout, "slurmctld")
    for node in nodes:
        processes.spawn(["/usr/sbin/slurmd", "-D", "-N", node], env)
    states = ["sinfo", "--noheader", "--format=%T"]
    wait_until(lambda: processes.run(states, env) == "idle\n", "the nodes")
    processes.run(["salloc", "--no-shell", f"--nodes={len(nodes)}"], env)
    return processes.run(["squeue", "--noheader", "--format=%A"], env).strip(), env
