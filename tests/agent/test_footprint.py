"""What a GPU program's children, threads and memory see of the agent."""

import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support import code_objects
from support.footprint import Footprint, status_kb
from support.ground_truth import assert_equals_log
from support.marking import marking
from support.product import WAIT_FOR_ROOM
from support.runtime import ALL_RUNTIMES, DEFAULT, on
from support.waiting import wait_until

MB = 1024  # In the kernel's kB.


def marker_counts(capture):
    return Counter(row["Function"] for row in capture.rows("marker_api_trace"))


@pytest.mark.parametrize("how", ["fork", "vfork", "_Fork", "clone"])
def test_children_run_and_leave_the_parents_capture_whole(product, runtime, how):
    capture, _ = product.run(runtime.program("hsa_guest"), "children", how, flags=["-s"])
    assert_equals_log(capture, product.node.dispatches())
    assert marker_counts(capture) == {"parent": 1, "busy": len(product.node.dispatches()) - 1}
    assert capture.report()["unfinished"] == []


def test_a_child_that_keeps_the_socket_does_not_hide_its_parents_end(product):
    product.start_daemon()
    session = product.start()
    lines = "hsa.hsa_init(); c.roctxMarkA(b'x')", "if ctypes.CDLL(None)._Fork() == 0: os.read(0, 1)"
    program = product.spawn(*marking(*lines, "os._exit(0)"))
    wait_until(lambda: program.status == 0 and not product.agent_state(program.pid), "its end")
    assert marker_counts(product.stop_and_fetch(session)) == {"x": 1}


class TestShutDown:
    @on(*ALL_RUNTIMES)
    @pytest.mark.parametrize("daemon", ["absent", "recording", "frozen"])
    def test_leaves_no_thread(self, product, runtime, daemon):
        if daemon != "absent":
            product.start_daemon("--flight-recorder")
        if daemon == "frozen":
            product.daemon.freeze()
        program = product.spawn(runtime.program("hsa_guest"), "shut-down")
        program.expect("ready")
        wait_until(lambda: "rocprofd-agent" not in program.thread_names().values(), "its end")
        program.finish()

    def test_keeps_a_range_that_ends_afterwards(self, product):
        lines = "c.roctxRangePushA(b'main')", "hsa.hsa_init(); hsa.hsa_shut_down()"
        capture, _ = product.run(*marking(*lines, "c.roctxRangePop()"))
        assert marker_counts(capture) == {"main": 1} and capture.report()["unfinished"] == []

    def test_sessions_come_and_go_until_the_next_start(self, product):
        product.start_daemon()
        earlier = product.start("--hsa-trace")
        script = "print('ready')\nwhile line := input(): exec(line); print('ok')"
        program = product.spawn(*marking(script))
        program.expect("ready")
        program.tell("hsa.hsa_init()", "hsa.hsa_shut_down()")
        wait_until(lambda: len(program.thread_names()) == 1, "a single thread")
        calls = product.stop_and_fetch(earlier).rows("hsa_api_trace")
        assert [call["Function"] for call in calls] == ["hsa_shut_down"]

        later = product.start("--marker-trace")
        program.tell("hsa.hsa_init()", "c.roctxMarkA(b'again')")
        assert marker_counts(product.stop_and_fetch(later)) == {"again": 1}

    def test_a_start_that_a_frozen_daemon_misses_is_a_gap(self, product):
        product.start_daemon()
        script = "print('ready')\nwhile line := input(): exec(line); print('ok')"
        program = product.spawn(*marking(script))
        program.expect("ready")
        program.tell("hsa.hsa_init()", "hsa.hsa_shut_down()")
        session = product.start("--marker-trace")
        product.daemon.freeze()
        program.tell("hsa.hsa_init()", "c.roctxMarkA(b'missed')")
        product.daemon.send_signal(signal.SIGCONT)
        assert "began to record late" in product.error("session", "stop", session, status=3)


def test_an_idle_agent_makes_only_ordinary_system_calls(product, processes, tmp_path):
    def calls_of(start):
        log = tmp_path / "calls"
        start("strace", "-f", "-o", log, DEFAULT.program("hip_streams")).finish()
        return set(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.MULTILINE))

    product.start_daemon()
    alone = calls_of(lambda *command: processes.spawn(product.node.command(*command)))
    added = calls_of(product.spawn) - alone
    assert "recvmsg" in added
    assert added <= {
        *("access", "socket", "setsockopt", "connect", "sendto", "recvmsg", "poll", "shutdown"),
        *("fcntl", "madvise", "prctl", "getpid", "gettid", "futex", "sched_yield", "exit"),
        *("clock_nanosleep", "clock_gettime", "rt_sigprocmask", "restart_syscall"),
    }


class TestMemory:
    def test_threads_that_sleep_starve_nobody(self, product):
        """The smallest budget has 64 chunks."""
        product.start_daemon("--ring-size=512KB")
        session = product.start()
        program = product.spawn(DEFAULT.program("hsa_guest"), "threads", "500", "1")
        program.expect("ready")
        capture = product.stop_and_fetch(session)
        assert capture.kernel_calls() == {"relu": 200}
        assert len({row["Thread_Id"] for row in capture.rows("marker_api_trace")}) == 500

    def test_threads_that_end_use_up_no_chunks(self, product):
        product.start_daemon("--ring-size=512KB")
        session = product.start()
        program = product.spawn(DEFAULT.program("hsa_guest"), "brief-threads", "1000")
        program.expect("ready")
        product.daemon.freeze()
        program.finish()
        product.daemon.send_signal(signal.SIGCONT)
        assert marker_counts(product.stop_and_fetch(session)) == {"brief": 1000}

    @pytest.mark.parametrize("flags, budget_mb", [([], 16), (["--ring-size=2MB"], 2)])
    def test_200_busy_threads_share_one_budget_and_lose_nothing_if_they_wait(
        self, product, flags, budget_mb
    ):
        """The threads write 43 MB."""
        product.start_daemon(*flags)
        session = product.start("--marker-trace")
        command = DEFAULT.program("hsa_guest"), "threads", "200", "1000"
        program = product.spawn(*command, env=WAIT_FOR_ROOM)
        program.expect("ready")
        assert Footprint.of(program.pid).shared_kb < (budget_mb + 3) * MB
        assert product.json("session", "stop", session)["completeness"]["delivered"] == "200000"

    def test_only_kernels_that_run_cost_memory_or_are_named(self, product, processes, tmp_path):
        names = [f"k{number}_{'x' * 1000}" for number in range(3000)]
        code = code_objects.assemble(map(code_objects.Kernel, names), tmp_path / "many.hsaco")
        command, env = DEFAULT.program("hsa_interactive"), {"ROCPROFD_TEST_KERNELS": code}
        product.start_daemon()
        traced = product.interactive(command, env=env)
        alone = processes.spawn(product.node.command(command), env)
        alone.expect("ready")

        def added_kb(field):
            return status_kb(traced.pid, field) - status_kb(alone.pid, field)

        assert added_kb("RssAnon") < 2 * MB
        session = product.start("--kernel-trace", f"--pid={traced.pid}")
        traced.tell(f"dispatch {names[1234]} 2")
        capture = product.stop_and_fetch(session)
        assert capture.kernel_calls() == {names[1234]: 2}
        assert capture.path.stat().st_size < 8000

    def test_an_idle_agent_takes_little_address_space_also_after_a_session(self, product):
        product.start_daemon()
        command = ["prlimit", f"--stack={1 << 30}", DEFAULT.program("hsa_interactive")]
        alone = product.processes.spawn(product.node.command(*command))
        traced = product.spawn(*command)
        for program in (alone, traced):
            program.expect("ready")
            program.tell("dispatch relu 10")

        def added_kb():
            return status_kb(traced.pid, "VmSize") - status_kb(alone.pid, "VmSize")

        assert added_kb() < 12 * MB
        session = product.start(f"--pid={traced.pid}")
        traced.tell("dispatch relu 10")
        product.ctl("session", "stop", session)
        assert added_kb() < 32 * MB


class TestCode:
    @staticmethod
    def pad(kernel, megabytes):
        """Adds a section that the loader does not keep, too large for the agent to copy."""
        padding = Path(kernel.path).with_name("padding")
        padding.write_bytes(os.urandom(megabytes << 20))
        command = ["llvm-objcopy-15", f"--add-section=.padding={padding}", kernel.path]
        subprocess.run(command, check=True)

    @pytest.mark.parametrize("large", [False, True])
    @pytest.mark.parametrize("memory", ["keep", "free"])
    def test_from_memory_is_shown_whatever_became_of_that(self, lab, product, memory, large):
        kernel = lab.kernel()
        if large:
            self.pad(kernel, 3)
        lab.start_daemon()
        command = DEFAULT.program("hsa_guest"), "from-memory", kernel.path, kernel.name, memory
        product.spawn(*command, kernel_times=["5ms"]).expect("ready")
        (found,) = lab.annotate(lab.record())["kernels"]
        if large and memory == "free":
            shown = [(each["instruction"], each["line"]) for each in found["instructions"]]
            assert found["name"] == kernel.name
            assert shown == [(spot.instruction, 0) for spot in kernel.spots]
        else:
            kernel.assert_found_in(found)

    def test_that_never_ran_is_not_read(self, lab, product):
        idle, busy = lab.kernel("idle"), lab.kernel("busy")
        self.pad(idle, 2)
        lab.start_daemon()
        env = {"ROCPROFD_TEST_KERNELS": idle.path}
        product.interactive(DEFAULT.program("hsa_interactive"), env=env)
        lab.run(busy)
        capture = lab.record()
        busy.assert_found_in(*lab.annotate(capture)["kernels"])
        assert capture.path.stat().st_size < 1 << 20

    def test_that_was_running_before_the_session_is_asked_for(self, lab, product):
        kernel = lab.kernel()
        lab.start_daemon()
        env = {"ROCPROFD_TEST_KERNELS": kernel.path}
        program = product.interactive(DEFAULT.program("hsa_interactive"), ["forever"], env)
        program.tell(f"submit {kernel.name} 1")
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        kernel.assert_found_in(*lab.annotate(lab.record())["kernels"])
