"""`report --by step`: where steps come from, how long they take and what they are made of."""

import re
import statistics

import pytest

from support import code_objects
from support import made_capture as made
from support.ground_truth import assert_steps_equal_log
from support.made_capture import MS, T0, US, json_of, rocprofctl
from support.record_kinds import Kind
from support.runtime import DEFAULT


def steps_of(path, *flags):
    (steps,) = json_of("report", path, "--by", "step", *flags)["steps"]
    return steps


def lengths(steps):
    return [step["duration_ns"] for step in steps["each"]]


def launch(process, names, now, **fields):
    """The host launches a kernel every 2 us, and each runs for 10 us. Returns when all have."""
    for index, name in enumerate(names):
        start = now + index * 10 * US
        process.kernel(name, start, start + 10 * US, submit=now + index * 2 * US, **fields)
    return now + len(names) * 10 * US


def train(process, steps=20, stall_at=7):
    """Each step loads for 1 ms and computes for 5 ms, long after its range has ended."""
    now = 0
    process.marker("epoch 0", 0, 10_000 * MS)
    for step in range(steps):
        loaded = now + (31 if step == stall_at else 1) * MS
        process.marker(f"step {step}", now, loaded + 100 * US)
        process.marker("load_batch", now, loaded)
        process.marker("optimizer.step", loaded + 50 * US, loaded + 90 * US)
        process.kernel("gemm", loaded, loaded + 3 * MS)
        # As PyTorch's backward pass is, this is launched by another thread.
        process.kernel("attn_bwd", loaded + 3 * MS, loaded + 4 * MS, loaded + US, thread_id=101)
        process.kernel("adam", loaded + 4 * MS, loaded + 5 * MS, loaded + 60 * US)
        now = loaded + 5 * MS


def test_steps_come_from_markers_and_take_the_devices_time(capture):
    train(capture.process())
    path = capture.write(records_per_block=7)

    steps = steps_of(path)
    assert (steps["source"], steps["source_name"]) == ("markers", "step #")
    assert lengths(steps) == [6 * MS] * 7 + [36 * MS] + [6 * MS] * 12
    assert (steps["time"]["calls"], steps["time"]["total_ns"]) == (20, 150 * MS)
    (outlier,) = steps["outliers"]
    assert (outlier["marker"], outlier["start_ns"]) == ("step 7", str(T0 + 42 * MS))
    assert (outlier["busy_ns"], steps["outlier_count"]) == (5 * MS, 1)

    typical = steps["typical"]
    assert (typical["duration_ns"], typical["kernel_calls"]) == (6 * MS, 3)
    families = {each["family"]: each["total_ns"] for each in typical["families"]}
    assert families == {"gemm": 3 * MS, "attention": MS, "other": MS}
    idle = [(each["cause"], each["detail"], each["total_ns"]) for each in typical["idle"]]
    assert idle == [("host", "load_batch", MS)]

    text = rocprofctl("report", path, "--by", "STEP").stdout
    assert "A typical step takes 6.00 ms, with 3 kernels and the GPU busy for 83% of it." in text
    assert re.search(r'16\.7% +- +idle: host code in "load_batch"', text)
    assert re.search(r"36\.0 ms +6\.00x +3 +5\.00 ms +step 7\n", text)
    assert "step 19\n" in rocprofctl("report", path, "--by=step", "--top=0").stdout


def test_a_step_that_never_ended_is_not_counted(capture):
    process = capture.process()
    train(process, steps=4)
    process.marker("step 4", 24 * MS, 24 * MS, status=made.IN_FLIGHT)
    process.kernel("gemm", 25 * MS, 28 * MS)
    assert lengths(steps_of(capture.write())) == [6 * MS] * 4


def test_marks_may_begin_steps(capture):
    process = capture.process()
    for step in range(5):
        process.marker(f"iteration {step}", step * MS, step * MS, made.MARK)
        launch(process, "ab", step * MS)
    assert lengths(steps_of(capture.write())) == [20 * US] + [MS] * 4


def test_requests_that_overlap_are_not_steps(capture):
    process = capture.process()
    for step in range(20):
        process.marker(f"request {step}", step * MS, (step + 5) * MS, made.PROCESS_RANGE)
        launch(process, "abc", step * MS)
    assert steps_of(capture.write())["source"] == "period"


@pytest.mark.parametrize("graphs, source", [(1, "graph_launches"), (3, "period")])
def test_each_launch_of_a_graph_is_a_step_unless_it_is_a_piece_of_one(capture, graphs, source):
    process = capture.process()
    for step in range(10):
        now = step * MS
        for graph in range(1, graphs + 1):
            ids = {"graph_id": graph, "hip_correlation_id": 10 * step + graph}
            now = launch(process, [f"k{graph}"] * 2, now, **ids)
    steps = steps_of(capture.write())
    assert (steps["source"], lengths(steps)[-8:]) == (source, [MS] * 8)


LAYERS = ["norm", "gemm", "attn", "gemm"] * 12


@pytest.mark.parametrize(
    "token",
    [["embed", *LAYERS, "sample"], [*LAYERS, "norm", "gemm"], LAYERS],
    ids=["own kernels", "no kernel of its own", "only a pause"],
)
def test_the_period_is_the_tokens_and_not_the_layers_or_the_requests(capture, token):
    process, now = capture.process(), 0
    for _ in range(10):
        for step in range(12):
            launch(process, ["prefill"] * (step == 0) + token, now)
            now += MS
    steps = steps_of(capture.write())
    assert (steps["source"], steps["typical"]["kernel_calls"]) == ("period", len(token))
    assert steps["typical"]["duration_ns"] == MS and 110 <= len(steps["each"]) <= 120


def test_a_host_that_never_waits_has_the_longest_frequent_period(capture):
    launch(capture.process(), (["embed", *LAYERS, "loss"] * 10 + ["log"]) * 3, 0)
    steps = steps_of(capture.write())
    assert (steps["source_name"], len(steps["each"])) == ("embed", 30)
    assert steps["typical"]["duration_ns"] == 500 * US


def test_no_steps_are_made_up_and_the_user_may_name_them(capture):
    process = capture.process()
    process.marker("phase", 0, 1)
    process.marker("phase", MS, MS + 1)
    launch(process, "abcd", 0)
    launch(process, "efgb", MS)
    launch(process, "hij", 2 * MS)
    path = capture.write()

    assert json_of("report", path, "--by=step")["steps"] == []
    assert "with --step-at REGEX" in rocprofctl("report", path, "--by=step").stdout
    by_kernel = steps_of(path, "--step-at", "^b$")
    assert (by_kernel["source"], by_kernel["each"][0]["kernel_calls"]) == ("kernel", 6)
    assert steps_of(path, "--step-at", "pha")["source"] == "markers"
    assert "matches --step-at" in rocprofctl("report", path, "--step-at", "absent").stdout
    assert "not a regular" in rocprofctl("report", path, "--step-at", "(", status=2).stderr


def test_a_step_claims_no_idle_time_for_what_was_not_seen(capture):
    process = capture.process()
    train(process)
    process.dropped[Kind.KERNEL_DISPATCH] = 1
    (steps,) = json_of("report", capture.write(), "--by=step", status=3)["steps"]
    assert (steps["typical"]["idle"], steps["typical"]["busy_is_lower_bound"]) == ([], True)


def test_a_real_run_has_50_steps_and_is_bound_by_collectives(capture, shared_data):
    made.add_mi350x_run(capture.process(), shared_data)
    report = json_of("report", capture.write(), "--by=step")
    (steps,) = report["steps"]
    assert steps["typical"]["kernel_calls"] == 822 and len(steps["each"]) in (49, 50)
    assert statistics.median(lengths(steps)) == pytest.approx(38 * MS, rel=0.05)
    kinds = [finding["kind"] for finding in report["findings"]]
    assert kinds[:2] == ["step", "collectives"] and kinds[-1] == "start_up"


def test_the_steps_of_a_replay_equal_the_devices_log(product, shared_data, tmp_path):
    recording = shared_data / "mi350x-run"
    code = code_objects.assemble_recording(recording, tmp_path / "replay.hsaco")
    command = DEFAULT.program("hsa_replay"), recording, code
    capture, _ = product.run(*command, flags=["--kernel-trace"], kernel_times=["kernarg"])
    steps = steps_of(capture.path)
    assert steps["typical"]["kernel_calls"] == 822 and len(steps["each"]) in (49, 50)
    assert_steps_equal_log(steps, product.node.dispatches())


def test_the_steps_of_a_real_graph_equal_the_devices_log(product, runtime):
    capture, _ = product.run(runtime.program("hip_graph"), "12", kernel_times=["backward=2ms"])
    steps = steps_of(capture.path)
    assert (steps["source"], len(steps["each"])) == ("graph_launches", 12)
    assert_steps_equal_log(steps, product.node.dispatches())
