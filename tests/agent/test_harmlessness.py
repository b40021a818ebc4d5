"""The application is never harmed, whatever the daemon does."""

import ctypes
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import paths
from support.ground_truth import TOLERANCE_NS, assert_equals_log
from support.product import AGENT
from support.runtime import ALL_RUNTIMES, SYSTEM, on
from support.waiting import wait_until

EVERYTHING = ("--sys-trace", "--arguments")
OTHER_TOOL = paths.TEST_PROGRAMS / "libother_tool.so"


def without_timings(output):
    return re.sub(r"elapsed .*\n", "", output)


def agent_thread(process):
    tasks, names = Path(f"/proc/{process.pid}/task"), process.thread_names()
    return [tasks / str(thread) for thread in names if names[thread] == "rocprofd-agent"]


def set_up(product, condition):
    if condition != "no daemon":
        product.start_daemon()
        product.start(*EVERYTHING)
    if condition == "stopped daemon":
        product.daemon.freeze()
    if condition == "dead daemon":
        product.kill_daemon()


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize("condition", ["full trace", "no daemon", "stopped daemon", "dead daemon"])
def test_a_hip_program_behaves_as_without_us(product, runtime, processes, condition):
    program = runtime.program("hip_streams")
    # Long kernels, so that the GPU never waits for a busy host between the two events.
    times = ["increment=5ms"]
    alone = processes.spawn(product.node.command(program, kernel_times=times))
    set_up(product, condition)
    traced = product.spawn(program, kernel_times=times)

    assert without_timings(traced.finish()) == without_timings(alone.finish())
    assert traced.stderr == alone.stderr
    for process in (alone, traced):
        ran = [d for d in product.node.dispatches() if d.pid == process.pid and "incr" in d.kernel]
        elapsed_ns = float(re.findall(r"elapsed (.*)", process.stdout)[0]) * 1e6
        # The events lie between the warm-up kernel and the program's end, around the other 100.
        assert elapsed_ns >= ran[-1].end_ns - ran[1].start_ns - TOLERANCE_NS >= 499e6
        assert elapsed_ns <= 1.5 * (ran[-1].end_ns - ran[0].end_ns)


def test_the_program_reads_the_devices_times_from_its_signals(product, runtime):
    _, run = product.run(runtime.program("hsa_timestamps"), flags=EVERYTHING)
    read = [line.split() for line in run.stdout.splitlines()[:2]]
    _, run = product.run(runtime.program("hsa_habits"), "time-shared-signal", flags=EVERYTHING)
    read.append(run.stdout.splitlines()[0].split())
    first, second, *_, last_of_shared = product.node.dispatches()
    for (*_, start, end), truth in zip(read, (first, second, last_of_shared), strict=True):
        assert abs(int(start) - truth.start_ns) <= TOLERANCE_NS
        assert abs(int(end) - truth.end_ns) <= TOLERANCE_NS


@pytest.mark.parametrize("condition", ["full trace", "no daemon"])
@pytest.mark.parametrize(
    "command",
    [
        "hsa_overflow",
        "hsa_cooperative",
        "hsa_copy",
        "hsa_threads",
        "hsa_habits throw",
        "hsa_habits wild-pointers",
    ],
)
@pytest.mark.acceptance
def test_an_hsa_program_behaves_as_without_us(product, runtime, processes, command, condition):
    name, *arguments = command.split()
    alone = processes.spawn(product.node.command(runtime.program(name), *arguments))
    set_up(product, condition)
    traced = product.spawn(runtime.program(name), *arguments)
    assert (traced.finish(), traced.stderr) == (alone.finish(), alone.stderr)


@pytest.mark.parametrize("fault", ["freeze", "kill"])
def test_losing_the_daemon_in_mid_trace(product, runtime, fault):
    product.start_daemon("--ring-size", "512KB")
    product.start(*EVERYTHING)
    program = product.interactive(runtime.program("hsa_interactive"), ["0"])
    program.tell("submit relu 1000")
    if fault == "freeze":
        product.daemon.freeze()
    else:
        product.kill_daemon()
    program.tell("calls 100000", "dispatch relu 20000", "reload", "queue", "dispatch relu 1")
    program.tell("exit 42")
    assert (program.wait(), program.stderr) == (42, "")


def test_the_program_finishes_with_the_agents_thread_paused(product, runtime):
    ptrace_seize, ptrace_interrupt, wait_for_threads = 0x4206, 0x4207, 0x40000000
    product.start_daemon("--ring-size", "64MB")
    session = product.start("--kernel-trace")
    program = product.interactive(runtime.program("hsa_interactive"), ["0"])
    (thread,) = agent_thread(program)
    tid, libc = int(thread.name), ctypes.CDLL(None)
    poll = "7"

    def paused_between_harvests():
        assert libc.ptrace(ptrace_interrupt, tid, None, None) == 0
        os.waitpid(tid, wait_for_threads)
        if (thread / "syscall").read_text().split()[0] in (poll, "219"):  # Or its restart.
            return True
        return libc.ptrace(7, tid, None, None) != 0  # PTRACE_CONT

    assert libc.ptrace(ptrace_seize, tid, None, None) == 0
    wait_until(paused_between_harvests)
    program.tell("dispatch relu 20000", "queue", "reload", "dispatch vector_add 5", "exit 0")
    os.waitpid(tid, wait_for_threads)  # A tracer must reap the thread before the process can end.
    program.finish()
    assert_equals_log(product.stop_and_fetch(session), product.node.dispatches())


def test_the_agent_reconnects_to_a_restarted_daemon(product, runtime):
    program = product.interactive(runtime.program("hsa_interactive"))
    for turn in range(3):
        product.start_daemon()
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        session = product.start("--pid", str(program.pid))
        program.tell("dispatch matrix_multiply 7")
        assert_equals_log(product.stop_and_fetch(session), product.node.dispatches()[7 * turn:])
        product.start()
        product.kill_daemon()


def test_the_agent_leaves_a_reused_descriptor_alone(product, runtime):
    product.start_daemon()
    session = product.start()
    program = product.spawn(runtime.program("hsa_habits"), "reuse-sockets")
    program.expect("reused 1")

    def rejoined():
        (account,) = product.show(session)["completeness"]["processes"]
        return (
            account["gaps"] == ["GAP_DISCONNECTED"]
            and product.agent_state(program.pid) == "RECORDING"
        )

    wait_until(rejoined, "a new connection")
    product.ctl("session", "flush", session)
    program.tell("go on")
    program.finish()
    assert product.stop_and_fetch(session, status=3).kernel_calls() == {"relu": 1}


@pytest.mark.parametrize("mode", ["watch", "intercept"])
@pytest.mark.parametrize("first", ["ours", "theirs"])
def test_a_second_tool_keeps_working(product, runtime, mode, first):
    tools = f"{OTHER_TOOL} {AGENT}" if first == "theirs" else OTHER_TOOL
    product.start_daemon()
    session = product.start("--kernel-trace")
    program = product.interactive(
        runtime.program("hsa_interactive"), env={"OTHER_TOOL": mode, "HSA_TOOLS_LIB": tools}
    )
    program.tell("dispatch relu 25")
    seen = dict(re.findall(r"(\w+)=(\d+)", program.finish()))
    assert int(seen["queues"]) == 1 and int(seen["stores"]) >= 25
    assert int(seen["dispatches"]) == (25 if mode == "intercept" else 0)
    # Only from ROCm 6.0 can the agent see whether a tool below it has left its signals in place.
    is_unsure = (mode, first, runtime) == ("intercept", "theirs", SYSTEM)
    capture = product.stop_and_fetch(session, status=3 if is_unsure else 0)
    assert_equals_log(capture, product.node.dispatches(), {"relu"} if is_unsure else ())


@pytest.mark.acceptance
def test_the_agent_is_passive_on_an_unknown_runtime(product, runtime):
    product.start_daemon()
    env = {"OTHER_TOOL": "future", "HSA_TOOLS_LIB": f"{OTHER_TOOL} {AGENT}"}
    program = product.interactive(runtime.program("hsa_interactive"), env=env)
    program.tell("dispatch relu 1")
    assert product.agent_state(program.pid) == "PASSIVE"
    assert "table (version 99" in product.ctl("ps")
    assert "version 99" in product.error("session", "start", "--pid", str(program.pid))
    assert "was not recorded" in product.error("session", "stop", product.start(), status=3)


@pytest.mark.acceptance
def test_the_agent_installs_no_signal_handler(product, runtime, processes):
    product.start_daemon()
    product.start(*EVERYTHING)
    traced = product.interactive(runtime.program("hsa_interactive"))
    alone = processes.spawn(product.node.command(runtime.program("hsa_interactive")))
    alone.expect("ready")

    def signal_state(task):
        return re.findall(r"Sig(?:Blk|Ign|Cgt):\s+(\w+)", (task / "status").read_text())

    assert signal_state(Path(f"/proc/{traced.pid}")) == signal_state(Path(f"/proc/{alone.pid}"))
    blocked = int(signal_state(agent_thread(traced)[0])[0], 16)
    assert all(blocked >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGTERM))


def test_the_agent_is_inert_without_hsa(product):
    product.start_daemon()
    product.start(*EVERYTHING)
    shell = product.spawn("sh", "-c", "echo ready; read line")
    shell.expect("ready")
    assert AGENT.name in Path(f"/proc/{shell.pid}/maps").read_text()
    assert os.listdir(f"/proc/{shell.pid}/task") == [str(shell.pid)]
    assert sorted(os.listdir(f"/proc/{shell.pid}/fd")) == ["0", "1", "2"]
    assert product.json("ps")["processes"] == []


def test_a_restart_leaves_only_the_chunks_in_use_mapped(product, runtime):
    program = product.interactive(runtime.program("hsa_interactive"))

    def bytes_by_region():
        maps = Path(f"/proc/{program.pid}/maps").read_text()
        sizes = Counter()
        for start, end, inode in re.findall(r"(\w+)-(\w+) .* (\d+) +/memfd:rocprofd-rings", maps):
            sizes[inode] += int(end, 16) - int(start, 16)
        return sizes

    for turn in range(3):
        product.start_daemon()
        wait_until(lambda: len(bytes_by_region()) > turn, "the new region")
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        product.start("--pid", str(program.pid))
        program.tell("dispatch matrix_multiply 7")
        product.kill_daemon()
    *old, newest = sorted(bytes_by_region().values())
    assert len(old) == 2 and max(old) < newest / 50
