"""`rocprofctl report`, on captures whose right answers are known."""

import math
import random
import re
import statistics

import pytest

from support import made_capture as made
from support.made_capture import MS, T0, US, MadeCapture, json_of, pick, rocprofctl
from support.record_kinds import Kind


def test_kernels_are_demangled_merged_across_processes_and_sorted(capture):
    first, second = capture.process(100), capture.process(200)
    first.kernel("small", 0, 10)
    first.kernel("_Z6matmulPKfi", 100, 400)
    second.kernel("_Z6matmulPKfi", 100, 190, gpu=1)
    path = capture.write()

    kernels = json_of("report", path)["kernels"]
    assert pick(kernels, "name", "calls", "total_ns", "mean_ns", "min_ns", "max_ns", "share") == [
        ("matmul(float const*, int)", 2, 390, 195, 90, 300, 0.975),
        ("small", 1, 10, 10, 10, 10, 0.025),
    ]
    text = rocprofctl("report", path, "--top", "1").stdout
    assert re.search(r"2 +390 ns +97\.5% .* matmul\(float const\*, int\)\n... and 1 more", text)
    assert "Virtual gfx90a" in text
    assert "2 processes expected, 2 seen. 3 records produced, 3 delivered, 0 dropped." in text


def test_percentiles_are_within_one_percent(capture):
    chance, process = random.Random(1), capture.process()
    durations = [int(chance.lognormvariate(10, 2)) for _ in range(5000)]
    for duration in durations:
        process.kernel("k", 0, duration)

    (kernel,) = json_of("report", capture.write())["kernels"]
    assert kernel["total_ns"] == sum(durations)
    assert kernel["stddev_ns"] == pytest.approx(statistics.stdev(durations))
    for percent in 50, 90, 99:
        exact = sorted(durations)[math.ceil(len(durations) * percent / 100) - 1]
        assert kernel[f"p{percent}_ns"] == pytest.approx(exact, rel=0.01)


def test_a_real_run_has_its_known_totals(capture, shared_data):
    made.add_mi350x_run(capture.process(), shared_data)
    report = json_of("report", capture.write())

    kernels = report["kernels"]
    assert len(kernels) == 80
    assert sum(kernel["calls"] for kernel in kernels) == 43_915
    assert sum(kernel["total_ns"] for kernel in kernels) == 4_441_741_378
    assert kernels[0]["name"].startswith("ncclDevKernel_Generic_1")
    assert pick(kernels[:1], "calls", "total_ns") == [(1_310, 4_158_756_678)]
    assert 4_158_756_678 < report["gpus"][0]["busy_ns"] < 4_441_741_378


def test_copies_allocations_calls_and_marks(capture):
    process = capture.process()
    process.upload(1 << 20, 0, 1 * MS)
    process.upload(3 << 20, 1 * MS, 2 * MS)
    process.add(Kind.MEMORY_ALLOCATION, 0, 70, operation=made.ALLOCATE, bytes=4096)
    process.call("hipMalloc", 0, 90)
    process.call("hsa_init", 0, 30)
    process.marker("epoch", 5, 5, made.MARK)
    path = capture.write()

    report = json_of("report", path)
    assert pick(report["copies"], "name", "calls", "bytes", "bytes_per_second") == [
        ("MEMORY_COPY_HOST_TO_DEVICE", 2, 4 << 20, 2000 << 20)
    ]
    assert pick(report["allocations"], "total_ns", "bytes") == [(70, 4096)]
    assert pick(report["hip_calls"], "name", "total_ns") == [("hipMalloc", 90)]
    assert pick(report["hsa_calls"], "name", "total_ns") == [("hsa_init", 30)]
    assert (report["marks"], report["ranges"]) == ([{"name": "epoch", "calls": 1}], [])
    assert "1.95 GB/s" in rocprofctl("report", path).stdout


def test_work_without_an_end_is_listed_and_not_counted(capture):
    process = capture.process()
    process.kernel("k", 0, 100)
    for time in range(200, 400):
        process.kernel("k", time, time, status=made.UNTIMED)
    process.kernel("k", 500, 500, status=made.IN_FLIGHT)
    process.kernel("lost", 600, 600, status=made.COMPLETION_NOT_SEEN)
    path = capture.write()

    report = json_of("report", path)
    assert pick(report["kernels"], "name", "calls", "min_ns") == [("k", 1, 100)]
    assert len(report["unfinished"]) == 100
    assert pick(report["unfinished"][:3], "pid", "name", "status", "submit_ns") == [
        (100, "k", "in_flight", str(T0 + 500)),
        (100, "lost", "completion_not_seen", str(T0 + 600)),
        (100, "k", "untimed", str(T0 + 200)),
    ]
    assert report["unfinished_totals"] == {"in_flight": 1, "completion_not_seen": 1, "untimed": 200}
    assert "1 in flight, 1 completion not seen, 200 untimed" in rocprofctl("report", path).stdout


def test_what_is_missing_is_said_and_the_report_still_printed(capture):
    process = capture.process()
    process.kernel("k", 0, 100)
    process.add(Kind.QUEUE, 0, 0, queue_id=4, gpu_id=made.gpu_id(1), status=1)
    capture.completeness = {
        "complete": False,
        "problems": ["pid 200 has no agent."],
        "processes": [{"process": {"pid": 100}}, {"process": {"pid": 200}, "gaps": [1]}],
    }
    path = capture.write()

    result = rocprofctl("report", path, status=3)
    assert "incomplete: pid 200 has no agent." in result.stderr
    assert "2 processes expected, 1 seen." in result.stdout
    assert "Queue 4 of pid 100 on GPU 1 is untraced (cooperative)" in result.stdout
    report = json_of("report", path, status=3)
    assert report["completeness"]["problems"] == ["pid 200 has no agent."]
    assert pick(report["untraced_queues"], "queue_id", "reason") == [(4, "cooperative")]
    assert len(report["kernels"]) == 1


def test_an_empty_capture_gives_its_reason(capture):
    capture.completeness = {"empty_reason": "no process matched"}
    assert "no process matched" in rocprofctl("report", capture.write(), status=3).stderr


def test_cut_damaged_and_foreign_files(capture):
    process = capture.process()
    for time in range(3):
        process.kernel("k", time, time + 1)
    path = capture.write(records_per_block=1)
    whole = path.read_bytes()
    last_block = whole.rindex(b"RBLK")

    path.write_bytes(whole[:last_block - 1])
    assert json_of("report", path, status=3)["kernels"][0]["calls"] == 2
    assert "cut off" in rocprofctl("report", path, status=3).stdout
    path.write_bytes(whole[:last_block - 1] + b"\xee" + whole[last_block:])
    assert "checksum is wrong" in rocprofctl("report", path, status=1).stderr
    path.write_text("Kind,Agent_Id\n")
    assert "not a rocprofd capture" in rocprofctl("report", path, status=1).stderr


def test_busy_time_counts_overlap_once_whatever_the_order(capture):
    chance, busy = random.Random(2), set()
    processes = [capture.process(100), capture.process(200)]
    for _ in range(3000):
        start = chance.randrange(100_000)
        end = start + chance.randrange(1, 50)
        chance.choice(processes).kernel("k", start, end, start - chance.randrange(20_000))
        busy.update(range(start, end))

    capture.span = (-20_000, 200_000)
    gpus = json_of("report", capture.write(records_per_block=50))["gpus"]
    idle = 220_000 - len(busy)
    assert pick(gpus, "busy_ns", "idle_ns") == [(len(busy), idle), (0, 0)]


def test_processes_that_share_gpus_only_through_a_third_are_read_together(capture):
    first, second, apart, both = (capture.process(pid) for pid in (100, 200, 300, 400))
    for step in range(0, 600_000, 1000):
        first.kernel("k", step, step + 200, gpu=0)
        second.kernel("k", step, step + 300, gpu=1)
        apart.kernel("k", step, step + 50, gpu=2)
        for gpu in (0, 1):
            both.kernel("k", step + 100, step + 400 + gpu, gpu=gpu)
    gpus = json_of("report", capture.write(records_per_block=100))["gpus"]
    assert [gpu["busy_ns"] for gpu in gpus] == [600 * 400, 600 * 401, 600 * 50]


def test_gaps_say_what_the_launching_thread_did(capture):
    process = capture.process()
    process.marker("step", 0, 20 * MS)
    process.kernel("long", 0, 2 * MS)
    process.kernel("beside", 1 * US, 1 * MS, queue_id=2)
    process.marker("load_batch", 3 * MS, 11 * MS)
    process.call("hipMalloc", 4 * MS, 5 * MS)
    process.call("hipDeviceSynchronize", 0, 20 * MS, thread_id=101)
    process.kernel("next", 12 * MS, 13 * MS, 11 * MS)
    process.kernel("queued", 14 * MS, 15 * MS, 11 * MS + 1)
    path = capture.write(records_per_block=1)

    gaps = json_of("report", path)["gaps"]
    assert pick(gaps, "start_ns", "duration_ns", "previous_kernel", "next_kernel") == [
        (str(T0 + 2 * MS), 10 * MS, "long", "next"),
        (str(T0 + 13 * MS), 1 * MS, "next", "queued"),
    ]
    host = pick(gaps[0]["host"], "name", "overlap_ns")
    assert host == [("load_batch", 8 * MS), ("hipMalloc", MS)]
    text = rocprofctl("report", path).stdout
    assert '"load_batch" 80%, hipMalloc 10%' in text
    assert re.search("queued +next kernel already queued", text)


def test_launch_latency_leaves_out_kernels_that_waited_for_others(capture):
    process = capture.process()
    process.kernel("k", 10, 1000, submit=0)
    process.kernel("k", 1005, 2000, submit=5)
    process.kernel("k", 3030, 4000, submit=3000)

    report = json_of("report", capture.write())
    assert pick([report["launch_latency"], report["queue_wait"]], "calls", "min_ns", "max_ns") == [
        (2, 10, 30),
        (3, 10, 1000),
    ]


def test_ranges_get_the_kernels_launched_inside_them(capture):
    process = capture.process()
    process.marker("forward", 10, 20)
    process.marker("step", 0, 100)
    process.marker("request", 0, 100, made.PROCESS_RANGE)
    process.kernel("inner", 1000, 1001, submit=15)
    process.kernel("outer", 2000, 2010, submit=50)
    process.kernel("other thread", 3000, 3100, submit=15, thread_id=101)
    process.kernel("later", 4000, 5000, submit=150)

    ranges = json_of("report", capture.write())["ranges"]
    assert pick(ranges, "name", "total_ns", "kernel_calls", "kernel_ns") == [
        ("request", 100, 3, 111),
        ("step", 100, 2, 11),
        ("forward", 10, 1, 1),
    ]


def test_endless_marker_texts_share_a_row(capture):
    process = capture.process()
    for step in range(10_050):
        process.marker(f"step {step}", step, step + 1)
    ranges = json_of("report", capture.write())["ranges"]
    assert (len(ranges), pick(ranges[:1], "name", "calls")) == (10_001, [("(other markers)", 50)])


def add_job(capture, ranks, slow=None, late=None):
    """Steps of equal length on every rank, since the quick ranks wait in the collective."""
    chance = random.Random(3)
    for rank in range(ranks):
        process = capture.process(900 - rank, rank)
        for step in range(50):
            start = step * 2 * MS + (400 * US if rank == late else 0)
            end = start + int(MS * chance.uniform(0.97, 1.03) * (1.3 if rank == slow else 1))
            process.kernel("gemm", start, end, gpu=rank)
            process.kernel("ncclDevKernel_Generic", end, step * 2 * MS + 1500 * US, gpu=rank)


@pytest.mark.parametrize(
    "ranks, fault, expected",
    [
        (8, {}, []),
        (8, {"slow": 5}, [(5, "slow_kernels")]),
        (2, {"slow": 0}, [(0, "slow_kernels")]),
        (8, {"late": 2}, [(2, "late_to_collectives")]),
    ],
)
def test_stragglers_are_named(tmp_path, ranks, fault, expected):
    capture = MadeCapture(tmp_path / "job.rocap", gpus=ranks)
    add_job(capture, ranks, **fault)
    path = capture.write()

    rows = json_of("report", path, "--by", "rank")["ranks"]
    assert [row["rank"] for row in rows] == list(range(ranks))
    assert pick([row for row in rows if row["straggler"]], "rank", "straggler") == expected
    if "slow" in fault:
        assert rows[fault["slow"]]["slowdown"] == pytest.approx(0.3, abs=0.02)
    named = re.findall(r"Straggler: rank (\d)", rocprofctl("report", path, "--by", "rank").stdout)
    assert named == [str(rank) for rank, _ in expected]
    found = [f["subject"] for f in json_of("report", path)["findings"] if f["kind"] == "straggler"]
    assert found == [f"rank {rank} (pid {900 - rank})" for rank, _ in expected]


def add_ranks(capture, lengths, ranked=True):
    for rank, its_lengths in enumerate(lengths):
        process = capture.process(100 + rank, rank if ranked else None)
        for step, length in enumerate(its_lengths):
            process.kernel("k", step * 10 * US, step * 10 * US + length, gpu=rank)


def test_a_straggler_without_a_rank_is_named_by_pid(capture):
    add_ranks(capture, [[100] * 5, [150] * 5], ranked=False)
    path = capture.write()
    assert "Straggler: pid 101." in rocprofctl("report", path, "--by", "rank").stdout
    assert json_of("report", path)["findings"] == [], "they may be unrelated"


@pytest.mark.parametrize(
    "lengths",
    [
        [[100], [150]],
        [[100] * 50, [5000] * 4 + [100] * 46],
        [[100] * 50, [100] * 25 + [5000] + [100] * 24],
        [[50, 150] * 5, [70, 170] * 5],
        [[length] * 50 for length in (85, 90, 95, 100, 105, 110, 115)],
    ],
    ids=["one call", "start-up", "one stall", "within noise", "all differ"],
)
def test_no_straggler_is_named_for(tmp_path, lengths):
    capture = MadeCapture(tmp_path / "job.rocap", gpus=len(lengths))
    add_ranks(capture, lengths)
    ranks = json_of("report", capture.write(), "--by=rank")["ranks"]
    assert [rank["straggler"] for rank in ranks] == [None] * len(lengths)


def test_ranks_are_compared_on_like_shapes(capture):
    first, last = capture.process(100, 0), capture.process(101, 1)
    for start in range(0, 20 * MS, MS):
        for layer in range(start, start + 400, 100):
            first.kernel("gemm", layer, layer + 100, grid_x=64)
        last.kernel("gemm", start, start + 100, gpu=1, grid_x=64)
        last.kernel("gemm", start + 100, start + 400, gpu=1, grid_x=192)
    ranks = json_of("report", capture.write(), "--by=rank")["ranks"]
    assert pick(ranks, "slowdown", "straggler") == [(0, None), (0, None)]


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("--from 3ms", "hung late middle"),
        ("--to 500us", "early()"),
        ("--from 1.5ms --to 2.5ms", "hung middle"),
        ("--pid 200", "late"),
        ("--pid 100,200 --gpu 1", "middle"),
        ("--rank 1", "late"),
        ("--gpu 0000:0B:00.0", "middle"),
        ("--kernel ^_Z5|late", "early() late"),
        ("--kernel l --kernel-exclude-regex y\\(", "late middle"),
    ],
)
def test_filters(varied, flags, expected):
    report = json_of("report", *flags.split(), varied)
    names = [row["name"] for row in report["kernels"] + report["unfinished"]]
    assert sorted(names) == expected.split()


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ("--pid 7", 1, "no pid 7; it has 100, 200"),
        ("--rank 7", 1, "no rank 7; it has 0, 1"),
        ("--gpu 7", 1, "no GPU 7; it has 0 (0000:0a:00.0), 1"),
        ("--kernel (", 2, "not a regular expression"),
        ("--from 2s --to 1s", 2, "--to is earlier than --from"),
        ("--from soon", 2, "not a duration"),
        ("--kernel absent", 3, "passes the filters"),
    ],
)
def test_filters_that_select_nothing_say_why(varied, flags, status, message):
    assert message in rocprofctl("report", varied, *flags.split(), status=status).stderr


def test_awkward_names_stay_text(capture):
    process = capture.process()
    process.kernel(made.AWKWARD_NAME, 0, 10)
    process.kernel(made.AWKWARD_NAME, 50, 60)
    process.kernel(made.AWKWARD_NAME, 70, 70, status=made.IN_FLIGHT)
    process.marker(made.AWKWARD_NAME[:4096], 0, 60)
    path = capture.write()

    text, as_json = (rocprofctl("report", path, *flags).stdout for flags in ([], ["--json"]))
    assert (text + as_json).replace("\n", "").isprintable()
    assert max(map(len, text.splitlines())) < 200
    full_name = made.AWKWARD_NAME.replace(b"\xff\xfe", b"??").decode()
    assert json_of("report", path)["kernels"][0]["name"] == full_name


@pytest.mark.parametrize(
    "gap, words",
    [
        ("GAP_CORRUPT_DATA", "corrupt data"),
        ("GAP_UNREAD", "unread records"),
        ("GAP_CODE_MISSING", "code objects"),
        (99, "unknown"),
    ],
)
def test_what_a_process_lacks_is_put_into_words(capture, gap, words):
    process = capture.process()
    process.kernel("survivor", 0, 10)
    account = {"process": process.message, "gaps": [gap]}
    capture.completeness = {"complete": False, "processes": [account]}
    text = rocprofctl("report", capture.write(), status=3).stdout
    assert f"100 train 0 0 0 {words}" in " ".join(text.split())
