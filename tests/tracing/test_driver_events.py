"""--scratch-memory-trace and --kfd-trace, from the real runtimes to reports and exports."""

import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from support.c_api import Driver
from support.grpc_client import GrpcClient
from support.machine import ROOT
from support.perfetto_trace import PerfettoTrace
from support.public_build import ALICE, BOB
from support.record_kinds import Kind
from support.runtime import ALL_RUNTIMES, DEFAULT, ROCM6, ROCM7, SYSTEM, on
from support.waiting import wait_until

MS = 1_000_000
MB = 1 << 20
SCRATCH = ["--kernel-trace", "--scratch-memory-trace"]
KFD = ["--kernel-trace", "--kfd-trace"]
# For each lane. The runtime keeps the first for the queue, and frees the second after a dispatch.
SMALL_STACK, LARGE_STACK = "64", "16384"


@pytest.fixture(autouse=True)
def scratch_grows(node):
    node.kernel_events = ["relu=scratch"]


def idle_of(report):
    return Counter({share["cause"]: share["total_ns"] for share in report["idle"]})


def events_of(report):
    return {total["operation"]: total for total in report["driver_events"]}


def findings_of(report):
    return {finding["kind"]: finding["text"] for finding in report["findings"]}


def descriptors_of(program):
    return set(os.listdir(f"/proc/{program.pid}/fd"))


class TestScratch:
    @on(ROCM6, ROCM7)
    def test_a_queue_keeps_a_small_allocation(self, product, runtime):
        command = [runtime.program("hsa_incident"), "scratch", SMALL_STACK, "5"]
        capture, _ = product.run(*command, flags=SCRATCH)
        rows = capture.rows("scratch_memory_trace")
        (row,) = [each for each in rows if each["Operation"] == "SCRATCH_MEMORY_ALLOC"]
        relu = next(each for each in capture.rows("kernel_trace") if each["Kernel_Name"] == "relu")
        for column in ("Agent_Id", "Queue_Id", "Kernel_Id"):
            assert row[column] == relu[column]
        assert {each["Agent_Id"] for each in rows} == {relu["Agent_Id"]}
        assert (row["Kind"], row["Alloc_Flags"]) == ("SCRATCH_MEMORY", "0")
        assert int(row["Allocation_Size"]) >= 256 * int(SMALL_STACK)
        assert int(row["Start_Timestamp"]) < int(relu["Start_Timestamp"])
        assert "scratch" not in findings_of(capture.report())

    @on(ROCM6, ROCM7)
    def test_one_for_each_dispatch_explains_the_gaps(self, product, runtime):
        command = [runtime.program("hsa_incident"), "scratch", LARGE_STACK, "4"]
        capture, _ = product.run(*command, flags=SCRATCH)
        report = capture.report()
        totals = {total["operation"]: total for total in report["scratch_memory"]}
        allocated = totals["allocate"]
        assert (allocated["kernel"], allocated["for_one_dispatch"]) == ("relu", True)
        assert allocated["calls"] == totals["free"]["calls"] == 4
        assert "anew for each dispatch of relu: 4 times" in findings_of(report)["scratch"]
        assert 0 < idle_of(report)["scratch"] <= allocated["total_ns"] + totals["free"]["total_ns"]
        query = "SELECT type, count(*) FROM memory_allocations WHERE level = 'SCRATCH' GROUP BY 1"
        answer = product.ctl("query", capture.path, query, "--csv").replace('"', "").split()
        assert answer[1:] == ["ALLOC,4", "FREE,4"]

    @on(SYSTEM)
    def test_an_old_runtime_is_a_gap_only_for_who_asks(self, product, runtime):
        command = [runtime.program("hsa_incident"), "scratch", LARGE_STACK, "2"]
        capture, run = product.run(*command, flags=SCRATCH, status=3)
        assert "does not report scratch memory; use ROCm 6.2" in run.stderr
        assert capture.kernel_calls()["relu"] == 2
        capture, _ = product.run(*command, flags=["--runtime-trace"])
        assert capture.completeness()["complete"]


class TestDriver:
    @on(*ALL_RUNTIMES)
    def test_an_eviction_explains_its_gap_and_counts_once(self, product, node, runtime):
        node.gpus = 2
        node.kernel_events = ["suspect=evict:80ms"]
        capture, _ = product.run(runtime.program("hip_incident"), "valid", flags=KFD)
        report = capture.report()
        eviction = events_of(report)["queue_eviction"]
        assert (eviction["count"], eviction["total_ns"]) == (1, 80 * MS)
        assert eviction["cause"] == "userptr"
        assert idle_of(report)["eviction"] == pytest.approx(80 * MS, abs=MS)
        assert "once, for 80.0 ms, because the kernel changed" in findings_of(report)["eviction"]
        assert len({row["Agent_Id"] for row in capture.rows("kfd_trace")}) == 2
        assert "queues evicted by the driver" in product.ctl("report", capture.path)

    def test_paging_and_throttling_reach_every_export(self, product, node, tmp_path):
        node.kernel_events = ["suspect=page-fault:30ms", "suspect=unmap", "prepare=throttle"]
        capture, run = product.run(DEFAULT.program("hip_incident"), "valid", flags=KFD)
        address = int(run.read_line(), 16) + MB
        report = capture.report()
        assert {name: total["count"] for name, total in events_of(report).items()} == {
            "page_fault": 1,
            "page_migration": 1,
            "unmap": 1,
            "throttle": 2,
        }
        assert idle_of(report)["paging"] == pytest.approx(30 * MS, abs=MS)
        assert "GPU 0 was too hot" in findings_of(report)["throttling"]

        rows = {row["Operation"]: row for row in capture.rows("kfd_trace")}
        assert rows["KFD_PAGE_FAULT"]["Flags"] == "write migrated"
        moved = rows["KFD_PAGE_MIGRATE"]
        assert (int(moved["Address"], 16), int(moved["Size"])) == (address, 2 * MB)
        assert (moved["Source_Agent_Id"], moved["Agent_Id"]) == ("Agent 0", "Agent 1")
        for name in ("pftrace", "chrome"):
            product.ctl("export", capture.path, "-f", name, "-o", tmp_path / name)
        drawn = PerfettoTrace(tmp_path / "pftrace").named("KFD_PAGE_MIGRATE")
        assert (drawn.track.name, drawn.end - drawn.start) == ("GPU 0 driver events", 30 * MS)
        events = json.loads((tmp_path / "chrome").read_text())["traceEvents"]
        (arguments,) = [event["args"] for event in events if event["name"] == "KFD_PAGE_MIGRATE"]
        wanted = {"from": "host", "to": "GPU 0", "cause": "gpu_page_fault", "address": hex(address)}
        assert wanted.items() <= arguments.items()
        query = "SELECT duration FROM regions WHERE category = 'KFD' AND name = 'KFD_PAGE_FAULT'"
        assert product.ctl("query", capture.path, query, "--csv").split()[1:] == [str(30 * MS)]

    def test_a_full_queue_in_the_driver_is_owned_up_to(self, product, node):
        node.kernel_events = ["relu=page-storm"]
        product.start_daemon()
        session = product.start(*KFD)
        program = product.interactive(DEFAULT.program("hsa_interactive"))
        program.tell("dispatch relu 1")
        problem = "more driver events than the driver could queue"
        assert problem in product.error("session", "stop", session, status=3)

    def test_an_eviction_that_outlasts_the_session_is_in_it(self, product, node):
        node.kernel_events = ["relu=throttle", "relu=evict:1h"]
        product.start_daemon()
        program = product.interactive(DEFAULT.program("hsa_interactive"))
        before = descriptors_of(program)
        session = product.start("--kfd-trace")
        (listener,) = descriptors_of(program) - before
        flags = Path(f"/proc/{program.pid}/fdinfo/{listener}").read_text().split()[3]
        assert int(flags, 8) & os.O_CLOEXEC
        program.tell("submit relu 1")

        def has_both():
            product.ctl("session", "flush", session)
            return int(product.show(session)["completeness"]["delivered"]) >= 2

        wait_until(has_both, "the eviction")
        capture = product.stop_and_fetch(session)
        assert events_of(capture.report())["queue_eviction"]["count"] == 1
        assert capture.rows("kfd_trace")[-1]["Flags"] == "unfinished continued"
        assert descriptors_of(program) == before

    def test_the_flight_recorder_keeps_all_but_paging_across_a_restart(self, product, node):
        node.kernel_events = ["relu=scratch", "relu=evict:5ms", "relu=page-fault:1ms"]
        product.start_daemon("--flight-recorder")
        session = product.start("--kfd-trace")
        program = product.spawn(DEFAULT.program("hsa_incident"), "scratch", SMALL_STACK, "1")
        program.finish()
        assert "page_fault" in events_of(product.stop_and_fetch(session).report())
        product.restart_daemon(signal.SIGTERM, "--flight-recorder")
        capture = product.snapshot("--pid", str(program.pid))
        report = capture.report()
        assert list(events_of(report)) == ["queue_eviction"]
        assert "relu" in [total["kernel"] for total in report["scratch_memory"]]


def test_both_apis_deliver_both_kinds(product, node, stubs):
    node.kernel_events = ["relu=scratch", "relu=evict:5ms"]
    product.start_daemon()
    api, client = Driver(product), GrpcClient(product)
    api.call("connect")
    api.start({"kinds": Kind.SCRATCH_MEMORY.bit | Kind.DRIVER_EVENT.bit})
    session = client.start(kinds=["KIND_SCRATCH_MEMORY", "KIND_DRIVER_EVENT"])
    product.spawn(ROCM7.require().program("hsa_incident"), "scratch", SMALL_STACK, "1").finish()
    api.call("session_stop", session=0)
    assert {"SCRATCH_MEMORY_ALLOC", "KFD_QUEUE_EVICTION"} <= set(api.names())
    client.call("StopSession", id=session)
    batches = client.call("FetchRecords", id=session)
    records = {record.name: record for batch in batches for record in batch.records}
    assert records["SCRATCH_MEMORY_ALLOC"].scratch.bytes > 0
    eviction = records["KFD_QUEUE_EVICTION"]
    assert (eviction.driver_event.cause, eviction.end_ns - eviction.start_ns) == (6, 5 * MS)


def test_a_tenant_hears_of_the_gpu_but_not_of_its_neighbour(machine):
    machine.product.start_daemon("--flight-recorder")
    events = ["evict:5ms", "page-fault:1ms", "throttle"]
    machine.product.node.kernel_events = [f"relu={each}" for each in events] + ["spin_wait=access"]
    sessions = {user: machine.ctl(user, "session", "start", *KFD) for user in (ALICE, BOB, ROOT)}
    machine.start_program(ALICE).tell("dispatch vector_add 1")
    his = machine.start_program(BOB, inside=("prlimit", "--core=0"))
    his.tell("dispatch relu 1")
    his.send("dispatch spin_wait 1")
    assert his.wait() == -signal.SIGABRT

    def listed(user):
        return json.loads(machine.ctl(user, "--json", "session", "list"))["sessions"]

    wait_until(lambda: len(listed(BOB)) == 2, "his snapshot")
    assert len(listed(ALICE)) == 1
    captures = {user: machine.fetch(user, session) for user, session in sessions.items()}
    hers = captures[ALICE].report()
    assert (list(events_of(hers)), hers["gpu_faults"]) == (["throttle"], [])
    assert hers["completeness"]["gpu_faults"] == []
    for user in (BOB, ROOT):
        report = captures[user].report()
        assert {total["count"] for total in report["driver_events"]} == {1}
        assert len(report["driver_events"]) == 4
        assert [fault["pid"] for fault in report["gpu_faults"]] == [his.pid]
