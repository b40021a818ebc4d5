"""A GPU memory fault, a queue error or a reset: the daemon knows it, and the program does not know
that the daemon does."""

import json
import re
import signal
import sqlite3

import pytest

from support.c_api import Driver
from support.perfetto_trace import PerfettoTrace
from support.record_kinds import Kind
from support.runtime import ALL_RUNTIMES, DEFAULT, ROCM7, on
from support.waiting import wait_until

RECORDER = "--flight-recorder"
MB = 1 << 20
SUSPECT = "suspect(float*)"
NO_CORE = ("prlimit", "--core=0")


def crash(product, runtime, *arguments, **options):
    program = product.spawn(runtime.program("hip_incident"), *arguments, inside=NO_CORE, **options)
    program.wait()
    return program


def await_snapshot(product):
    def finished():
        sessions = product.json("session", "list")["sessions"]
        return [each for each in sessions if each["state"] == "SESSION_STATE_FINISHED"]

    (session,) = wait_until(finished, "the automatic snapshot")
    return session


def saved_report(product):
    return product.fetch(await_snapshot(product)["id"]).report()


def ending_of(program):
    """Without what differs from run to run: addresses, ids, times and the map of memory."""
    said = program.stdout + program.stderr
    said = re.sub(r"(?s)Nearby memory map:.*?(?=hip_incident:)", "", said)
    return program.status, re.sub(r"(0x)+[0-9a-f]+|\d+", "N", said)


@on(*ALL_RUNTIMES)
def test_a_use_after_free_is_saved_by_default_and_stated_first(product, node, runtime):
    node.kernel_events = ["suspect=access"]
    product.start_daemon(RECORDER)
    program = crash(product, runtime, "freed")
    buffer = int(program.read_line(), 16)

    session = await_snapshot(product)
    assert session["stop_message"] == f"process {program.pid} (hip_incident) had a GPU memory fault"
    capture = product.fetch(session["id"])
    report = capture.report()
    (fault,) = report["gpu_faults"]
    assert (fault["pid"], fault["gpu_index"]) == (program.pid, 0)
    assert (int(fault["address"]), fault["reason"]) == (buffer + MB, "page not present")
    assert (int(fault["freed"]["address"]), int(fault["freed"]["bytes"])) == (buffer, 64 * MB)
    assert [kernel["name"] for kernel in fault["kernels"]] == [SUSPECT]
    assert capture.kernel_calls()["prepare(float*)"] == 2
    assert [work["name"] for work in report["unfinished"]] == [SUSPECT]
    assert report["completeness"]["complete"]

    first = product.ctl("report", capture.path).splitlines()[2]
    assert first.startswith(
        f"Crashed: pid {program.pid} had a GPU memory fault on GPU 0 at address {buffer + MB:#x} "
        f"(page not present). That is 1.00 MB into 64.0 MB of GPU 0's memory at {buffer:#x}, "
        "which had been freed "
    )
    assert f"The kernel in flight was {SUSPECT}" in first


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize(
    "event, reason",
    [("access", "page not present"), ("illegal-instruction", "illegal instruction")],
)
def test_the_program_ends_as_it_does_without_the_agent(product, node, runtime, event, reason):
    node.kernel_events = [f"suspect={event}"]
    alone = product.processes.spawn(
        [*NO_CORE, *node.command(runtime.program("hip_incident"), "null")]
    )
    product.start_daemon(RECORDER)
    watched = crash(product, runtime, "null")
    alone.wait()
    assert ending_of(watched) == ending_of(alone)
    assert alone.status != 0
    (fault,) = saved_report(product)["gpu_faults"]
    assert (fault["reason"], fault["kernels"][0]["name"]) == (reason, SUSPECT)


@pytest.mark.parametrize(
    "pointer, words",
    [("past-end", "just past the end of 64.0 MB of GPU 0's memory at {}"), ("null", "a null")],
)
def test_an_address_in_no_allocation_is_placed(product, node, pointer, words):
    node.kernel_events = ["suspect=access"]
    product.start_daemon(RECORDER)
    buffer = crash(product, DEFAULT, pointer).read_line()
    report = saved_report(product)
    assert "freed" not in report["gpu_faults"][0]
    assert words.format(buffer) in report["findings"][0]["text"]


@pytest.mark.parametrize(
    "event, names", [("access", {SUSPECT, "bystander(float*)"}), ("trap", {SUSPECT})]
)
def test_only_a_queue_error_tells_which_queues_kernel_it_was(product, node, event, names):
    node.kernel_events = [f"suspect={event}"]
    product.start_daemon(RECORDER)
    crash(product, DEFAULT, "null", "two-streams", kernel_times=["bystander=forever"])
    (fault,) = saved_report(product)["gpu_faults"]
    assert {kernel["name"] for kernel in fault["kernels"]} == names


@on(ROCM7)
def test_a_reset_is_a_fault_too(product, node, runtime):
    node.kernel_events = ["suspect=reset"]
    product.start_daemon(RECORDER)
    crash(product, runtime, "valid")
    report = saved_report(product)
    assert "had a GPU reset on GPU 0 (GPU hang)" in report["findings"][0]["text"]
    assert [(each["operation"], each["cause"]) for each in report["driver_events"]] == [
        ("reset", "HWS hang")
    ]


def test_a_program_that_handles_its_fault_lives_and_the_fault_outlasts_the_daemon(product, node):
    node.kernel_events = ["relu=access"]
    product.start_daemon(RECORDER)
    program = product.spawn(DEFAULT.program("hsa_incident"), "handler")
    program.expect("handled")
    assert saved_report(product)["findings"][0]["text"].startswith("Failed: ")
    assert program.status is None

    product.restart_daemon(signal.SIGTERM, RECORDER)
    later = product.new_capture()
    product.client("snapshot", "--pid", str(program.pid), "-o", later.path).wait()
    assert later.report()["gpu_faults"][0]["kernels"][0]["name"] == "relu"
    assert len(product.json("session", "list")["sessions"]) == 1


def test_hang_names_the_fault_of_an_untraced_process(product, node):
    node.kernel_events = ["relu=access"]
    product.start_daemon()
    program = product.spawn(DEFAULT.program("hsa_incident"), "handler")
    program.expect("handled")

    def told():
        client = product.client("hang", "--pid", str(program.pid))
        client.wait()
        return re.search(r"had a GPU memory fault on GPU 0 .* relu \(queue", client.stdout)

    wait_until(told, "the fault")


@pytest.mark.parametrize("read_index", ["early", "late"])
@pytest.mark.parametrize("is_traced", [True, False])
def test_the_kernel_is_named_however_the_read_index_moves(product, node, read_index, is_traced):
    node.kernel_events, node.read_index = ["suspect=access"], read_index
    product.start_daemon()
    session = product.start("--kernel-trace" if is_traced else "--marker-trace")
    crash(product, DEFAULT, "null")
    completeness = wait_until(
        lambda: (shown := product.show(session)["completeness"])["deaths"] and shown, "its death"
    )
    (fault,) = completeness["processes"][0]["gpu_faults"]
    assert SUSPECT in [kernel["name"] for kernel in fault["kernels"]]


def test_a_frozen_daemon_does_not_keep_the_program_from_its_end(product, node):
    node.kernel_events = ["relu=access"]
    product.start_daemon(RECORDER)
    program = product.interactive(DEFAULT.program("hsa_interactive"), inside=NO_CORE)
    product.daemon.freeze()
    program.send("dispatch relu 1")
    assert program.wait() == -signal.SIGABRT
    product.daemon.send_signal(signal.SIGCONT)
    assert saved_report(product)["gpu_faults"][0]["kernels"][0]["name"] == "relu"


def test_the_operator_can_turn_the_snapshot_off(product, node):
    node.kernel_events = ["suspect=access"]
    product.start_daemon(RECORDER, "--snapshot-on-gpu-fault=no")
    crash(product, DEFAULT, "null")
    asked_for = product.snapshot()
    assert len(asked_for.report()["gpu_faults"]) == 1
    assert product.json("session", "list")["sessions"] == []


def test_a_session_has_the_fault_in_every_account_and_export(product, node, tmp_path):
    node.kernel_events = ["suspect=access"]
    product.start_daemon()
    api = Driver(product)
    api.call("connect")
    untraced = api.start({"kinds": Kind.MARKER.bit})
    program = crash(product, DEFAULT, "freed")
    wait_until(lambda: api.completeness()["deaths"], "its death")
    assert api.completeness()["deaths"].endswith(" after a GPU memory fault.\n")
    assert "had been freed" in api.completeness()["gpu_faults"]
    assert "Going by its queues, the kernel was " in product.ctl("session", "show", untraced)
    assert f"{SUSPECT} (queue " in api.completeness()["gpu_faults"]

    session = product.start("--kernel-trace")
    program = crash(product, DEFAULT, "freed")
    wait_until(lambda: product.show(session)["completeness"]["deaths"], "its death")
    capture = product.stop_and_fetch(session)
    (sentence,) = capture.completeness()["gpu_faults"]
    told = sentence.removeprefix(f"Process {program.pid} (hip_incident) ").removesuffix(".")
    assert SUSPECT in told
    for name in ("pftrace", "chrome", "rocpd"):
        said = product.error("export", capture.path, "-f", name, "-o", tmp_path / name, status=0)
        assert sentence in said
    assert PerfettoTrace(tmp_path / "pftrace").named(f"The process {told}")
    events = json.loads((tmp_path / "chrome").read_text())["traceEvents"]
    assert f"The process {told}" in [event["name"] for event in events]
    query = "SELECT value FROM rocpd_metadata WHERE tag = 'rocprofd_gpu_fault'"
    assert sqlite3.connect(tmp_path / "rocpd").execute(query).fetchall() == [(sentence,)]
