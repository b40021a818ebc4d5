"""`report` and `diff` claim no idle time for what was not seen."""

import re

import pytest

from support import made_capture as made
from support.made_capture import T0, MadeCapture, gpu_id, json_of, rocprofctl
from support.record_kinds import Kind
from support.scripted_agent import Unseen

COOPERATIVE, REFUSED, SDMA = 1, 2, 3


def times_of(rows):
    return [(row["busy_ns"], row["idle_ns"], row["unknown_ns"]) for row in rows]


def add_rank(capture, rank, pause=900):
    """Adds a rank that runs four kernels of 100 ns on a GPU of its own."""
    process = capture.process(100 + rank, rank)
    process.message["gpu_ids"] = [gpu_id(rank)]
    process.add(Kind.QUEUE, 0, 0, queue_id=1, gpu_id=gpu_id(rank))
    for start in range(10, 4 * (100 + pause), 100 + pause):
        process.kernel(f"k{rank}", start, start + 100, submit=start - 10, gpu=rank)
    return process


@pytest.mark.parametrize("loss", [*Unseen.__members__, "drops"])
def test_the_gpus_of_a_process_that_lacks_work_have_no_idle_time(capture, loss):
    blind, _ = add_rank(capture, 0), add_rank(capture, 1)
    if loss == "drops":
        blind.dropped[Kind.KERNEL_DISPATCH] = 1
        blind.message["gpu_ids"].append(gpu_id(1))  # It has no queue there.
    else:
        blind.gaps = [loss]
    path = capture.write()

    report = json_of("report", path, "--by=rank", status=3)
    assert times_of(report["gpus"]) == times_of(report["ranks"]) == [(400, 0, 2710), (400, 2710, 0)]
    assert [gpu["busy_is_lower_bound"] for gpu in report["gpus"]] == [True, False]
    assert [gap["gpu"] for gap in report["gaps"]] == [1, 1, 1]
    assert {k["name"]: k["idle_before_ns"] for k in report["kernels"]} == {"k0": 0, "k1": 2700}
    assert (report["launch_latency"]["calls"], report["queue_wait"]["calls"]) == (4, 8)

    text = rocprofctl("report", path, status=3).stdout
    assert re.search(r">= 400 ns +unknown +>= 12.9%", text) and "unseen on GPU 0, so" in text
    page = path.with_suffix(".html")
    rocprofctl("export", path, "-f", "html", "-o", page, status=3)
    assert page.read_text().count("≥ 12.9% busy") == 1 and "unseen on GPU 0" in page.read_text()


def test_a_process_that_was_not_recorded_blinds_its_gpu_unless_it_is_filtered_out(capture):
    add_rank(capture, 0)
    stranger = capture.process(300)
    stranger.message["gpu_ids"], stranger.gaps = [gpu_id(0)], ["GAP_NO_AGENT"]
    path = capture.write()
    assert json_of("report", path, status=3)["gaps"] == []
    assert len(json_of("report", path, "--pid=100", status=3)["gaps"]) == 3


def test_the_time_of_kernels_that_a_filter_leaves_out_is_not_idle(capture):
    add_rank(capture, 0).kernel("other", 200, 900)
    path = capture.write()
    assert times_of(json_of("report", path)["gpus"])[0] == (1100, 2010, 0)
    report = json_of("report", path, "--kernel=k0")
    assert (times_of(report["gpus"])[0], report["gaps"]) == ((400, 0, 2710), [])
    assert "A filter leaves kernels out" in rocprofctl("report", path, "--kernel=k0").stdout


def test_other_losses_leave_idle_time_alone(capture):
    process = add_rank(capture, 0)
    process.marker("step", 0, 1)
    process.gaps, process.dropped[Kind.MARKER] = ["GAP_RANGE_ENDS_DROPPED"], 5
    process.add(Kind.QUEUE, 0, 0, queue_id=4, gpu_id=gpu_id(0), status=SDMA)
    path = capture.write()
    assert times_of(json_of("report", path, status=3)["gpus"])[0] == (400, 2710, 0)
    assert "untraced (sdma), so its copies are" in rocprofctl("report", path, status=3).stdout


@pytest.mark.parametrize(
    "release, queue_status, status",
    [("0.1.0", COOPERATIVE, 3), ("0.1.0", REFUSED, 3), ("0.1.0", 0, 0), ("0.2.0", REFUSED, 0)],
)
def test_the_first_release_had_no_gap_for_an_untraced_queue(capture, release, queue_status, status):
    process = add_rank(capture, 0)
    process.message["agent_version"] = release
    process.add(Kind.QUEUE, 0, 0, queue_id=4, gpu_id=gpu_id(0), status=queue_status)
    report = json_of("report", capture.write(), status=status)
    assert len(report["gaps"]) == (0 if status else 3)
    assert report["completeness"]["processes"][0]["gaps"] == ["GAP_UNTRACED_QUEUE"] * bool(status)


@pytest.mark.parametrize("status", [made.UNTIMED, made.IN_FLIGHT, made.COMPLETION_NOT_SEEN])
def test_a_dispatch_without_times_may_run_until_the_next_of_its_queue_starts(capture, status):
    process = capture.process()
    process.kernel("first", 0, 100)
    process.kernel("doubted", 300, 300, status=status)
    process.kernel("doubted", 350, 350, status=status)
    process.kernel("beside", 500, 600, queue_id=2)
    process.kernel("next", 1000, 1100, submit=900)
    process.kernel("last", 1500, 1600, submit=1450)
    path = capture.write()

    report = json_of("report", path, "--by=rank")
    assert times_of(report["gpus"])[0] == times_of(report["ranks"])[0] == (400, 600, 600)
    assert report["gpus"][0]["busy_is_lower_bound"]
    assert [(g["start_ns"], g["duration_ns"], g["next_kernel"]) for g in report["gaps"]] == [
        (str(T0 + 1100), 400, "last"),
        (str(T0 + 100), 200, "doubted"),
    ]
    assert (report["launch_latency"]["calls"], report["launch_latency"]["max_ns"]) == (2, 50)
    assert "may have run during 600 ns" in rocprofctl("report", path).stdout


def test_a_dispatch_that_was_submitted_with_it_but_is_earlier_ends_no_doubt(capture):
    process = capture.process()
    process.kernel("earlier", 10, 100, submit=1)
    process.kernel("doubted", 0, 0, status=made.UNTIMED)
    process.kernel("beside", 500, 600, queue_id=2)
    assert times_of(json_of("report", capture.write())["gpus"])[0] == (190, 0, 410)


def test_diff_compares_no_gaps_that_unseen_work_may_fill(tmp_path):
    before, after = (MadeCapture(tmp_path / name) for name in ("before", "after"))
    add_rank(before, 0, pause=100)
    add_rank(after, 0, pause=9000).gaps = ["GAP_UNTRACED_QUEUE"]
    diff = ("diff", before.write(), after.write(), "--threshold=5%")
    found = json_of(*diff, status=3)
    assert (len(found["kernels"]), found["gaps"], found["regressions"]) == (1, [], 0)
    text = rocprofctl(*diff, status=3).stdout
    assert "busy at least 400 ns, idle unknown" in text and "Not compared for 1 kernel" in text
