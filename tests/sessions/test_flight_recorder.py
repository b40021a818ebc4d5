"""The flight recorder: what `snapshot` finds of living, stopped and dead processes."""

import json
import os
import re
import signal
import sys
import time
from collections import Counter

from support import code_objects, paths
from support.ground_truth import assert_equals_log
from support.grpc_client import GrpcClient
from support.product import WAIT_FOR_ROOM, Capture
from support.public_build import ALICE, BOB
from support.runtime import DEFAULT
from support.waiting import wait_until

ON = "--flight-recorder"
ALL = ("--last", "all")
HANGS = ["spin_wait=forever"]

# Runs each line of its input, with ROCTx at hand.
MARKER = f"""
import ctypes, os, sys
roctx = ctypes.CDLL("{paths.QUIET_ROCTX}")
ctypes.CDLL("libhsa-runtime64.so.1").hsa_init()
def fill(count, first=0):
    for number in range(first, first + count):
        roctx.roctxMarkA(b"%d %s" % (number, os.urandom(1000).hex().encode()))
print("ready")
for line in sys.stdin:
    exec(line)
    print("ok")
"""


def start_program(product, kernel_times=HANGS):
    program = DEFAULT.program("hsa_interactive")
    return product.interactive(program, kernel_times)


def start_marker(product, env=WAIT_FOR_ROOM):
    program = product.spawn(sys.executable, "-uc", MARKER, env=env)
    program.expect("ready")
    return program


def refusal(product, *flags, status=1):
    return product.error("snapshot", *flags, "-o", product.directory / "no.rocap", status=status)


def kill(product, program):
    program.send_signal(signal.SIGKILL)
    await_departure(product, program)


def await_departure(product, program):
    program.wait()
    wait_until(lambda: product.agent_state(program.pid) is None, "the daemon to notice")


def let_pass(seconds):
    until = time.clock_gettime(time.CLOCK_BOOTTIME) + seconds
    wait_until(lambda: time.clock_gettime(time.CLOCK_BOOTTIME) > until)


def mark_numbers(capture, program):
    rows = [row for row in capture.rows("marker_api_trace") if row["pid"] == str(program.pid)]
    return [int(row["Function"].split()[0]) for row in rows]


def saved_sessions(product):
    return product.json("session", "list")["sessions"]


def await_saved(product, count):
    wait_until(lambda: len(saved_sessions(product)) >= count, f"{count} saved snapshots")
    return [product.await_end(session["id"]) for session in saved_sessions(product)]


class TestLooksBack:
    def test_has_what_ran_before_anyone_asked_and_what_still_runs(self, product, runtime):
        product.start_daemon(ON)
        program = product.interactive(runtime.program("hsa_interactive"), HANGS)
        program.tell("dispatch relu 3000", "queue", "dispatch vector_add 2")
        assert_equals_log(product.snapshot(), product.node.dispatches())

        program.tell("submit spin_wait 1")
        capture = product.snapshot("--pid", str(program.pid), "--last", "10min")
        assert capture.kernel_calls() == {"relu": 3000, "vector_add": 2}
        assert capture.unfinished() == [("spin_wait", "in_flight")]
        assert saved_sessions(product) == []

    def test_holds_the_last_dispatch_of_a_killed_process(self, product, runtime):
        product.start_daemon(ON)
        program = product.interactive(runtime.program("hsa_interactive"), HANGS)
        program.tell("dispatch relu 5")
        product.snapshot()
        # So that the daemon has not read the last dispatch before the process is gone.
        product.daemon.freeze()
        program.tell("submit spin_wait 1")
        program.send_signal(signal.SIGKILL)
        program.wait()
        product.daemon.send_signal(signal.SIGCONT)

        capture = product.snapshot("--pid", str(program.pid))
        assert capture.kernel_calls() == {"relu": 5}
        assert capture.unfinished() == [("spin_wait", "completion_not_seen")]

    def test_has_a_hip_programs_kernels_and_copies_after_its_exit(self, product, runtime):
        product.start_daemon(ON)
        session = product.start()
        product.spawn(runtime.program("hsa_copy")).finish()
        product.spawn(runtime.program("hip_streams")).finish()
        live, past = product.stop_and_fetch(session), product.snapshot(*ALL)
        for name in ("kernel_trace", "memory_copy_trace"):
            assert past.rows(name) and past.rows(name) == live.rows(name)

    def test_a_stopped_process_delays_it_but_cannot_vouch_for_its_work(self, product):
        product.start_daemon(ON)
        program = start_program(product)
        program.tell("submit spin_wait 1")
        program.freeze()
        assert product.snapshot().unfinished() == [("spin_wait", "completion_not_seen")]

    def test_leaves_out_older_records_but_not_older_open_work(self, product):
        product.start_daemon(ON)
        program = start_marker(product)
        program.tell("roctx.roctxRangePushA(b'epoch')", "roctx.roctxMarkA(b'old')")
        let_pass(0.5)
        capture = product.snapshot("--last", "200ms")
        assert (capture.report()["marks"], capture.unfinished()) == ([], [("epoch", "in_flight")])
        assert re.search(r" -\d+\.\d+s +marker +epoch", product.ctl("report", capture.path))
        assert [mark["name"] for mark in product.snapshot(*ALL).report()["marks"]] == ["old"]

    def test_counts_back_from_the_end_of_an_ended_process(self, product):
        product.start_daemon(ON)
        program = start_marker(product)
        program.tell("roctx.roctxMarkA(b'last')")
        began = time.monotonic()
        program.tell("roctx.roctxMarkA(b'very last')")
        kill(product, program)
        reach = time.monotonic() - began + 0.01
        let_pass(reach)
        marks = product.snapshot("--last", f"{reach:.3f}s").report()["marks"]
        assert "very last" in [mark["name"] for mark in marks]

    def test_names_outlast_their_code(self, product, tmp_path):
        other = code_objects.assemble([code_objects.Kernel("other")], tmp_path / "other.hsaco")
        product.start_daemon(ON)
        program = start_program(product)
        program.tell("dispatch relu 2", f"reload {other}", "dispatch other 1")
        program.tell(f"reload {paths.TEST_PROGRAMS / 'kernels.hsaco'}")
        let_pass(1.5)  # The daemon has then let go of what no record needs.
        program.tell("dispatch relu 4")
        assert product.snapshot(*ALL).kernel_calls() == {"relu": 6, "other": 1}

    def test_chooses_processes_kinds_and_kernels(self, product):
        product.start_daemon(ON)
        one, other, marker = start_program(product), start_program(product), start_marker(product)
        one.tell("dispatch relu 2", "dispatch vector_add 3")
        other.tell("dispatch relu 10")
        marker.tell("fill(1)")

        def found(*flags):
            capture = product.snapshot(*flags)
            return capture.kernel_calls(), len(capture.report()["marks"])

        assert found() == ({"relu": 12, "vector_add": 3}, 1)
        assert found("--pid", str(one.pid)) == ({"relu": 2, "vector_add": 3}, 0)
        assert found("--name", "hsa_init") == ({}, 1)
        assert found("--kernel-trace", "--kernel-exclude-regex=relu") == ({"vector_add": 3}, 0)


class TestOwnsUp:
    def test_to_being_off(self, product):
        product.start_daemon()
        assert "start rocprofd with --flight-recorder" in refusal(product)
        assert not (product.directory / "no.rocap").exists()

    def test_to_what_it_does_not_keep(self, product):
        product.start_daemon(ON)
        assert "keeps dispatches, copies, markers and" in refusal(product, "--hip-trace", status=2)
        assert "--last" in refusal(product, "--last", "soon", status=2)
        assert "no matching process" in refusal(product, status=3)

    def test_to_a_ring_that_holds_less_than_was_asked_for(self, product):
        product.start_daemon(ON, "--flight-recorder-size", "256KB")
        program = start_marker(product)
        program.tell("fill(2000)")
        capture = product.snapshot("--last", "1h", status=3)
        assert re.search(r"only its last .* raise .* --flight-recorder-size", capture.problems())
        numbers = mark_numbers(capture, program)
        assert numbers == list(range(numbers[0], 2000))
        assert 192 * 1024 < capture.path.stat().st_size < 300 * 1024
        product.snapshot(*ALL)

    def test_to_drops(self, product):
        product.start_daemon(ON, "--ring-size", "512KB")
        program = start_marker(product, env={})
        product.daemon.freeze()
        program.tell("fill(1000)")
        product.daemon.send_signal(signal.SIGCONT)
        capture = product.snapshot(*ALL, status=3)
        completeness = capture.completeness()
        assert int(completeness["produced"]) == 1000
        assert 1000 - len(mark_numbers(capture, program)) == int(completeness["dropped"]) > 700

        let_pass(0.3)
        program.tell("roctx.roctxRangePushA(b'since')")
        product.snapshot("--last", "200ms")

    def test_to_a_process_without_an_agent(self, product):
        product.start_daemon(ON)
        start_program(product).tell("dispatch relu 1")
        command = product.node.command(DEFAULT.program("hsa_interactive"))
        bare = product.processes.spawn(command)
        bare.expect("ready")
        problems = product.snapshot(status=3).problems()
        assert f"Process {bare.pid} (hsa_interactive) used a GPU but was not recorded" in problems

    def test_to_a_past_from_before_the_daemon(self, product):
        program = start_program(product)
        program.tell("dispatch relu 1")
        product.start_daemon(ON)
        wait_until(lambda: product.agent_state(program.pid) == "RECORDING")
        product.snapshot(status=3)  # Waits for the agent's answer.
        program.tell("dispatch vector_add 2")
        capture = product.snapshot("--last", "1h", status=3)
        assert capture.kernel_calls() == {"vector_add": 2}
        assert "began to record late" in capture.problems()


class TestIsBounded:
    def test_a_snapshot_is_kept_from_its_making_however_old_its_records(self, product, stubs):
        retention = 2
        product.start_daemon(ON, f"--retention={retention}s")
        program = start_program(product)
        program.tell("dispatch relu 1")
        kill(product, program)
        let_pass(retention)
        client = GrpcClient(product)
        with client.channel:
            began = time.monotonic()
            client.call("StartSession", config={"snapshot": {}})
            wait_until(lambda: not client.call("ListSessions").sessions, "its expiry")
        assert time.monotonic() - began >= retention

    def test_forgets_an_ended_process_in_time(self, product):
        product.start_daemon(ON, "--flight-recorder-keep", "300ms")
        program = start_program(product)
        program.tell("dispatch relu 1")
        kill(product, program)

        def is_forgotten():
            client = product.client("snapshot", "-p", str(program.pid), "-o", os.devnull)
            return client.wait() == 1 and "you have no process" in client.stderr

        wait_until(is_forgotten)

    def test_ended_processes_give_way_first_within_the_memory_quota(self, product):
        product.start_daemon(ON, "--memory-quota", "16MB")
        older, ended = start_marker(product), start_marker(product)
        older.tell("fill(100)")
        ended.tell("fill(6000)")
        kill(product, ended)
        older.tell("fill(7000, 100)")

        def crowded_out():
            capture = product.new_capture()
            client = product.client("snapshot", "-p", str(ended.pid), *ALL, "-o", capture.path)
            return capture if client.wait() == 3 else None

        capture = wait_until(crowded_out)
        assert "--memory-quota" in capture.problems()
        numbers = mark_numbers(capture, ended)
        assert 0 < numbers[0] and numbers == list(range(numbers[0], 6000))
        whole = product.snapshot("-p", str(older.pid), *ALL)
        assert mark_numbers(whole, older) == list(range(7100))

    def test_32_mb_hold_a_minute_of_a_real_runs_peak(self, product, shared_data, tmp_path):
        """The run has 43,915 dispatches, and the ring is as much smaller as that is less."""
        recording = shared_data / "mi350x-run"
        size = (32 << 20) * 43_915 // (60 * 20_000)
        product.start_daemon(ON, f"--flight-recorder-size={size}")
        code = code_objects.assemble_recording(recording, tmp_path / "replay.hsaco")
        replay = DEFAULT.program("hsa_replay")
        product.spawn(replay, recording, code, kernel_times=["kernarg"], env=WAIT_FOR_ROOM).finish()
        # The run has HIP's copy kernels, whose replayed arguments describe no copy.
        calls = Counter(product.snapshot("--last", "1h", "--kernel-trace").kernel_calls())
        assert (calls.total(), len(calls)) == (43_915, 80)


class TestSavesByItself:
    def test_when_a_process_dies_with_work_in_flight(self, product):
        product.start_daemon(ON, "--snapshot-on-death", "--flight-recorder-keep=0")
        healthy, dying = start_program(product), start_program(product)
        healthy.tell("dispatch vector_add 1")
        await_departure(product, healthy)
        dying.tell("dispatch relu 2")
        product.snapshot()
        dying.tell("submit spin_wait 1")
        kill(product, dying)

        (session,) = await_saved(product, 1)
        assert session["stop_reason"] == "STOP_REASON_SNAPSHOT_TAKEN"
        why = f"process {dying.pid} (hsa_interactive) ended with 1 dispatch or copy in flight"
        assert session["stop_message"] == why
        capture = product.fetch(session["id"])
        assert capture.kernel_calls() == {"relu": 2}
        assert capture.unfinished() == [("spin_wait", "completion_not_seen")]
        assert why in product.ctl("report", capture.path)

    def test_once_for_each_stall(self, product):
        product.start_daemon(ON, "--snapshot-after", "300ms")
        program = start_program(product)
        program.tell("submit spin_wait 1")
        (first,) = await_saved(product, 1)
        assert f"process {program.pid} (hsa_interactive) had not seen dispatch 1 " in (
            first["stop_message"]
        )
        assert product.fetch(first["id"]).unfinished()[0][0] == "spin_wait"

        program.tell("submit relu 3")  # They wait behind it.
        let_pass(1)
        program.tell("queue", "submit spin_wait 1")
        _, second = await_saved(product, 2)
        assert "dispatch 5 " in second["stop_message"]

    def test_within_the_owners_quota(self, product):
        product.start_daemon(ON, "--snapshot-on-death", "--stored-session-quota=1")
        for _ in range(2):
            program = start_program(product)
            program.tell("submit spin_wait 1")
            kill(product, program)
        wait_until(lambda: "saved no snapshot" in product.daemon.stderr)
        assert len(saved_sessions(product)) == 1

    def test_not_for_ever(self, product):
        product.start_daemon(ON, "--snapshot-after", "1ms")
        program = start_program(product)
        for stalls in range(1, 34):
            program.tell("queue", "submit spin_wait 1")
            wait_until(
                lambda: len(saved_sessions(product)) == stalls
                or "has had 32 within an hour" in product.daemon.stderr
            )
        assert len(saved_sessions(product)) == 32


def test_another_user_gets_none_of_it(machine):
    product, ctl = machine.product, machine.ctl
    product.start_daemon(ON, "--snapshot-on-death")

    def sessions(user):
        return json.loads(ctl(user, "--json", "session", "list"))["sessions"]

    hers = machine.start_program(ALICE, kernel_times=HANGS)
    hers.tell("submit spin_wait 1")
    his_file, her_file = (machine.directory / name for name in ("his", "hers"))
    for is_alive in (True, False):
        if not is_alive:
            kill(product, hers)
        by_pid = ctl(BOB, "snapshot", "--pid", str(hers.pid), "-o", his_file, status=1)
        assert f"you have no process {hers.pid}" in by_pid
        ctl(BOB, "snapshot", "-o", his_file, status=3)
        assert not re.search(rb"spin_wait|hsa_interactive", his_file.read_bytes())
        ctl(ALICE, "snapshot", "-o", her_file)
        assert Capture(her_file, product.processes).unfinished()[0][0] == "spin_wait"

    (saved,) = wait_until(lambda: sessions(ALICE))
    assert saved["owner_uid"] == ALICE and sessions(BOB) == []


def test_a_capture_has_the_names_that_its_records_use_and_no_others(product, tmp_path):
    unused = [code_objects.Kernel(f"unused_{os.urandom(200).hex()}") for _ in range(1000)]
    code = code_objects.assemble([code_objects.Kernel("used"), *unused], tmp_path / "k.hsaco")
    product.start_daemon(ON)
    program = start_program(product)
    session = product.start()
    program.tell(f"reload {code}", "dispatch used 2")
    for capture in (product.stop_and_fetch(session), product.snapshot()):
        assert capture.kernel_calls() == {"used": 2}
        assert capture.path.stat().st_size < 20_000
