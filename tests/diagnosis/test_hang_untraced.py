"""`rocprofctl hang` with no tracing: through the agent's watch, and from outside."""

import json
import os
import re
import shutil
import signal
import socket
import sys
from pathlib import Path

import pytest

from support import paths
from support.hangs import (
    HANG,
    LONG_TIMEOUT,
    ask,
    await_equal,
    await_groups,
    await_state,
    await_text,
)
from support.machine import ROOT
from support.public_build import ALICE, BOB
from support.runtime import DEFAULT, ROCM6, ROCM7, SYSTEM, on, require_root, skip_outside_ci
from support.stand_ins import Sdk

FOREVER = ["spin_wait=forever"]
PY_SPY = paths.CACHE / "py-spy" / "bin"
FROM_OUTSIDE = "reading a process from outside"
COMPUTE = "compute_gradients(unsigned long)"
# A rank that has opened the GPU, and then does as its input says.
PYTHON_RANK = """
import ctypes, socket, sys

def wait_for_batch(port):
    socket.create_connection(("127.0.0.1", int(port))).recv(1)

def save(path):
    with open(path, "wb", buffering=0) as file:
        while file.write(bytes(1 << 20)):
            file.seek(0)

def hide(_):
    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
    print("hidden", flush=True)

assert ctypes.CDLL("libhsa-runtime64.so.1").hsa_init() == 0
print("ready", flush=True)
for line in sys.stdin:
    function, argument = line.split()
    globals()[function](argument)
"""


@pytest.fixture(params=["watch", "outside"])
def depth(request):
    if request.param == "outside":
        require_root(FROM_OUTSIDE)
    return request.param


def start(product, depth, *command, kernel_times=FOREVER, env=None):
    if depth != "outside":
        return product.spawn(*command, kernel_times=kernel_times, env=env)
    on_node = product.node.command(*command, kernel_times=kernel_times)
    return product.processes.spawn(on_node, env)


def start_interactive(product, depth, runtime=DEFAULT, name="hsa_interactive", env=None):
    program = start(product, depth, runtime.program(name), env=env)
    program.expect("ready")
    return program


def queues_of(process):
    return [(q["state"], q["kernel"], q["in_flight"]) for q in process["work"]["queues"]]


def ranks(rank, size=2):
    return {"RANK": str(rank), "WORLD_SIZE": str(size)}


@pytest.mark.parametrize("read_index", ["running", "early", "late"])
def test_a_stuck_kernel_is_named_wherever_the_read_index_is(product, runtime, depth, read_index):
    product.node.read_index = read_index
    product.start_daemon()
    program = start_interactive(product, depth, runtime)
    program.tell("dispatch relu 3")
    assert await_state(product, "idle")["work"]["queues"] == []
    program.tell("submit spin_wait 1")
    process = await_state(product, "in_kernel")
    assert (process["depth"], process["gpu"]) == (depth, 0)
    assert queues_of(process) == [("running", "spin_wait", 1)]

    # With work behind it and no signal of its own, the ring looks the same either way.
    program.tell("submit vector_add 2")
    [queue] = await_state(product, "in_kernel")["work"]["queues"]
    assert queue["certainty"] in ("likely", "near")
    assert queue["kernel" if read_index != "early" else "kernel_before"] == "spin_wait"
    says = r"\AThe job is hung", "spin_wait", f"^Depth: {depth} "
    await_text(lambda: product.client(*HANG), *says)


@pytest.mark.parametrize("fault, state", [("kernel", "in_kernel"), ("barrier", "blocked")])
def test_a_hip_rank_is_found_with_its_kernel(product, runtime, depth, fault, state, tmp_path):
    product.node.ring_in_vram = runtime == ROCM7
    product.start_daemon()
    command = runtime.program("example_job"), tmp_path / "meeting", "0", fault, "0"
    start(product, depth, *command, kernel_times=["compute=kernarg"], env=ranks(0, 1))

    def found():
        groups = [group for job in ask(product)["jobs"] for group in job["groups"]]
        return [(g["state"], g["ranks"], queues_of(g["processes"][0])) for g in groups]

    queue = ("running" if fault == "kernel" else "blocked", COMPUTE, 3)
    await_equal(found, [(state, [0], [queue])])


def test_a_working_job_and_an_idle_one_raise_no_alarm(product, depth, tmp_path):
    product.start_daemon()
    server = start_interactive(product, depth)
    server.tell("dispatch relu 3")
    await_text(lambda: product.client(*HANG), r"\AThe job is idle", "last kernel: relu", status=0)
    command = DEFAULT.program("example_job"), tmp_path / "meeting", "0"
    trainer = start(product, depth, *command, kernel_times=["compute=kernarg"])
    trainer.expect("Rank 0 of 1 is training")
    await_text(lambda: product.client("hang", *LONG_TIMEOUT), r"\AThe job is healthy", status=0)


def test_progress_on_another_queue_hides_no_kernel_that_work_waits_for(product, depth):
    product.start_daemon()
    program = start_interactive(product, depth)
    program.tell("submit spin_wait 1", "submit vector_add 1", "queue")
    program.send("dispatch relu 1000000000")
    assert queues_of(await_state(product, "in_kernel"))[0] == ("running", "spin_wait", 2)


def test_the_agent_knows_how_long_a_queue_stood_still_before_any_daemon_ran(product):
    program = start_interactive(product, "watch")
    program.tell("submit spin_wait 1")
    product.start_daemon()
    await_state(product, "in_kernel")
    await_equal(lambda: ask(product)["jobs"][0]["groups"][0]["processes"][0]["age_ns"] > 2e9, True)
    product.kill_daemon()
    # It traces only from now on, and so has never seen that kernel dispatched.
    product.start_daemon("--flight-recorder")
    process = await_state(product, "in_kernel")
    assert (process["depth"], queues_of(process)) == ("trace", [("running", "spin_wait", 1)])
    assert process["age_ns"] > 2e9


def test_a_first_look_from_outside_names_the_kernel_but_passes_no_verdict(product):
    require_root(FROM_OUTSIDE)
    product.start_daemon()
    start_interactive(product, "outside").tell("submit spin_wait 1")
    said = product.ctl("hang", "--threshold=1h", *LONG_TIMEOUT, status=3)
    assert re.match(r"The job may be hung: .* Ask again in 3\d\d\d s", said)
    assert "is in spin_wait, for at least" in said
    # The daemon remembers that look.
    process = await_state(product, "in_kernel")
    assert not process["undecided"] and process["age_ns"] >= 1.5e9


def test_a_stopped_process_is_read_from_outside(product, depth):
    require_root(FROM_OUTSIDE)
    product.start_daemon()
    program = start_interactive(product, depth)
    program.tell("submit spin_wait 1")
    program.freeze()
    process = await_state(product, "stopped")
    assert (process["depth"], queues_of(process)) == ("outside", [("running", "spin_wait", 1)])


@on(SYSTEM, ROCM6, ROCM7)
def test_the_queue_behind_another_tools_intercept_queue_is_watched(product, runtime, tmp_path):
    require_root(FROM_OUTSIDE)
    product.start_daemon()
    sdk = Sdk("legacy", "tracing", "registered", tmp_path / "records")
    program = start_interactive(product, "watch", runtime, env=sdk.variables())
    program.tell("dispatch relu 3", "submit spin_wait 1")
    process = await_state(product, "in_kernel")
    assert process["work"]["queues"][0]["kernel"] == "spin_wait"
    assert process["depth"] == ("outside" if runtime == SYSTEM else "watch")


def test_a_dead_rank_is_remembered_with_no_flight_recorder(product):
    product.start_daemon()
    programs = [start_interactive(product, "watch", env=ranks(rank)) for rank in range(2)]
    for program in programs:
        program.tell("dispatch relu 1")
    await_groups(lambda: ask(product), ("idle", [0, 1]))
    programs[1].send_signal(signal.SIGKILL)
    await_groups(lambda: ask(product), ("dead", [1]), ("idle", [0]))
    assert ask(product)["verdict"] == "hung"


@pytest.fixture
def python_rank(product, tmp_path):
    """Rank 0, for which rank 1 waits in a collective."""
    code = (paths.TEST_PROGRAMS / "kernels.hsaco").read_bytes()
    (tmp_path / "nccl.hsaco").write_bytes(code.replace(b"spin_wait", b"nccl_wait"))
    waiter = product.interactive(DEFAULT.program("hsa_interactive"), ["nccl=forever"], ranks(1))
    waiter.tell(f"reload {tmp_path / 'nccl.hsaco'}", "submit nccl_wait 1")
    rank = product.spawn(sys.executable, "-c", PYTHON_RANK, env=ranks(0))
    rank.expect("ready")
    return rank


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def with_py_spy():
    if not PY_SPY.is_dir():
        skip_outside_ci("there is no py-spy; run scripts/setup")
    return f"{PY_SPY}:{os.environ['PATH']}"


def test_the_odd_ranks_threads_and_stacks_are_shown(product, python_rank, silent_port):
    require_root(FROM_OUTSIDE)
    product.start_daemon(under=["env", "PATH=/nonexistent"])
    python_rank.send(f"wait_for_batch {silent_port}")
    blocked = rf"^    main thread: in recvfrom on TCP to 127.0.0.1:{silent_port}$"
    await_text(lambda: product.client(*HANG), r"\n\nrank 0 .* is idle", blocked, "--stacks adds")
    odd, waiting = await_groups(lambda: ask(product), ("idle", [0]), ("in_kernel", [1]))
    assert odd["processes"][0]["on_host"]["threads"][0]["system_call"] == "recvfrom"
    assert waiting["processes"][0]["on_host"] is None

    def stacks(path):
        return lambda: product.processes.spawn(
            [product.programs / "rocprofctl", *HANG, "--stacks"], product.env | {"PATH": path}
        )

    await_text(stacks("/nonexistent"), f"py-spy dump --nonblocking --pid {python_rank.pid}")
    frame = r"^ +wait_for_batch \(<string>:5\)$"
    await_text(stacks(with_py_spy()), frame)
    product.kill_daemon()
    product.start_daemon(under=["env", f"PATH={with_py_spy()}"])
    await_text(stacks("/nonexistent"), frame)


def test_ranks_that_wait_for_a_checkpoint_raise_no_alarm(product, python_rank, tmp_path):
    product.start_daemon()
    await_text(lambda: product.client(*HANG), r"\AThe job is hung", r"\n\nrank 0 .* is idle")
    python_rank.send(f"save {tmp_path / 'checkpoint'}")
    await_text(lambda: product.client(*HANG), "writing a checkpoint", r"it writes .*B/s", status=0)


def as_user(machine, user, *command, kernel_times=()):
    flags = machine.product.node.command(*command, kernel_times=kernel_times)[1:]
    program = machine.spawn(user, machine.launcher, *flags)
    program.expect("ready")
    return program


def report_for(machine, user, *flags):
    client = machine.spawn(user, machine.client, "--json", *HANG, *flags)
    assert client.wait() in (0, 3), client.stderr
    return json.loads(client.stdout)


def test_a_second_user_learns_nothing_from_outside(machine):
    machine.product.start_daemon()
    program = as_user(machine, ALICE, machine.program, kernel_times=FOREVER)
    program.tell("submit spin_wait 1")
    for user in (ALICE, ROOT):
        [group] = await_groups(lambda: report_for(machine, user), ("in_kernel", []))
        assert (group["kernel"], group["processes"][0]["depth"]) == ("spin_wait", "outside")
    assert report_for(machine, BOB, "--stacks")["jobs"] == []
    refusal = machine.ctl(BOB, *HANG, "--pid", str(program.pid), status=1)
    assert f"you have no GPU process {program.pid}" in refusal


def test_root_in_a_pod_is_read_from_outside(machine, cgroups):
    machine.product.start_daemon("--kubelet-log-dir", cgroups.kubelet_log_dir)
    command = machine.product.node.command(machine.program, kernel_times=FOREVER)
    program = machine.spawn(ROOT, *cgroups.pod("train"), *command)
    program.expect("ready")
    program.tell("submit spin_wait 1")
    assert queues_of(await_state(machine.product, "in_kernel")) == [("running", "spin_wait", 1)]


def test_an_inspection_by_key_is_for_the_owner_alone(machine, stubs):
    machine.product.start_daemon()
    as_user(machine, ALICE, machine.program)
    [process] = json.loads(machine.ctl(ROOT, "--json", "ps"))["processes"]
    script = f"""
import grpc, os
from rocprofd.v1 import activity_pb2, profiler_pb2_grpc
channel = grpc.insecure_channel(f"unix:{{os.environ['ROCPROFD_RUNTIME_DIR']}}/client.sock")
request = activity_pb2.GetActivityRequest(inspect={{"keys": [{process["key"]}]}})
print(len(profiler_pb2_grpc.ProfilerStub(channel).GetActivity(request).processes))
"""
    public = Path(shutil.copytree(stubs, machine.directory / "stubs"))
    public.chmod(0o755)
    for user, count in ((ALICE, "1"), (BOB, "0")):
        asker = machine.spawn(user, "env", f"PYTHONPATH={public}", sys.executable, "-c", script)
        assert asker.finish().strip() == count


def test_the_reader_has_only_its_users_rights(machine, tmp_path):
    """A stand-in for py-spy says who it is."""
    (tmp_path / "py-spy").write_text("#!/bin/sh\nexec /bin/cat /proc/self/status\n")
    (tmp_path / "py-spy").chmod(0o755)
    machine.product.start_daemon(under=["env", f"PATH={tmp_path}"])
    program = as_user(machine, ALICE, sys.executable, "-c", PYTHON_RANK)

    def only_process():
        return report_for(machine, ROOT, "--stacks")["jobs"][0]["groups"][0]["processes"][0]

    said = only_process()["on_host"]["python_stacks"]
    assert "Uid:" + f"\t{ALICE}" * 4 in said
    assert re.findall(r"Cap(?:Prm|Eff|Amb):\t(\w+)", said) == ["0" * 16] * 3

    program.send("hide -")
    program.expect("hidden")
    process = only_process()
    assert process["state"] == "not_recorded" and "not dumpable" in process["unwatched_reason"]
    assert not any(thread["system_call"] for thread in process["on_host"]["threads"])
