"""Each way in which a session or a process can end, and what the capture then says."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest

from support.product import CLIENT
from support.remedies import advised_fetch
from support.runtime import DEFAULT, require_root
from support.virtual_node import PRELOAD
from support.waiting import wait_until

INTERACTIVE = DEFAULT.directory / "hsa_interactive"
WITHOUT_AGENT = ("env", "-u", "HSA_TOOLS_LIB", f"LD_PRELOAD={PRELOAD}")
# Starts the runtime, and then becomes its arguments.
LAUNCHER = (
    sys.executable,
    "-Sc",
    "import ctypes, os, sys; ctypes.CDLL('libhsa-runtime64.so.1').hsa_init();"
    "os.execvp(sys.argv[1], sys.argv[1:])",
)
# Leaves its arguments to init, and lasts as long as they do.
ORPHANING = ("sh", "-c", 'setsid --fork "$@" | cat', "sh")


def gaps_of(completeness):
    return sorted(gap for account in completeness["processes"] for gap in account["gaps"])


def children_of(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for file in files for child in file.read_text().split()]


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


class Run:
    """`rocprofctl run`, whose command has run two kernels and waits for more input."""

    def __init__(self, product, *before):
        self.capture = product.new_capture()
        self.scratch = product.runtime_dir / "tmp"
        self.scratch.mkdir()
        run = [CLIENT, "run", "-o", self.capture.path, "--", *before, INTERACTIVE]
        env = product.env | {"TMPDIR": self.scratch}
        self.client = product.processes.spawn(product.node.command(*run), env)
        self.client.expect("ready")
        self.client.tell("dispatch relu 2")

    def signal_all(self, number):
        wait_until(lambda: "signal-witness" in map(name_of, children_of(self.client.pid)))
        for pid in [self.client.pid, *children_of(self.client.pid)]:
            with contextlib.suppress(ProcessLookupError):  # It may have ended with the command.
                os.kill(pid, number)

    def dispatches(self):
        report = self.capture.report()
        return sum(kernel["calls"] for kernel in report["kernels"]) + len(report["unfinished"])


class TestSignalsToTheJob:
    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
    def test_a_signal_to_every_process_leaves_the_whole_capture(self, product, number):
        run = Run(product)
        run.signal_all(number)
        wait_until(lambda: run.client.status is not None)
        run.client.finish(128 + number)
        assert f"(hsa_interactive) was killed by {number.name}" in run.client.stderr
        assert run.capture.completeness()["complete"] and run.dispatches() == 2
        assert list(run.scratch.iterdir()) == []

    @pytest.mark.parametrize("is_killed", [True, False])
    def test_a_command_that_is_slow_to_end_has_its_capture_before_sigkill(self, product, is_killed):
        run = Run(product, "env", "--ignore-signal=TERM")
        run.signal_all(signal.SIGTERM)
        wait_until(lambda: "saved 2 records so far" in run.client.stderr)
        run.client.tell("dispatch relu 3")
        if is_killed:
            run.signal_all(signal.SIGKILL)
        run.client.finish(-signal.SIGKILL if is_killed else 0)
        assert run.dispatches() == (2 if is_killed else 5)
        assert ("told to end" in str(run.capture.completeness()["problems"])) == is_killed
        assert list(product.directory.glob("*.rocap")) == [run.capture.path]

    def test_a_private_daemon_that_was_killed_leaves_what_it_had(self, product):
        run = Run(product)
        wait_until(lambda: any(f.stat().st_size for f in run.scratch.rglob("01-*.blocks")))
        (daemon,) = (pid for pid in children_of(run.client.pid) if name_of(pid) == "rocprofd")
        os.kill(daemon, signal.SIGKILL)
        run.client.finish(3)
        assert "the daemon died" in run.client.stderr and run.dispatches() == 2


class TestRestarts:
    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
    def test_a_wait_outlasts_an_upgrade(self, product, number):
        product.start_daemon()
        program = product.interactive(INTERACTIVE)
        capture = product.new_capture()
        client = product.client("session", "start", "--duration=1h", "--wait", "-o", capture.path)
        client.read_line()
        program.tell("dispatch relu 2")
        if number == signal.SIGKILL:
            files = product.state_dir.rglob
            wait_until(lambda: any(f.stat().st_size for f in files("01-*.blocks")))
        client.freeze()  # So that it cannot fetch from the daemon that is stopping.
        product.daemon.send_signal(number)
        product.daemon.wait()
        client.send_signal(signal.SIGCONT)
        wait_until(lambda: "reconnecting" in client.stderr)
        product.start_daemon()
        client.finish(3)
        assert capture.kernel_calls() == {"relu": 2}
        assert "cut short" in capture.completeness()["problems"][0]

    def test_run_waits_for_the_daemons_return(self, product):
        product.start_daemon()
        run = Run(product)
        product.stop_daemon()
        run.client.send("exit 0")
        wait_until(lambda: "reconnecting" in run.client.stderr)
        product.start_daemon()
        run.client.finish(3)
        assert run.dispatches() == 2 and product.json("session", "list")["sessions"] == []

    def test_a_wait_that_gives_up_says_how_to_fetch(self, product):
        product.start_daemon()
        program = product.interactive(INTERACTIVE)
        capture = product.new_capture()
        client = product.client("session", "start", "--wait", "-o", capture.path)
        session = client.read_line()
        program.tell("dispatch relu 2")
        product.ctl("session", "flush", session)
        wait_until(lambda: any(f.stat().st_size for f in product.state_dir.rglob("01-*.blocks")))
        product.kill_daemon()
        client.send_signal(signal.SIGINT)
        client.finish(1)
        product.start_daemon()
        product.ctl(*advised_fetch(client.stderr), status=3)
        assert capture.kernel_calls() == {"relu": 2}

    def test_a_process_can_be_named_as_soon_as_the_daemon_is_back(self, product):
        program = product.interactive(INTERACTIVE)
        product.start_daemon()
        session = product.start("--pid", str(program.pid))
        program.tell("dispatch relu 2")
        assert product.stop_and_fetch(session).kernel_calls() == {"relu": 2}


class TestClients:
    @pytest.mark.parametrize("flags, is_complete", [([], True), (["--duration=1h"], False)])
    def test_a_dead_client_cuts_short_only_a_session_with_another_end(
        self, product, flags, is_complete
    ):
        product.start_daemon()
        client = product.client("session", "start", "--wait", *flags)
        session = client.read_line()
        client.send_signal(signal.SIGKILL)
        assert product.await_end(session)["completeness"]["complete"] == is_complete

    def test_a_killed_run_leaves_a_session_that_was_cut_short(self, product):
        product.start_daemon()
        run = Run(product)
        (session,) = product.json("session", "list")["sessions"]
        run.client.send_signal(signal.SIGKILL)
        assert "cut short" in product.await_end(session["id"])["completeness"]["problems"][0]
        assert product.fetch(session["id"], status=3).kernel_calls() == {"relu": 2}

    def test_a_session_that_never_began_is_not_complete(self, product):
        product.start_daemon()
        stopped = product.json("session", "stop", product.start("--delay=1h"), status=3)
        assert "before it began" in stopped["completeness"]["problems"][0]


class TestExec:
    def test_a_program_that_keeps_the_agent_is_recorded(self, product):
        run = Run(product, *LAUNCHER)
        run.client.finish()
        assert run.dispatches() == 2 and len(run.capture.completeness()["processes"]) == 2

    def test_a_program_that_uses_no_gpu_is_not_missed(self, product):
        capture, _ = product.run(*LAUNCHER, *WITHOUT_AGENT, "sleep", "0.3", status=3)
        assert capture.completeness()["complete"]

    @pytest.mark.parametrize("before", [LAUNCHER, ORPHANING], ids=["exec", "orphan"])
    def test_a_program_without_the_agent_is_missed(self, product, before):
        product.start_daemon()
        run = Run(product, *before, *WITHOUT_AGENT)
        (session,) = product.json("session", "list")["sessions"]
        wait_until(lambda: gaps_of(product.show(session["id"])["completeness"]))
        run.client.finish(3)
        assert gaps_of(run.capture.completeness()) == ["GAP_NO_AGENT"]
        assert "pass on LD_PRELOAD" in run.client.stderr

    def test_a_snapshot_misses_it_too_even_after_its_end(self, product):
        product.start_daemon("--flight-recorder")
        program = product.spawn(*LAUNCHER, *WITHOUT_AGENT, INTERACTIVE)
        program.expect("ready")
        wait_until(lambda: product.agent_state(program.pid) == "ABSENT")
        said = product.error("snapshot", "-o", product.new_capture().path, status=3)
        assert f"Process {program.pid} (hsa_interactive) used a GPU but was not recorded" in said

        program.send_signal(signal.SIGKILL)
        program.wait()
        said = product.error("snapshot", "-o", product.new_capture().path, status=3)
        assert f"Process {program.pid} (hsa_interactive) used a GPU but was not recorded" in said
        assert said.count("was killed by SIGKILL") == 1


class TestShortLives:
    def test_a_process_that_ends_as_soon_as_it_may_is_not_late(self, product):
        product.start_daemon()
        session = product.start()
        script = "import ctypes, os; ctypes.CDLL('libhsa-runtime64.so.1').hsa_init(); os._exit(0)"
        # On one processor, the thread that is woken tends to run before the one that woke it.
        processor = str(min(os.sched_getaffinity(0)))
        for _ in range(8):
            product.spawn("taskset", "-c", processor, sys.executable, "-Sc", script).finish()
        completeness = product.json("session", "stop", session, status=3)["completeness"]
        assert (len(completeness["processes"]), completeness["problems"]) == (8, [])

    def test_a_snapshot_owns_up_to_one_that_the_daemon_never_met(self, product):
        product.start_daemon("--flight-recorder")
        met = product.interactive(INTERACTIVE)
        met.tell("dispatch relu 1")
        product.daemon.freeze()
        product.spawn(INTERACTIVE).finish()
        product.daemon.send_signal(signal.SIGCONT)
        snapshot = ("snapshot", "-o", product.new_capture().path)
        assert "came and went" in product.error(*snapshot, status=3)
        product.ctl(*snapshot, "--pid", str(met.pid))


class TestDeaths:
    def test_the_summary_and_the_capture_say_who_died_first(self, product, tmp_path):
        product.start_daemon()
        failed, crashed, finished, living = (product.interactive(INTERACTIVE) for _ in range(4))
        session = product.start()
        living.tell("dispatch relu 1")
        crashed.send_signal(signal.SIGABRT)
        wait_until(lambda: product.show(session)["completeness"]["deaths"])
        failed.tell("exit 7")
        failed.finish(7)
        finished.finish()

        deaths = [
            f"Process {crashed.pid} (hsa_interactive) was killed by SIGABRT.",
            f"Process {failed.pid} (hsa_interactive) exited with status 7.",
        ]
        stop = product.error("session", "stop", session, status=0)
        capture = product.fetch(session)
        completeness = capture.completeness()
        assert completeness["complete"] and completeness["deaths"] == deaths
        died = {a["process"]["pid"]: a["death"] for a in completeness["processes"] if "death" in a}
        assert (died.pop(crashed.pid)["signal"], died.pop(failed.pid)["exit_status"]) == (6, 7)
        assert died == {}
        product.ctl("export", capture.path, "-f", "html", "-o", tmp_path / "page")
        page, report = (tmp_path / "page").read_text(), product.ctl("report", capture.path)
        for text in (stop, product.ctl("session", "show", session), report, page):
            assert deaths[0] in text

    def test_a_process_without_an_agent_dies_once(self, product):
        product.start_daemon()
        session = product.start()
        program = product.spawn(*LAUNCHER, *WITHOUT_AGENT, INTERACTIVE)
        wait_until(lambda: gaps_of(product.show(session)["completeness"]))
        program.send_signal(signal.SIGKILL)
        program.wait()
        completeness = product.json("session", "stop", session, status=3)["completeness"]
        death = f"Process {program.pid} (hsa_interactive) was killed by SIGKILL."
        assert completeness["deaths"] == [death]

    def test_the_oom_killer_is_named_if_it_has_struck(self, product, tmp_path):
        """The daemon sees a count of our own, since a real one would need a real shortage."""
        require_root("mounting")
        count = tmp_path / "vmstat"
        count.write_text("oom_kill 4\n")
        script = 'mount -t tmpfs none /sys/fs/cgroup && mount --bind "$0" /proc/vmstat && exec "$@"'
        product.start_daemon(under=["unshare", "--mount", "sh", "-c", script, count])
        for kills, is_named in [(4, False), (5, True)]:
            program = product.interactive(INTERACTIVE)
            session = product.start("--pid", str(program.pid))
            count.write_text(f"oom_kill {kills}\n")
            program.send_signal(signal.SIGKILL)
            (death,) = product.await_end(session)["completeness"]["deaths"]
            assert ("OOM killer" in death) == is_named
