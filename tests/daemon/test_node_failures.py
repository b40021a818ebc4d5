"""A failing disk, scarce memory or descriptors, a clock step and a lost GPU, each with recovery."""

import re
import resource
import signal
import socket
from pathlib import Path

import pytest

from support import code_objects, paths
from support.footprint import Footprint, status_kb
from support.ground_truth import assert_equals_log
from support.product import DAEMON
from support.runtime import DEFAULT, is_sanitized, require_root
from support.waiting import wait_until

DAY_SECONDS = 24 * 3600
UNLIMITED = resource.RLIM_INFINITY


def start_program(product, **options):
    return product.interactive(DEFAULT.program("hsa_interactive"), **options)


def assert_records_again(product, program, *flags):
    wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
    session = product.start("--pid", str(program.pid), *flags)
    program.tell("dispatch matrix_multiply 3")
    assert product.stop_and_fetch(session).kernel_calls() == {"matrix_multiply": 3}


class SmallDisk:
    """A tmpfs at the state directory, in a mount namespace that only the daemon enters."""

    def __init__(self, product):
        self.product = product
        self.mount_point = product.state_dir
        self.mount_point.mkdir()
        script = 'mount -t tmpfs -o size=1m none "$0" && echo ready && read end'
        keeper = product.processes.spawn(["unshare", "-m", "sh", "-c", script, self.mount_point])
        keeper.expect("ready")
        self.enter = ["nsenter", "--mount", f"--target={keeper.pid}"]
        self.path = Path(f"/proc/{keeper.pid}/root{self.mount_point}")
        # The daemon has its lock file open for writing, so only this part can turn read-only.
        self.sessions = self.mount_point / "sessions"
        (self.path / "sessions").mkdir()
        product.processes.run([*self.enter, "mount", "--bind", self.sessions, self.sessions])

    def start_daemon(self):
        self.product.start_daemon(under=self.enter)

    def fill(self):
        with pytest.raises(OSError, match="No space"), (self.path / "ballast").open("ab") as file:
            file.write(bytes(2 << 20))

    def empty(self):
        (self.path / "ballast").unlink()

    def remount(self, mode):
        command = [*self.enter, "mount", "-o", f"remount,bind,{mode}", self.sessions]
        wait_until(lambda: self.product.processes.spawn(command).wait() == 0, "no open file")


class TestDisk:
    @pytest.fixture
    def disk(self, product):
        require_root("mounting")
        disk = SmallDisk(product)
        disk.start_daemon()
        return disk

    @pytest.mark.parametrize("fault", ["No space left", "Read-only file system"])
    def test_a_failing_disk_stops_sessions_and_loses_nothing(self, product, disk, fault):
        is_full = fault.startswith("No space")
        program = start_program(product)
        session = product.start()
        program.tell("dispatch relu 5")
        product.ctl("session", "flush", session)
        program.tell("dispatch vector_add 7")
        disk.fill() if is_full else disk.remount("ro")
        if is_full:  # The daemon frees a page whenever it has replaced a file.
            wait_until(lambda: "stopped" in product.show(session) or disk.fill(), "the stop")
            disk.fill()

        ended = product.await_end(session)
        assert ended["stop_reason"] == "STOP_REASON_STORAGE_ERROR"
        assert fault in ended["stop_message"]
        assert_equals_log(product.fetch(session, status=3), product.node.dispatches())
        assert fault in product.error("session", "start")
        logged = product.node.dispatches()

        disk.empty() if is_full else disk.remount("rw")
        wait_until(lambda: f"stored the rest of session {session}" in product.daemon.stderr)
        assert_records_again(product, program)
        product.kill_daemon()
        disk.start_daemon()
        assert product.show(session)["state"] == "SESSION_STATE_FINISHED"
        assert_equals_log(product.fetch(session, status=3), logged)

    def test_a_deletion_that_would_not_last_is_refused(self, product, disk):
        session = product.start("--duration=1ms")
        product.ctl("session", "stop", session, status=3)
        disk.remount("ro")
        assert "Read-only file system" in product.error("session", "delete", session)
        disk.remount("rw")
        product.ctl("session", "delete", session)

    def test_a_daemon_does_not_start_on_a_read_only_disk(self, product, disk):
        product.kill_daemon()
        product.processes.run([*disk.enter, "mount", "-o", "remount,ro", disk.mount_point])
        command = [*disk.enter, DAEMON, "--state-dir", product.state_dir]
        daemon = product.processes.spawn(command, product.env)
        daemon.finish(1)
        assert re.search("Read-only file system.*--state-dir", daemon.stderr)

    def test_a_program_needs_no_writable_working_directory(self, product, runtime, disk, tmp_path):
        session = product.start()
        script = 'mount -t tmpfs -o ro none "$1" && cd "$1" && exec "$0"'
        (tmp_path / "cwd").mkdir()
        command = [runtime.program("hsa_interactive"), tmp_path / "cwd"]
        program = product.spawn("unshare", "-m", "sh", "-c", script, *command)
        program.expect("ready")
        program.tell("dispatch relu 3")
        assert Footprint.of(program.pid).mappings == 1, "a memfd, which takes no room in /dev/shm"
        program.finish()
        assert_equals_log(product.stop_and_fetch(session), product.node.dispatches())


class TestLimits:
    def test_a_daemon_out_of_memory_says_so_and_its_successor_carries_on(self, product):
        if is_sanitized():
            pytest.skip("a sanitizer's allocator ends the process itself")
        daemon = product.start_daemon()
        program = start_program(product)
        session = product.start("--pid", str(program.pid))
        program.tell("dispatch relu 9")
        product.ctl("session", "flush", session)
        wait_until(lambda: any(f.stat().st_size for f in product.state_dir.rglob("01-*.blocks")))
        product.start("--name", "bad_agent", "--kernel-include-regex=x")
        limit = (status_kb(daemon.pid, "VmData") + (16 << 10)) << 10
        resource.prlimit(daemon.pid, resource.RLIMIT_DATA, (limit, limit))
        product.processes.spawn([paths.TEST_PROGRAMS / "bad_agent", "names"], product.env)

        daemon.finish(1)
        assert re.search("out of memory.*--node-memory-limit", daemon.stderr)
        program.tell("dispatch relu 1000")
        product.start_daemon()
        assert product.show(session)["state"] == "SESSION_STATE_INTERRUPTED"
        assert product.fetch(session, status=3).kernel_calls() == {"relu": 9}
        assert_records_again(product, program)

    def test_a_program_short_of_address_space_keeps_most_of_it(self, product):
        product.start_daemon("--ring-size=256MB")
        program = start_program(product)
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        before_kb = status_kb(program.pid, "VmSize")

        def leave(megabytes):
            limit = (before_kb << 10) + (megabytes << 20)
            resource.prlimit(program.pid, resource.RLIMIT_AS, (limit, UNLIMITED))

        leave(8)
        session = product.start("--pid", str(program.pid))
        program.tell("dispatch relu 100")
        assert "raise its `ulimit -v`" in product.error("session", "stop", session, status=3)
        leave(400)
        assert_records_again(product, program)
        maps = Path(f"/proc/{program.pid}/maps").read_text()
        regions = re.findall(r"(\w+)-(\w+) .*rocprofd-rings", maps)
        assert 16 << 20 < sum(int(end, 16) - int(start, 16) for start, end in regions) < 50 << 20

    def test_a_daemon_out_of_descriptors_serves_those_who_waited(self, product):
        daemon = product.start_daemon()
        _, most = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, most))
        with socket.socket(socket.AF_UNIX) as waiting:
            waiting.connect(f"{product.runtime_dir}/client.sock")
            wait_until(lambda: "Too many open files" in daemon.stderr, "the warning")
            resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (most, most))
            waiting.settimeout(60)
            waiting.send(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            assert waiting.recv(1), "an HTTP/2 server speaks first, once it has accepted"
        assert_records_again(product, start_program(product))


class TestClock:
    @pytest.fixture
    def step(self, product, tmp_path):
        """Sets the daemon's wall clock, and nobody else's, so many seconds from the truth."""
        file = tmp_path / "step"

        def start_daemon():
            preload = paths.TEST_PROGRAMS / "libstepped_clock.so"
            variables = [f"LD_PRELOAD={preload}", f"STEPPED_CLOCK_FILE={file}"]
            product.start_daemon(under=["env", *variables])

        def step(seconds):
            (tmp_path / "next").write_text(str(seconds))
            (tmp_path / "next").replace(file)

        step.start_daemon = start_daemon
        start_daemon()
        return step

    @pytest.mark.parametrize("days", [30, -30])
    def test_a_step_moves_no_session_and_expires_none(self, product, step, days):
        program = start_program(product)
        stored = product.start()
        program.tell("dispatch relu 2")
        product.ctl("session", "stop", stored)
        running = product.start("--duration=1h")
        waiting = product.start("--delay=1h")
        program.tell("dispatch relu 3")

        step(days * DAY_SECONDS)
        program.tell("dispatch relu 4")
        # Long enough for the daemon to have looked for expired sessions.
        brief = product.await_end(product.start("--duration=1100ms"))
        before, after = (int(s["created"]["unix_ns"]) for s in (product.show(stored), brief))
        assert round((after - before) / 1e9 / DAY_SECONDS) == days
        assert product.show(waiting)["state"] == "SESSION_STATE_WAITING"
        assert product.show(running)["state"] == "SESSION_STATE_RUNNING"
        assert_equals_log(product.stop_and_fetch(running), product.node.dispatches()[2:])

        product.kill_daemon()
        step.start_daemon()
        listed = [session["id"] for session in product.json("session", "list")["sessions"]]
        assert listed == [stored, running, waiting, brief["id"]]
        assert product.fetch(stored).kernel_calls() == {"relu": 2}


@pytest.mark.parametrize("flags", ["--gpu=1", "--pc-sampling", "--gpu=1 --att-mode=device"])
def test_a_gpu_disappears_and_comes_back(product, tmp_path, flags):
    product.node.gpus = 2
    product.start_daemon("--att-packets=builtin")
    program = start_program(product)
    lost_gpu = product.json("gpus")["gpus"][1]
    needs_it, does_not = product.start(*flags.split()), product.start("--gpu=0")
    (entry,) = product.node.directory.glob(f"**/topology/nodes/{lost_gpu['node_id']}")

    entry.rename(tmp_path / "unplugged")
    ended = product.await_end(needs_it)
    assert ended["stop_reason"] == "STOP_REASON_GPU_GONE" and not ended["completeness"]["complete"]
    assert lost_gpu["pci_address"] in ended["stop_message"]
    assert len(product.json("gpus")["gpus"]) == 1
    assert "no GPU is named" in product.error("session", "start", "--gpu", lost_gpu["uuid"])
    program.tell("dispatch relu 5")
    assert_equals_log(product.stop_and_fetch(does_not), product.node.dispatches())

    (tmp_path / "unplugged").rename(entry)
    assert product.show(product.start(*flags.split()))["state"] == "SESSION_STATE_RUNNING"


def test_code_whose_bytes_never_arrive_makes_a_capture_incomplete(product, tmp_path):
    """The file is more than shared memory holds. Its deletion costs nothing, but a kill does."""
    kernels = [code_objects.Kernel(name) for name in ("relu", "x" * 800_000)]
    file = code_objects.assemble(kernels, tmp_path / "large.hsaco")
    product.start_daemon()
    program = start_program(product, env={"ROCPROFD_TEST_KERNELS": file})
    file.unlink()
    session = product.start("--pc-sampling", "--kernel-trace")
    program.tell("dispatch relu 1")
    product.ctl("session", "stop", session)

    session = product.start("--pc-sampling", "--kernel-trace")
    product.daemon.freeze()
    program.tell("dispatch relu 1")
    program.send_signal(signal.SIGKILL)
    program.wait()
    product.daemon.send_signal(signal.SIGCONT)
    (account,) = product.json("session", "stop", session, status=3)["completeness"]["processes"]
    assert account["gaps"] == ["GAP_CODE_MISSING"]
