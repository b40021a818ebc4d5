"""Sessions and their buffers."""

import re
import shutil
import signal
import time

import pytest

from support.ground_truth import assert_equals_log
from support.perfetto_trace import PerfettoTrace
from support.product import WAIT_FOR_ROOM
from support.record_kinds import Kind
from support.runtime import DEFAULT
from support.waiting import wait_until

# hsa_interactive's `calls` makes these, and nothing else does.
CALLS = ("--hsa-trace", "--operations", "hsa_queue_load_read_index_relaxed")


@pytest.fixture
def interactive():
    """Sessions do not depend on the runtime, so one is enough."""
    return DEFAULT.directory / "hsa_interactive"


def totals(session):
    return tuple(int(session["completeness"][n]) for n in ("produced", "delivered", "dropped"))


def call_ids(capture):
    return [int(row["Correlation_Id"]) for row in capture.rows("hsa_api_trace")]


def disk_use(product):
    return sum(file.stat().st_size for file in product.state_dir.rglob("*.blocks"))


class TestPolicies:
    @pytest.mark.parametrize("policy", ["discard", "RING", "lossless"])
    def test_a_small_buffer(self, product, interactive, policy):
        product.start_daemon()
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        whole = product.start(*CALLS)
        small = product.start(*CALLS, "--policy", policy, "--buffer-size", "16kb")
        program.tell("calls 100000")
        everything = call_ids(product.stop_and_fetch(whole))
        kept = call_ids(product.stop_and_fetch(small, status=3 if policy == "discard" else 0))
        shown = product.show(small)
        (buffer,) = shown["buffers"]

        assert len(everything) == totals(shown)[0] == 100_000
        assert int(buffer["held"]) == len(kept)
        if policy == "lossless":
            assert kept == everything and int(buffer["stored_bytes"]) > 16 << 10
            return
        assert 8 << 10 < int(buffer["stored_bytes"]) <= 16 << 10
        if policy == "discard":
            assert kept == everything[: len(kept)]
            assert totals(shown) == (100_000, len(kept), 100_000 - len(kept))
        else:
            assert kept == everything[-len(kept):]
            assert int(buffer["evicted"]) == 100_000 - len(kept)

    def test_a_ring_keeps_its_names_and_stays_small_on_disk(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive, ["0"], WAIT_FOR_ROOM)
        session = product.start("--policy=ring", "--buffer-size=8KB")
        program.tell("dispatch relu 40000", "dispatch vector_add 3")
        capture = product.stop_and_fetch(session)
        calls = capture.kernel_calls()
        assert set(calls) == {"relu", "vector_add"} and calls["relu"] < 10_000
        assert disk_use(product) < 64 << 10

        timeline = product.directory / "ring.pftrace"
        product.ctl("export", capture.path, "-f", "pftrace", "-o", timeline)
        drawn = [each.name for each in PerfettoTrace(timeline).slices]
        assert {name: drawn.count(name) for name in calls} == calls

    def test_lossless_stops_at_the_quota_and_says_why(self, product, interactive):
        product.start_daemon("--disk-quota", "256KB")
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        session = product.start(*CALLS, "--buffer-size", "16KB")
        wait_until(lambda: program.tell("calls 200000") or "stopped" in product.show(session))
        ended = product.await_end(session)
        assert ended["stop_reason"] == "STOP_REASON_QUOTA"
        assert "disk quota of 256 KB" in product.error("session", "stop", session, status=3)
        assert len(call_ids(product.fetch(session, status=3))) == totals(ended)[0]

        assert "of your disk quota" in product.error("session", "start")
        product.ctl("session", "delete", session)
        assert "these buffers need 256 MB" in product.error("session", "start", "--policy=ring")
        product.start()

    def test_a_state_directory_that_fails_stops_the_session(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start(*CALLS)
        directory = product.state_dir / "sessions" / session
        wait_until((directory / "session").exists)
        (directory / "session.new").symlink_to("/dev/full")
        program.tell("calls 100")
        ended = product.await_end(session)
        assert ended["stop_reason"] == "STOP_REASON_STORAGE_ERROR"
        assert "No space left" in ended["stop_message"]
        assert len(call_ids(product.fetch(session, status=3))) == totals(ended)[0]


class TestFullRings:
    def test_drops_are_counted_exactly(self, product, runtime):
        product.start_daemon("--ring-size", "512KB")
        program = product.interactive(runtime.program("hsa_interactive"), ["0"])
        session = product.start(*CALLS, "--kernel-trace")
        product.daemon.freeze()
        program.tell("calls 50000", "dispatch relu 300")
        product.daemon.send_signal(signal.SIGCONT)
        assert "dropped" in product.error("session", "stop", session, status=3)

        (account,) = product.show(session)["completeness"]["processes"]
        dispatches, calls = account["counts"]
        assert (int(dispatches["produced"]), int(dispatches["dropped"])) == (300, 300)
        assert int(calls["produced"]) == 50_000 and int(calls["dropped"]) > 30_000
        assert len(call_ids(product.fetch(session, status=3))) == int(calls["delivered"])

    def test_the_owner_may_choose_to_wait(self, product, interactive):
        product.start_daemon("--ring-size", "512KB")
        session = product.start(*CALLS)
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        program.tell("calls 2000000")
        assert totals(product.json("session", "stop", session)) == (2_000_000, 2_000_000, 0)

    def test_the_wait_is_bounded(self, product, interactive):
        product.start_daemon("--ring-size", "512KB")
        session = product.start(*CALLS)
        program = product.interactive(interactive, env={"ROCPROFD_RING_WAIT_US": "200000"})
        product.daemon.freeze()
        program.tell("calls 100000")  # Hours, if each record waited.
        product.daemon.send_signal(signal.SIGCONT)
        produced, _, dropped = totals(product.json("session", "stop", session, status=3))
        assert produced == 100_000 and dropped > 0


class TestSeveral:
    def test_overlapping_sessions_each_get_exactly_their_records(self, product, runtime):
        product.start_daemon()
        one = product.interactive(runtime.program("hsa_interactive"))
        other = product.interactive(runtime.program("hsa_interactive"))
        kernels_of_one = product.start("--pid", str(one.pid))
        one.tell("dispatch relu 3", "calls 11")
        calls_of_all = product.start(*CALLS)
        relus_of_all = product.start("--kernel-include-regex", "relu", "--name", "interactive$")
        one.tell("dispatch vector_add 4", "calls 20")
        other.tell("dispatch relu 5", "calls 300")
        first = product.stop_and_fetch(kernels_of_one)
        one.tell("dispatch relu 6", "calls 4000")

        logged = product.node.dispatches()
        assert_equals_log(first, logged[:7])
        assert_equals_log(product.stop_and_fetch(relus_of_all), logged[7:])
        calls = product.stop_and_fetch(calls_of_all)
        assert (len(call_ids(calls)), calls.kernel_calls(), call_ids(first)) == (4320, {}, [])
        wait_until(lambda: product.agent_state(one.pid) == "IDLE")

    def test_buffers_take_their_own_kinds(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        session = product.start(*CALLS, "--kernel-trace", "--buffer", "HSA, size=8KB, policy=ring")
        program.tell("dispatch relu 5", "calls 100000")
        capture = product.stop_and_fetch(session)
        assert capture.kernel_calls() == {"relu": 5} and 0 < len(call_ids(capture)) < 100_000
        kernels_only = product.fetch(session, "--buffer", "1")
        assert (kernels_only.kernel_calls(), call_ids(kernels_only)) == ({"relu": 5}, [])
        assert kernels_only.completeness()["complete"]

    def test_destroy_discards_what_was_not_flushed(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start(*CALLS, "--kernel-trace", "--buffer", "hsa")
        program.tell("calls 10")
        product.ctl("session", "flush", session)
        program.tell("calls 200", "dispatch relu 1")
        wait_until(lambda: totals(product.show(session))[0] == 211)
        product.ctl("session", "destroy-buffer", session, "--buffer", "0")
        program.tell("calls 3000", "dispatch relu 1")
        product.ctl("session", "stop", session, status=3)
        for _ in range(2):
            capture = product.fetch(session, status=3)
            assert (len(call_ids(capture)), capture.kernel_calls()) == (10, {"relu": 2})
            assert totals(product.show(session)) == (212, 12, 200)
            product.kill_daemon()
            product.start_daemon()


class TestStarting:
    def test_a_request_id_makes_it_idempotent(self, product):
        product.start_daemon()
        session = product.start("--request-id", "job 7")
        assert product.start("--request-id", "job 7") == session
        assert product.start("--request-id", "job 8") != session
        assert session in product.error("session", "start", "--request-id=job 7", "--hsa-trace")
        product.kill_daemon()
        product.start_daemon()
        assert product.start("--request-id", "job 7") == session

    def test_nothing_is_recorded_before_the_delay_has_passed(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start("--delay", "1h")
        program.tell("dispatch relu 1")
        assert product.show(session)["state"] == "SESSION_STATE_WAITING"
        assert "start time" in product.error("session", "stop", session, status=3)

    @pytest.mark.parametrize("flag", ["--delay", "--start-at"])
    def test_a_later_start_and_a_duration(self, product, interactive, flag):
        product.start_daemon()
        program = product.interactive(interactive, ["1ms"])
        program.send("dispatch relu 1000000")
        earliest = time.time_ns() + 500_000_000
        when = "500MS" if flag == "--delay" else f"@{earliest // 10**9}.{earliest % 10**9:09}"
        capture = product.new_capture()
        ended = product.json(
            "session",
            "start",
            flag,
            when,
            "--duration",
            "0.7s",
            "--wait",
            "-o",
            capture.path,
            "--hsa-trace",
        )
        assert ended["stop_reason"] == "STOP_REASON_DURATION"
        assert int(ended["started"]["unix_ns"]) >= earliest - 1_000_000
        began = int(ended["started"]["boottime_ns"])
        starts = [int(row["Start_Timestamp"]) for row in capture.rows("hsa_api_trace")]
        assert began <= min(starts) and max(starts) < began + 700_000_000

    def test_a_duration_holds_although_the_daemon_oversleeps(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        started = product.json("session", "start", *CALLS, "--duration", "300ms")
        product.daemon.freeze()
        end_ns = int(started["started"]["boottime_ns"]) + 301_000_000
        wait_until(lambda: time.clock_gettime_ns(time.CLOCK_BOOTTIME) > end_ns)
        program.tell("calls 50")
        product.daemon.send_signal(signal.SIGCONT)
        assert totals(product.await_end(started["id"])) == (0, 0, 0)

    def test_ctrl_c_stops_a_waiting_start_and_keeps_the_records(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        capture = product.new_capture()
        client = product.client("session", "start", "--wait", "-o", capture.path)
        session = client.read_line()
        program.tell("dispatch relu 2")
        client.send_signal(signal.SIGINT)
        assert client.finish() == f"{session}\n"
        assert capture.kernel_calls() == {"relu": 2}

    def test_a_waiting_client_that_dies_takes_its_session_along(self, product):
        product.start_daemon()
        client = product.client("session", "start", "--wait")
        session = client.read_line()
        client.send_signal(signal.SIGKILL)
        assert product.await_end(session)["stop_reason"] == "STOP_REASON_CLIENT_GONE"


class TestFetching:
    def test_a_client_that_dies_before_its_first_byte_leaves_no_file(self, product):
        product.start_daemon()
        path = product.new_capture().path
        client = product.client("session", "start", "--wait", "-o", path)
        client.read_line()
        client.send_signal(signal.SIGKILL)
        client.wait()
        assert not path.exists()

    def test_a_file_that_appears_during_the_recording_is_left_alone(self, product):
        product.start_daemon()
        path = product.new_capture().path
        client = product.client("session", "start", "--wait", "-o", path)
        session = client.read_line()
        path.write_text("another's")
        client.send_signal(signal.SIGINT)
        client.finish(3)
        assert f"so the output is {path.with_suffix('.1.rocap')} instead" in client.stderr
        assert path.read_text() == "another's"
        assert product.show(session)["state"] == "SESSION_STATE_FINISHED"

    def test_follow_writes_as_records_arrive(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start("--watermark", "0")
        capture = product.new_capture()
        follower = product.client("session", "fetch", session, "--follow", "-o", capture.path)
        wait_until(lambda: capture.path.exists() and capture.path.stat().st_size)
        for calls in (1, 2):
            program.tell("dispatch relu 1")
            wait_until(lambda: capture.kernel_calls() == {"relu": calls}, "the dispatch")
        product.ctl("session", "stop", session)
        follower.finish()
        assert_equals_log(capture, product.node.dispatches())

    def test_what_a_follower_has_had_is_not_destroyed(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start(*CALLS, "--kernel-trace", "--buffer", "hsa", "--watermark", "0")
        program.tell("calls 1000")
        wait_until(lambda: totals(product.show(session))[0] == 1000)
        capture = product.new_capture()
        product.client("session", "fetch", session, "--follow", "-o", capture.path)
        wait_until(lambda: capture.path.exists() and capture.path.stat().st_size)
        program.tell("dispatch relu 1")
        wait_until(capture.kernel_calls)
        product.ctl("session", "destroy-buffer", session, "--buffer", "0")
        assert totals(product.json("session", "stop", session)) == (1001, 1001, 0)
        assert "has ended" in product.error("session", "destroy-buffer", session, "--buffer", "1")

    def test_a_cut_file_is_readable_and_resumes(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        session = product.start(*CALLS)
        program.tell("calls 100000")
        whole = product.stop_and_fetch(session).path.read_bytes()
        cut = product.new_capture()
        cut.path.write_bytes(whole[: len(whole) // 2])
        assert "cut off" in product.error("report", cut.path, status=3)
        assert 20_000 < len(call_ids(cut)) < 80_000

        other = product.start()
        assert session in product.error("session", "fetch", other, "--resume", "-o", cut.path)
        product.ctl("session", "fetch", session, "--resume", "-o", cut.path)
        assert cut.path.read_bytes() == whole

    def test_a_doubled_or_absent_block_is_noticed(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start()
        program.tell("dispatch relu 2")
        capture = product.stop_and_fetch(session)
        header, *blocks = re.split(b"(?=RBLK)", capture.path.read_bytes())
        for kind, copies, status, complaint in [
            (Kind.KERNEL_DISPATCH, 2, 1, "is there twice"),
            (Kind.KERNEL_SYMBOL, 0, 3, "lacks a block of names"),
        ]:
            changed = (one * (copies if one[4:6] == bytes([kind, 0]) else 1) for one in blocks)
            capture.path.write_bytes(header + b"".join(changed))
            assert complaint in product.error("report", capture.path, status=status)

    def test_a_running_session_can_be_fetched_and_then_topped_up(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start()
        program.tell("dispatch relu 2")
        capture = product.fetch(session)
        assert capture.kernel_calls() == {"relu": 2}
        program.tell("reload", "dispatch relu 3")
        product.ctl("session", "fetch", session, "--resume", "-o", capture.path)
        assert_equals_log(capture, product.node.dispatches())


class TestRestart:
    def test_a_finished_session_survives_until_it_is_deleted(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive, env=WAIT_FOR_ROOM)
        session = product.start(*CALLS, "--policy=ring", "--buffer-size=32KB")
        program.tell("calls 100000")
        before = product.stop_and_fetch(session).path.read_bytes()
        product.kill_daemon()
        product.start_daemon()
        assert product.fetch(session.upper()).path.read_bytes() == before
        product.ctl("session", "delete", session)
        wait_until(lambda: not list((product.state_dir / "sessions").iterdir()))
        assert "no session" in product.error("session", "show", session)

    def test_retention_ends_a_session(self, product):
        product.start_daemon("--retention", "1s")
        running, finished = product.start(), product.start("--duration", "1ms")
        wait_until(lambda: finished not in product.ctl("session", "list"))
        assert running in product.ctl("session", "list")

    def test_a_running_session_is_marked_interrupted(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start()
        program.tell("dispatch relu 9")
        wait_until(lambda: any(f.stat().st_size for f in product.state_dir.rglob("01-*.blocks")))
        product.kill_daemon()
        (blocks,) = product.state_dir.rglob("01-*.blocks")
        with blocks.open("ab") as file:
            file.write(b"RBLK and half of a block")
        for _ in range(2):
            product.start_daemon()
            assert product.show(session)["state"] == "SESSION_STATE_INTERRUPTED"
            assert "daemon died" in product.error("session", "stop", session, status=3)
            written = product.fetch(session, status=3).kernel_calls()["relu"]
            assert totals(product.show(session)) == (written, written, 0)
            product.kill_daemon()

    @pytest.mark.parametrize("files", ["00-*.blocks", "01-*.blocks"], ids=["names", "records"])
    def test_a_finished_session_that_has_lost_blocks_says_so(self, product, interactive, files):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start()
        program.tell("dispatch relu 9")
        product.ctl("session", "stop", session)
        product.kill_daemon()
        (blocks,) = product.state_dir.rglob(files)
        blocks.write_bytes(blocks.read_bytes()[:-1])
        for _ in range(2):
            product.start_daemon()
            assert "were damaged" in product.error("session", "stop", session, status=3)
            product.kill_daemon()

    def test_sigterm_finishes_sessions(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        session = product.start()
        program.tell("dispatch relu 4")
        product.stop_daemon()
        product.start_daemon()
        assert product.show(session)["stop_reason"] == "STOP_REASON_DAEMON_STOPPED"
        assert_equals_log(product.fetch(session, status=3), product.node.dispatches())

    def test_damaged_state_is_reported_and_costs_no_other_session(self, product, interactive):
        product.start_daemon()
        program = product.interactive(interactive)
        sound, rebuilt, unreadable, emptied = (product.start() for _ in range(4))
        program.tell("dispatch relu 4")
        for session in (sound, rebuilt, unreadable, emptied):
            product.ctl("session", "stop", session)
        product.kill_daemon()
        sessions = product.state_dir / "sessions"
        (sessions / rebuilt / "session").write_bytes(b"")
        for file in (sessions / unreadable).iterdir():
            shutil.copy("/bin/true", file)
        next((sessions / emptied).glob("01-*")).write_bytes(b"")

        assert f"left session {unreadable} alone" in product.start_daemon().stderr
        assert product.fetch(sound).kernel_calls() == {"relu": 4}
        assert "damaged" in product.error("session", "stop", emptied, status=3)
        assert "was damaged" in product.error("session", "stop", rebuilt, status=3)
        assert product.fetch(rebuilt, status=3).kernel_calls() == {"relu": 4}

        product.kill_daemon()
        product.start_daemon("--retention=1ms")
        assert not (sessions / unreadable).exists()
