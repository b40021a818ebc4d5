"""What `report` concludes: the causes of idle time, memory, and the findings that it opens with."""

import re

import pytest

from support import made_capture as made
from support.made_capture import MS, T0, US, gpu_id, json_of, rocprofctl
from support.record_kinds import Kind

GB = 1 << 30
SECOND = 1000 * MS
CREATED, DESTROYED = 1, 2
OUT_OF_RESOURCES, HIP_OUT_OF_MEMORY = 0x1008, 2


def causes_of(report):
    assert sum(row["total_ns"] for row in report["idle"]) == sum(
        gpu["idle_ns"] for gpu in report["gpus"]
    )
    return {(row["cause"], row["detail"]): row["total_ns"] for row in report["idle"]}


def kinds_of(report):
    return [finding["kind"] for finding in report["findings"]]


def test_each_part_of_a_gap_has_one_cause(capture):
    process = capture.process()
    capture.span = (-2 * MS, 45 * MS)
    process.kernel("first", 0, MS)
    process.marker("step 1", 0, 40 * MS)
    process.marker("load_batch 1", MS, 9 * MS)
    process.call("hipMalloc", 2 * MS, 3 * MS)
    process.call("hipFree", 3 * MS, 9 * MS, thread_id=101)
    process.call("hipStreamCreate", 9 * MS, 10 * MS)
    process.call("hipLaunchKernel", 10 * MS, 11 * MS + US)
    process.kernel("second", 11 * MS + 5 * US, 12 * MS, submit=11 * MS)
    # A wait is for the copies while they last, and these two overlap.
    process.upload(1, 12 * MS, 15 * MS)
    process.upload(1, 13 * MS, 16 * MS)
    process.call("hipStreamSynchronize", 11 * MS + 2 * US, 17 * MS)
    process.call("hipLaunchKernel", 17 * MS, 30 * MS + US)
    process.add(Kind.CODE_OBJECT, 29 * MS, 29 * MS, operation=CREATED)
    process.kernel("third", 30 * MS, 31 * MS)
    process.kernel("held", 33 * MS, 34 * MS, submit=30 * MS + 2 * US)
    process.kernel("soon", 34 * MS + 20 * US, 35 * MS)
    path = capture.write(records_per_block=2)

    report = json_of("report", path)
    assert report["duration_ns"] == 47 * MS
    assert causes_of(report) == {
        ("before_first_kernel", None): 2 * MS,
        ("allocation", None): MS,
        ("host", "load_batch #"): 7 * MS,
        ("other_calls", "hipStreamCreate"): MS,
        ("launch_calls", None): MS,
        ("launch_latency", None): 5 * US,
        ("copies", None): 4 * MS,
        ("synchronization", None): MS,
        ("code_loading", None): 13 * MS,
        ("queued", None): 2 * MS,
        ("between_launches", None): 20 * US,
        ("after_last_kernel", None): 10 * MS,
    }
    text = rocprofctl("report", path).stdout
    assert re.search(r"13\.0 ms +30\.9% +code loading\n", text)
    assert "launch latency\n" not in text and re.search("25.0 us .* all smaller causes", text)


def test_without_calls_a_load_has_only_an_upper_bound(capture):
    process = capture.process()
    process.kernel("first", 0, MS)
    process.marker("tokenize", MS, 7 * MS)
    process.add(Kind.CODE_OBJECT, 10 * MS, 10 * MS, operation=CREATED)
    process.kernel("second", 11 * MS, 12 * MS)
    report = json_of("report", capture.write())
    assert causes_of(report) == {
        ("host", "tokenize"): 6 * MS,
        ("code_loading", None): 3 * MS,
        ("host", None): MS,
    }
    assert [row["is_upper_bound"] for row in report["idle"]] == [False, True, False]


def test_a_call_that_covers_little_of_a_gap_is_not_offered_as_its_cause(capture):
    process = capture.process()
    process.kernel("first", 0, MS)
    process.call("hipMalloc", MS, 2 * MS)
    process.kernel("second", 101 * MS, 102 * MS)
    path = capture.write()
    assert json_of("report", path)["gaps"][0]["host"] == []
    gaps = rocprofctl("report", path).stdout.split("Idle time by cause")[1].split("HIP calls")[0]
    assert "hipMalloc" not in gaps and "allocating" not in gaps


def test_more_gaps_than_a_batch_holds_are_all_explained(capture):
    process = capture.process()
    count = (1 << 16) + 1000
    for start in range(0, count * 100, 100):
        process.kernel("k", start, start + 60)
    for start in range(0, count * 100, 1000):
        process.call("hipLaunchKernel", start + 70, start + 100)
    causes = causes_of(json_of("report", capture.write()))
    assert causes["launch_calls", None] == 30 * len(process.records[Kind.HIP_CALL])


def test_a_session_that_joins_a_program_does_not_know_what_ran_at_its_start(capture):
    process = capture.process()
    capture.span = (0, 10 * MS)
    process.add(Kind.QUEUE, -SECOND, -SECOND, queue_id=1, gpu_id=gpu_id(0))
    process.kernel("k", 3 * MS, 4 * MS)
    gpu = json_of("report", capture.write())["gpus"][0]
    assert (gpu["unknown_ns"], gpu["busy_ns"], gpu["idle_ns"]) == (3 * MS, MS, 6 * MS)


def test_a_pause_is_neither_idle_time_nor_part_of_a_step(capture):
    process = capture.process()
    for step in (0, 1, 2, 50, 51, 52):
        process.marker("step", step * MS, (step + 1) * MS)
        process.kernel("k", step * MS + 500 * US, (step + 1) * MS)
    process.add(Kind.PAUSE, 3 * MS, 3 * MS, operation=CREATED, pause_id=1)
    process.add(Kind.PAUSE, 50 * MS, 50 * MS, operation=DESTROYED, pause_id=1)
    report = json_of("report", capture.write(), "--by=step")
    gpu = report["gpus"][0]
    assert (gpu["idle_ns"], gpu["unknown_ns"]) == (2500 * US, 47_500 * US)
    assert [step["duration_ns"] for step in report["steps"][0]["each"]] == [MS] * 6


def test_a_kernel_that_never_ends_keeps_its_gpu_busy(capture):
    process = capture.process()
    capture.span = (0, 10 * SECOND)
    process.kernel("spin", 0, MS)
    process.kernel("spin", 2 * MS, 2 * MS, status=made.IN_FLIGHT)
    process.kernel("beside", 5 * MS, 6 * MS, queue_id=2)
    path = capture.write()

    report = json_of("report", path, "--by=rank")
    for row in report["gpus"][0], report["ranks"][0]:
        assert (row["busy_ns"], row["idle_ns"], row["unknown_ns"]) == (10 * SECOND - MS, MS, 0)
    assert report["gpus"][0]["in_flight_ns"] == 10 * SECOND - 3 * MS
    assert report["unfinished"][0]["age_ns"] == 10 * SECOND - 2 * MS
    assert (kinds_of(report), report["findings"][0]["subject"]) == (["in_flight"], "spin")
    assert "Still in flight after 10.0 s: spin on GPU 0" in rocprofctl("report", path).stdout


def loop(process, body, steps=50):
    """`body` has each part's length in microseconds, by what goes on in it."""
    now = 0
    for _ in range(steps):
        for part, length in body:
            end = now + length * US
            if part == "upload":
                process.upload(1, now, end)
            elif part == "load_batch":
                process.marker(part, now, end)
            elif part.startswith("hip"):
                process.call(part, now, end)
            elif part:
                process.kernel(part, now, end)
            now = end


@pytest.mark.parametrize(
    "body, kinds, words",
    [
        ([("a", 300), ("load_batch", 700)], ["host"], 'Bound by the host: 70% .* "load_batch"'),
        ([("a", 4), ("", 4), ("hipLaunchKernel", 12)] * 2, ["launches"], "Bound by launches: 80%"),
        ([("a", 200), ("upload", 800)], ["copies"], "Bound by copies: 80%"),
        ([("a", 800), ("b", 200)], ["one_kernel"], "Bound by one kernel: a takes 80%"),
        ([("a", 400), ("b", 300), ("c", 300)], ["kernels"], "Bound by its kernels"),
        ([("a", 300), ("b", 300), ("", 400)], ["host"], "Slowed by the host: 40%"),
        ([("a", 300), ("ncclKernel", 700)], ["collectives"], "Bound by collectives: 7[01]%"),
        ([("a", 300), ("hipFree", 700)], ["allocation"], "Bound by allocation: 70%"),
    ],
)
def test_the_report_opens_with_what_bounds_the_program(capture, body, kinds, words):
    loop(capture.process(), body, steps=200)
    path = capture.write()
    assert kinds_of(json_of("report", path)) == kinds
    assert re.match(words, rocprofctl("report", path).stdout.splitlines()[2])


def test_a_long_start_up_is_not_taken_for_the_bound(capture):
    process = capture.process()
    process.kernel("init", -10 * SECOND, -10 * SECOND + US)
    loop(process, [("a", 900), ("b", 100)])
    assert kinds_of(json_of("report", capture.write())) == ["one_kernel", "start_up"]


@pytest.mark.parametrize("why", ["drops", "filter", "too little"])
def test_nothing_is_said_where_the_data_does_not_carry_it(capture, why):
    process = capture.process()
    loop(process, [("a", 100), ("b", 100), ("", 800)], steps=2 if why == "too little" else 50)
    process.dropped[Kind.KERNEL_DISPATCH] = int(why == "drops")
    flags = ["--kernel=a"] * (why == "filter")
    report = json_of("report", capture.write(), *flags, status=3 if why == "drops" else 0)
    assert report["findings"] == []
    assert bool(report["idle"]) == (why == "too little")


def allocate(process, time, address, size, **fields):
    fields = {"operation": made.ALLOCATE, "gpu_id": gpu_id(0), **fields}
    process.add(Kind.MEMORY_ALLOCATION, time, time + 10, address=address, bytes=size, **fields)


def free(process, time, address):
    process.add(Kind.MEMORY_ALLOCATION, time, time + 10, operation=made.FREE, address=address)


def test_memory_has_its_peak_its_course_and_its_end(capture):
    capture.gpus[0]["vram_bytes"] = 10 * GB
    process = capture.process()
    allocate(process, 0, 0x1000, 4 * GB)
    allocate(process, 100, 0x9000, GB, gpu_id=0)
    allocate(process, 400 * US, 0x2000, 5 * GB + 1)
    free(process, 500 * US, 0x7777)  # It was allocated before the session.
    free(process, 800 * US, 0x1000)
    # Another thread frees an address while this call is already waiting to be given it.
    allocate(process, 1199 * US, 0x2000, GB)
    free(process, 1199 * US + 5, 0x2000)
    path = capture.write(records_per_block=2)

    report = json_of("report", path)
    device, host = report["memory"]
    assert (device["gpu"], device["peak_bytes"], device["live_bytes"]) == (0, 9 * GB + 1, GB)
    assert (device["peak_ns"], host["gpu"], host["live_bytes"]) == (str(T0 + 400_010), None, GB)
    assert [device["bytes_over_time"][i] // GB for i in (0, 39, 41, 79, 81)] == [4, 4, 9, 9, 5]
    assert kinds_of(report) == ["memory_near_limit"]
    assert "held 9.00 GB of the 10.0 GB of GPU 0 (90%)" in rocprofctl("report", path).stdout


def test_failed_allocations_are_said_and_hold_nothing(capture):
    process = capture.process()
    allocate(process, 0, 0x1000, 4 * GB)
    allocate(process, 100, 0, 8 * GB, status=OUT_OF_RESOURCES)
    process.call("hipMalloc", 90, 120, status=HIP_OUT_OF_MEMORY)
    report = json_of("report", capture.write())
    (memory,) = report["memory"]
    assert (memory["failed_allocations"], memory["peak_bytes"]) == (1, 4 * GB)
    assert report["allocations"][0]["bytes"] == 4 * GB
    (finding,) = report["findings"]
    assert "on GPU 0. The first asked for 8.00 GB with 4.00 GB held." in finding["text"]


def test_what_hip_refuses_by_itself_is_said_too(capture):
    capture.process().call("hipMalloc", 0, 10, status=HIP_OUT_OF_MEMORY)
    assert kinds_of(json_of("report", capture.write())) == ["out_of_memory"]


def test_a_real_program_runs_out_of_memory(product, runtime):
    capture, process = product.run(
        runtime.program("hip_exhaust"), flags=["--memory-allocation-trace"]
    )
    report = capture.report()
    device = report["memory"][0]
    held = int(process.stdout)
    assert device["failed_allocations"] >= 1 and device["first_failure"]["bytes"] == 3 * GB
    assert 0 < held <= device["peak_bytes"] < held + GB and device["live_bytes"] < GB
    assert kinds_of(report) == ["out_of_memory"]
