"""--job with arrays and heterogeneous jobs, under a real Slurm of two nodes."""

import json
import shutil

import pytest

from support.product import READY
from support.runtime import skip_outside_ci
from support.scratch_machine import HOSTNAME, HSA_PROGRAM, ScratchMachine
from support.slurm import start_slurm
from support.waiting import wait_until

NODES = (HOSTNAME, "gpu2")
ON_GPU = "rocprofd-vgpu --node=/run/gpu/$SLURMD_NODENAME --kernel-time=spin_wait=forever --"
# Its first argument is what it tells the program, which then waits until it is cancelled.
TASK = f"""#!/bin/bash
export ROCPROFD_RUNTIME_DIR=/run/rocprofd-$SLURMD_NODENAME
exec {ON_GPU} rocprofctl exec -- {HSA_PROGRAM} < <(echo "$1"; sleep infinity)
"""


class Cluster:
    def __init__(self, machine):
        self.machine = machine
        machine.write("/run/gpu/task", TASK)
        machine.file("/run/gpu/task").chmod(0o755)
        for node in NODES:
            on_gpu = ON_GPU.replace("$SLURMD_NODENAME", node).split()
            directories = [f"--runtime-dir=/run/rocprofd-{node}", f"--state-dir=/run/state-{node}"]
            machine.start(*on_gpu, "rocprofd", "--flight-recorder", *directories, until=READY)

    def json(self, *arguments, host="unix:/run/rocprofd-{}/client.sock", env=()):
        command = ["env", *env, "rocprofctl", "--json", "--connect-timeout=60s", f"--host={host}"]
        client = self.machine.spawn(*command, *arguments)
        assert client.wait() in (0, 3), client.stderr
        return json.loads(client.stdout)

    def kernels(self, job):
        summaries = self.json("jobs", f"--job={job}")["jobs"]
        return sorted(kernel["name"] for each in summaries for kernel in each["kernels"])

    def submit(self, *flags):
        sbatch = ["sbatch", "--parsable", "--chdir=/", "--output=/dev/null"]
        job = self.machine.run(*sbatch, *flags).strip()
        wait_until(lambda: self.states(job).count("RUNNING") == 2, "both parts")
        return job

    def states(self, job):
        return self.machine.run("squeue", "--noheader", "--format=%T", f"--jobs={job}").split()


@pytest.fixture
def cluster(cgroups, processes):
    if not shutil.which("slurmctld", path="/usr/sbin"):
        skip_outside_ci("Slurm is not installed")
    machine = ScratchMachine(processes)
    machine.install()
    start_slurm(machine, cgroups.root, NODES)
    return Cluster(machine)


def test_heterogeneous_jobs_and_arrays_are_taken_whole_or_in_part(cluster):
    steps = 'srun /run/gpu/task "dispatch relu 1" : /run/gpu/task "dispatch vector_add 1"'
    job = cluster.submit(f"--nodelist={NODES[0]}", ":", f"--nodelist={NODES[1]}", f"--wrap={steps}")
    wait_until(lambda: cluster.kernels(job) == ["relu", "vector_add"], "both components")
    assert cluster.kernels(f"{job}+0") == ["relu"]
    assert cluster.kernels(f"{job}+1") == ["vector_add"]
    session = cluster.json("session", "start", f"--job={job}")
    assert [node["host"] for node in session["nodes"]] == list(NODES)
    assert len(session["completeness"]["processes"]) == 2
    (verdict,) = cluster.json("hang", "--timeout=60s", f"--job={job}")["jobs"]
    assert sorted(rank for group in verdict["groups"] for rank in group["ranks"]) == [0, 1]
    named = ",".join(f"unix:/run/rocprofd-{node}/client.sock" for node in NODES)
    assert len(cluster.json("ps", f"--job={job}", host=named)["processes"]) == 2

    cluster.machine.run("scancel", job)
    wait_until(lambda: not cluster.states(job), "the job's end")
    assert cluster.kernels(job) == ["relu", "vector_add"]

    # The first task hangs, and the last has the number of the whole array.
    work = 'set -- "" "submit spin_wait 1" "dispatch relu 1"; shift $SLURM_ARRAY_TASK_ID'
    array = cluster.submit("--array=1-2", f'--wrap={work}; exec /run/gpu/task "$1"')

    def stuck_in(job, env=()):
        answer = cluster.json("hang", "--timeout=60s", "--threshold=1ms", f"--job={job}", env=env)
        groups = [group for each in answer["jobs"] for group in each["groups"]]
        return sorted(group["kernel"] or group["state"] for group in groups)

    wait_until(lambda: stuck_in(array) == ["idle", "spin_wait"], "both tasks")
    assert stuck_in(f"{array}_1") == ["spin_wait"]
    assert stuck_in(f"{array}_2") == ["idle"]
    in_last = [f"SLURM_JOB_ID={array}", f"SLURM_ARRAY_JOB_ID={array}", "SLURM_ARRAY_TASK_ID=2"]
    assert stuck_in(array, in_last) == ["idle"]
