"""roctxProfilerPause and roctxProfilerResume."""

import signal
from collections import Counter

import pytest

from support import paths
from support.marking import marking
from support.runtime import DEFAULT
from support.waiting import wait_until

INTERACTIVE = DEFAULT.directory / "hsa_interactive"
PAUSE = f"roctx {paths.QUIET_ROCTX} roctxProfilerPause"
RESUME = f"roctx {paths.QUIET_ROCTX} roctxProfilerResume"
CALLS = ("--hsa-trace", "--operations=hsa_queue_load_read_index_relaxed")


def marks(capture):
    return Counter(row["Function"] for row in capture.rows("marker_api_trace"))


def test_sessions_leave_a_pause_out_and_the_flight_recorder_does_not(product):
    product.start_daemon("--flight-recorder")
    program = product.interactive(INTERACTIVE)
    kernels, calls = product.start("--kernel-trace"), product.start(*CALLS)
    program.tell("dispatch relu 1", "calls 10", PAUSE, PAUSE, "dispatch vector_add 20", "calls 200")
    program.tell(RESUME, "calls 3", "dispatch relu 2")
    assert product.stop_and_fetch(kernels).kernel_calls() == {"relu": 3}
    assert len(product.stop_and_fetch(calls).rows("hsa_api_trace")) == 13

    snapshot = product.snapshot()
    assert snapshot.kernel_calls() == {"relu": 3, "vector_add": 20}
    assert snapshot.report()["gpus"][0]["unknown_ns"] == 0


def test_the_time_of_a_pause_is_not_idle(product):
    product.start_daemon()
    program = product.interactive(INTERACTIVE, ["vector_add=50ms"])
    session = product.start()
    program.tell("dispatch relu 1", PAUSE, "dispatch vector_add 1", RESUME, "dispatch relu 1")
    assert product.stop_and_fetch(session).report()["gpus"][0]["unknown_ns"] >= 50_000_000


@pytest.mark.parametrize("flags", [[], ["--flight-recorder"]])
def test_a_session_that_starts_during_a_pause(product, flags):
    product.start_daemon(*flags)
    program = product.interactive(INTERACTIVE)
    program.tell(PAUSE, RESUME, PAUSE)
    empty = product.start()
    program.tell("dispatch vector_add 1")
    assert "roctxProfilerPause" in product.error("session", "stop", empty, status=3)
    session = product.start("--kernel-iteration-range=1-2")
    program.tell("dispatch relu 5", RESUME, "dispatch relu 3")
    assert product.stop_and_fetch(session).kernel_calls() == {"relu": 2}


def test_a_pause_outlasts_the_daemon_and_the_runtime(product):
    product.start_daemon()
    program = product.interactive(INTERACTIVE)
    program.tell(PAUSE, "restart")
    product.kill_daemon()
    product.start_daemon()
    wait_until(lambda: product.agent_state(program.pid) == "IDLE")
    session = product.start()
    program.tell("dispatch vector_add 1", RESUME, "dispatch relu 1")
    assert product.stop_and_fetch(session).kernel_calls() == {"relu": 1}


def test_each_record_falls_on_its_own_side_also_before_hsa_init(product):
    capture, _ = product.run(
        *marking(
            "def alternate():",
            "    for _ in range(100):",
            "        c.roctxProfilerPause(0); c.roctxMarkA(b'paused')",
            "        c.roctxProfilerResume(0); c.roctxMarkA(b'resumed')",
            "alternate(); hsa.hsa_init(); alternate()",
        )
    )
    assert marks(capture) == {"resumed": 200}


def test_pauses_that_outrun_the_daemon_lose_nothing_and_are_reported(product):
    product.start_daemon()
    program = product.spawn(
        *marking(
            "hsa.hsa_init(); c.roctxProfilerPause(0); print('ready'); input()",
            "for _ in range(2000):",
            "    c.roctxProfilerResume(0); c.roctxMarkA(b'resumed')",
            "    c.roctxProfilerPause(0); c.roctxMarkA(b'paused')",
            "print('ok'); input()",
        )
    )
    program.expect("ready")
    session = product.start()
    product.daemon.freeze()
    program.tell("")
    product.daemon.send_signal(signal.SIGCONT)
    assert "faster than the daemon" in product.error("session", "stop", session, status=3)
    assert marks(product.fetch(session, status=3)) == {"resumed": 2000, "paused": 2000 - 256}


def test_a_thread_trace_waits_for_the_resume(product):
    product.start_daemon()
    program = product.interactive(INTERACTIVE)
    session = product.start("--att", "--duration=5m")
    program.tell(PAUSE, "dispatch vector_add 1", "dispatch relu 1", RESUME, "dispatch relu 1")
    capture = product.stop_and_fetch(session)
    assert [stream["kernel"] for stream in capture.report()["thread_trace"]["streams"]] == ["relu"]
