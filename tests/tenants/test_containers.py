"""Jobs, pods and containers: who is in which, and what they may see."""

import json
import signal
import sys
from pathlib import Path

import pytest

from support.machine import ROOT
from support.public_build import ALICE
from support.virtual_node import VirtualNode
from support.waiting import wait_until

# Its own /run hides any real daemon, and the node's runtime directory is only there.
ENTER = """
mount -t tmpfs none /run && mkdir /run/rocprofd
mount --bind "$ROCPROFD_RUNTIME_DIR" /run/rocprofd
mount -t tmpfs none "$ROCPROFD_RUNTIME_DIR" && mount -t tmpfs none /dev/shm
unset ROCPROFD_RUNTIME_DIR
exec "$@"
"""
HEADLESS = """
import ctypes, grpc, os, threading, time
from rocprofd.v1 import profiler_pb2, profiler_pb2_grpc

def ask():
    while ") Z " not in open("/proc/self/stat").read():
        time.sleep(0.01)
    channel = grpc.insecure_channel(f"unix:{os.environ['ROCPROFD_RUNTIME_DIR']}/client.sock")
    stub = profiler_pb2_grpc.ProfilerStub(channel)
    listed = stub.ListProcesses(profiler_pb2.ListProcessesRequest())
    print(len(listed.processes), "processes", flush=True)
    os._exit(0)

threading.Thread(target=ask).start()
ctypes.CDLL(None).syscall(60, 0)  # exit(2), of this thread alone
"""
# A child connects and ends, and another gets its pid. The parent has the socket all along.
REUSED_PID = """
import ctypes, os, socket, struct

connection = socket.socket(socket.AF_UNIX)
if (pid := os.fork()) == 0:
    connection.connect(f"{os.environ['ROCPROFD_RUNTIME_DIR']}/client.sock")
    os._exit(0)
os.waitpid(pid, 0)
wanted = ctypes.c_int(pid)
arguments = struct.pack("10Q", 0, 0, 0, 0, 17, 0, 0, 0, ctypes.addressof(wanted), 1)
heir = ctypes.PyDLL(None).syscall(435, arguments, len(arguments))  # clone3(2), with set_tid
if heir == 0:
    os.read(0, 1)
    os._exit(0)
print("reused" if heir == pid else "failed", flush=True)
print("served" if connection.recv(1) else "turned away", flush=True)
"""
NAMESPACES = ["unshare", "--pid", "--mount", "--ipc", "--net", "--uts", "--fork", "--kill-child"]
CONTAINER = [*NAMESPACES, "--mount-proc", "sh", "-ec", ENTER, "sh"]


@pytest.fixture(autouse=True)
def daemon(machine, cgroups):
    return machine.product.start_daemon("--kubelet-log-dir", cgroups.kubelet_log_dir)


def listed(machine, inside=()):
    return json.loads(machine.ctl(ROOT, "--json", "ps", inside=inside))["processes"]


def kernels_of(machine, selection, programs):
    session = machine.ctl(ROOT, "session", "start", selection)
    for kernel, program in programs.items():
        program.tell(f"dispatch {kernel} 1")
    return set(machine.fetch(ROOT, session).kernel_calls())


def test_a_job_is_known_by_its_cgroup_and_not_its_environment(machine, cgroups):
    programs = {
        "relu": machine.start_program(ALICE, inside=[*cgroups.job(7), "env", "SLURM_PROCID=3"]),
        "vector_add": machine.start_program(ALICE, inside=[*cgroups.job(71)]),
        "matrix_multiply": machine.start_program(ALICE, inside=["env", "SLURM_JOB_ID=7"]),
    }
    found = {process["pid"]: (process["job"], process.get("rank")) for process in listed(machine)}
    assert [found[program.pid] for program in programs.values()] == [
        ("7", 3),
        ("71", None),
        ("", None),
    ]
    host = f"--host=unix:{machine.product.runtime_dir}/client.sock"
    session = machine.ctl(ROOT, host, "session", "start", "--job=7")
    for kernel, program in programs.items():
        program.tell(f"dispatch {kernel} 1")
    assert machine.fetch(ROOT, session).kernel_calls() == {"relu": 1}


def test_a_pod_is_selected_by_name_or_uid(machine, cgroups):
    programs = {
        "relu": machine.start_program(ROOT, inside=cgroups.pod("train-0", "vision", "worker")),
        "vector_add": machine.start_program(ROOT, inside=cgroups.pod("train-0", "speech")),
        "matrix_multiply": machine.start_program(ROOT),
    }
    uid = cgroups.pod_uid("train-0", "vision")
    [pod] = [each["pod"] for each in listed(machine) if each["pid"] == programs["relu"].pid]
    assert pod == {"uid": uid, "name": "train-0", "namespace": "vision", "container": "worker"}
    assert kernels_of(machine, "--pod=train-0", programs) == {"relu", "vector_add"}
    assert kernels_of(machine, "--pod=Speech/Train-0", programs) == {"vector_add"}
    assert kernels_of(machine, f"--pod={uid}", programs) == {"relu"}


def test_each_pod_is_a_tenant_although_all_run_as_root(machine, cgroups):
    """Even in the host's PID namespace, and across its own containers."""
    ours = machine.start_program(ROOT, inside=cgroups.pod("ours"))
    theirs = machine.start_program(ROOT, inside=cgroups.pod("theirs"))
    sidecar, neighbour = cgroups.pod("ours", container="sidecar"), cgroups.pod("theirs")
    assert machine.pids(ROOT, inside=sidecar) == {ours.pid}

    session = machine.ctl(ROOT, "session", "start", inside=sidecar)
    ours.tell("dispatch relu 2")
    theirs.tell("dispatch vector_add 1")
    assert machine.fetch(ROOT, session, inside=sidecar).kernel_calls() == {"relu": 2}
    assert "no session" in machine.ctl(ROOT, "session", "stop", session, status=1, inside=neighbour)


def test_a_process_stays_in_its_pod_when_its_first_thread_has_ended(machine, cgroups, stubs):
    machine.start_program(ALICE)
    command = [*cgroups.pod("ours"), "env", f"PYTHONPATH={stubs}", sys.executable, "-c", HEADLESS]
    assert machine.spawn(ROOT, *command).finish() == "0 processes\n"


def test_two_first_processes_of_sealed_containers_outlast_a_daemon(machine):
    product = machine.product
    programs = {}
    for kernel in ("relu", "vector_add"):
        # The virtual driver knows a process by its own pid, so each PID 1 needs a copy of the node.
        product.node = VirtualNode(machine.directory / kernel)
        programs[kernel] = machine.start_program(ROOT, inside=CONTAINER)
    product.node = VirtualNode(machine.directory / "node")
    for _ in range(2):
        wait_until(lambda: [p["agent_state"] for p in listed(machine)] == ["AGENT_STATE_IDLE"] * 2)
        assert kernels_of(machine, "--name=hsa_interactive", programs) == set(programs)
        product.kill_daemon()
        product.start_daemon()

    wait_until(lambda: len(listed(machine)) == 2, "the agents")
    unshare = programs["relu"].pid
    first_process = Path(f"/proc/{unshare}/task/{unshare}/children").read_text().strip()
    enter = ["nsenter", "--all", f"--target={first_process}"]
    inside = [*enter, "env", "--unset=ROCPROFD_RUNTIME_DIR"]
    session = machine.ctl(ROOT, "session", "start", "--pid=1", inside=inside)
    for kernel, program in programs.items():
        program.tell(f"dispatch {kernel} 1")
    assert machine.fetch(ROOT, session, inside=inside).kernel_calls() == {"relu": 1}


def test_a_pod_is_told_of_a_process_that_came_and_went_while_the_daemon_was_frozen(
    machine, cgroups
):
    ours = cgroups.pod("ours")
    session = machine.ctl(ROOT, "session", "start", inside=ours)
    machine.product.daemon.freeze()
    program = machine.start_program(ROOT, inside=ours)
    program.tell("dispatch relu 1", "exit 0")
    program.finish()
    machine.product.daemon.send_signal(signal.SIGCONT)
    said = machine.ctl(ROOT, "session", "stop", session, inside=ours, status=3)
    assert "Process 0 (unknown) came and went" in said


def test_a_connection_is_not_taken_for_the_next_owner_of_its_pid(machine):
    machine.product.daemon.freeze()
    asking = machine.spawn(ROOT, sys.executable, "-c", REUSED_PID)
    asking.expect("reused")
    machine.product.daemon.send_signal(signal.SIGCONT)
    asking.expect("turned away")
