"""What the flight recorder remembers across restarts, and `snapshot --at`."""

import signal
import time
from datetime import datetime

import pytest

from support.prometheus import scrape, values
from support.runtime import DEFAULT
from support.waiting import wait_until

ON = "--flight-recorder"
INTERACTIVE = DEFAULT.directory / "hsa_interactive"
HANGS = ["spin_wait=forever"]
either_end = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])


def gaps_of(capture):
    return [gap for process in capture.completeness()["processes"] for gap in process["gaps"]]


def moment():
    """A time that lies clearly between what came before and what comes next."""
    began = time.time()
    wait_until(lambda: time.time() > began + 0.2)
    return began + 0.1


class TestRestarts:
    @either_end
    def test_a_process_that_had_died_is_kept_whole(self, product, number):
        product.start_daemon(ON)
        crashed = product.interactive(INTERACTIVE, HANGS)
        crashed.tell("dispatch relu 3000", "submit spin_wait 1")
        product.snapshot()  # It has the agent report the ends that a kill would take with it.
        crashed.send_signal(signal.SIGKILL)
        crashed.wait()
        before = product.snapshot(f"--pid={crashed.pid}")
        if number == signal.SIGKILL:
            # A tenant's checkpoints are written in order, so the third has a whole round before it.
            other = product.interactive(INTERACTIVE)
            for kernel in ("vector_add", "matrix_multiply", "relu"):
                other.tell(f"dispatch {kernel} 1")
                product.await_stored(kernel.encode(), beside=b"vector_add")
        product.restart_daemon(number, ON)

        after = product.snapshot(f"--pid={crashed.pid}")
        assert after.kernel_calls() == {"relu": 3000}
        assert after.unfinished() == [("spin_wait", "completion_not_seen")]
        assert after.rows("kernel_trace") == before.rows("kernel_trace")
        death = f"Process {crashed.pid} (hsa_interactive) was killed by SIGKILL."
        assert after.completeness()["deaths"] == [death]

    @either_end
    def test_a_running_process_keeps_its_ring_and_its_work_in_flight(self, product, number):
        product.start_daemon(ON)
        program = product.interactive(INTERACTIVE, HANGS)
        program.tell("dispatch relu 3000")
        product.snapshot()  # So that any checkpoint with the next kernel has these ends.
        program.tell("submit spin_wait 1")
        product.restart_daemon(number, ON, once_stored=b"spin_wait")
        pid = f"--pid={program.pid}"
        product.snapshot(pid, status=3)  # The agent is back by its end.
        program.tell("queue", "dispatch vector_add 2")

        capture = product.snapshot(pid, status=3)
        assert capture.kernel_calls() == {"relu": 3000, "vector_add": 2}
        assert capture.unfinished() == [("spin_wait", "in_flight")]
        assert gaps_of(capture) == ["GAP_LOST_IN_RESTART"]
        assert product.snapshot(pid, "--last=1ms").unfinished() == [("spin_wait", "in_flight")]

    def test_work_that_ended_while_no_daemon_ran_is_not_in_flight(self, product):
        product.start_daemon(ON)
        program = product.interactive(INTERACTIVE, ["spin_wait=1s"])
        program.tell("submit spin_wait 1")
        product.stop_daemon()
        program.tell("dispatch relu 1")
        product.start_daemon(ON)
        capture = product.snapshot(f"--pid={program.pid}", status=3)
        assert ("spin_wait", "in_flight") not in capture.unfinished()
        assert len(capture.unfinished()) + capture.kernel_calls().get("spin_wait", 0) == 1

    def test_a_process_that_ended_while_no_daemon_ran_keeps_its_records(self, product):
        product.start_daemon(ON)
        program = product.interactive(INTERACTIVE)
        program.tell("dispatch relu 5")
        product.stop_daemon()
        program.finish()
        product.start_daemon(ON)
        capture = product.snapshot(f"--pid={program.pid}", status=3)
        assert (capture.kernel_calls(), gaps_of(capture)) == ({"relu": 5}, ["GAP_LOST_IN_RESTART"])

    @either_end
    def test_the_time_without_a_daemon_is_a_gap_unless_processes_are_named(self, product, number):
        product.start_daemon(ON)
        product.daemon.send_signal(number)
        product.daemon.wait()
        product.start_daemon(ON)
        later = product.interactive(INTERACTIVE, HANGS)
        later.tell("submit spin_wait 1")
        (problem,) = product.snapshot(status=3).completeness()["problems"]
        assert "The daemon was restarted" in problem
        product.snapshot("--last=1ms")
        product.snapshot(f"--pid={later.pid}")

    def test_a_stuck_job_keeps_its_age_in_the_metrics(self, product):
        flags = (ON, "--metrics-listen=127.0.0.1:0", "--metrics-dispatches")

        def age():
            page = scrape(product.metrics_address)
            return max(values(page, "rocprofd_oldest_dispatch_age_seconds"), default=0)

        product.start_daemon(*flags)
        product.interactive(INTERACTIVE, HANGS).tell("submit spin_wait 1")
        submitted = time.monotonic()
        wait_until(lambda: age() > 1)
        product.restart_daemon(signal.SIGTERM, *flags)
        stuck_for = time.monotonic() - submitted
        assert wait_until(age) >= stuck_for

    def test_the_history_goes_when_its_process_has_been_kept_for_long_enough(self, product):
        product.start_daemon(ON, "--flight-recorder-keep=1s")
        program = product.interactive(INTERACTIVE)
        program.tell("dispatch relu 1")
        product.await_stored(b"relu")
        program.finish()
        wait_until(lambda: not list(product.state_dir.glob("history/*/")))


class TestAt:
    def test_reaches_back_by_the_wall_clock_even_across_a_restart(self, product):
        product.start_daemon(ON)
        program = product.interactive(INTERACTIVE, HANGS)
        program.tell("dispatch relu 3")
        begin = moment()
        program.tell("dispatch vector_add 2", "submit spin_wait 1")
        end = moment()
        program.tell("queue", "dispatch matrix_multiply 1")
        product.interactive(INTERACTIVE).tell("dispatch matrix_multiply 1")
        product.restart_daemon(signal.SIGTERM, ON)

        between = product.snapshot(f"--at=@{end}", f"--last={end - begin}s")
        assert between.kernel_calls() == {"vector_add": 2}
        assert between.unfinished() == [("spin_wait", "in_flight")]
        assert [p["process"]["pid"] for p in between.completeness()["processes"]] == [program.pid]
        time_of_day = datetime.fromtimestamp(begin).time().isoformat()
        assert product.snapshot("--at", time_of_day, "--last=all").kernel_calls() == {"relu": 3}

    def test_owns_up_to_a_time_before_the_first_daemon(self, product):
        before = moment()
        product.start_daemon(ON)
        (problem,) = product.snapshot(f"--at=@{before}", status=3).completeness()["problems"]
        assert "knows of none that ended over" in problem

    def test_owns_up_to_a_time_that_the_ring_has_lost(self, product):
        product.start_daemon(ON, "--flight-recorder-size=64KB")
        program = product.interactive(INTERACTIVE)
        program.tell("dispatch relu 1")
        early = moment()
        program.tell("dispatch vector_add 30000")
        capture = product.snapshot(f"--pid={program.pid}", f"--at=@{early}", status=3)
        assert "nothing left of the time asked for" in capture.completeness()["problems"][0]

    @pytest.mark.parametrize(
        "at, says",
        [
            ("yesterday", "--at: 'yesterday' is not a time; give one like 14:32"),
            ("2200-01-01 00:00", "has yet to come"),
            ("@0", "the node was booted at"),
        ],
    )
    def test_refuses_a_time_that_it_cannot_have(self, product, at, says):
        product.start_daemon(ON)
        client = product.client("snapshot", "--at", at, "-o", product.new_capture().path)
        assert client.wait() in (1, 2) and says in client.stderr
