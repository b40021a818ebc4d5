"""How HSA and HIP calls, allocations, copies and markers are recorded."""

import signal
from collections import Counter

import pytest

from support import paths
from support.ground_truth import TOLERANCE_NS
from support.marking import marking
from support.runtime import DEFAULT, ROCM7


def span(row):
    return int(row["Start_Timestamp"]), int(row["End_Timestamp"])


def contains(outer, inner, slack=0):
    return span(outer)[0] - slack <= span(inner)[0] and span(inner)[1] <= span(outer)[1] + slack


def functions(capture, name="hsa_api_trace"):
    return Counter((row["Domain"], row["Function"]) for row in capture.rows(name))


@pytest.mark.parametrize(
    "flags, domains",
    [
        (["--hsa-trace"], {"CORE", "AMD_EXT", "IMAGE_EXT"}),
        (["--hsa-image-trace"], {"IMAGE_EXT"}),
        (["--sys-trace", "--hsa-core-trace=no"], {"AMD_EXT", "IMAGE_EXT"}),
    ],
)
def test_hsa_tables(product, runtime, flags, domains):
    capture, _ = product.run(runtime.program("hsa_habits"), "images", flags=flags)
    calls = functions(capture)
    assert {domain for domain, _ in calls} == {f"HSA_{domain}_API" for domain in domains}
    assert calls["HSA_IMAGE_EXT_API", "hsa_ext_image_get_capability"] == 1


@pytest.mark.acceptance
def test_operations_narrow_the_calls(product, runtime):
    flags = ["--hsa-trace", "--operations", "HSA_QUEUE_CREATE, hsa_executable_*oy"]
    capture, _ = product.run(runtime.program("hsa_habits"), "images", flags=flags)
    assert functions(capture) == {
        ("HSA_CORE_API", "hsa_queue_create"): 1,
        ("HSA_CORE_API", "hsa_executable_destroy"): 1,
    }
    assert capture.rows("kernel_trace") == []


def test_excluded_operations_are_left_out_of_that_session_alone(product):
    product.start_daemon()
    whole = product.start("--hsa-trace")
    less = product.start("--hsa-trace", "--exclude-operations=HSA_*_get_info,hsa_queue_create")
    one = product.start("--hsa-trace", "--operations=hsa_queue_*e", "--exclude-operations=*_cas_*")
    product.spawn(DEFAULT.program("hsa_habits"), "allocate").finish()
    calls = functions(product.stop_and_fetch(whole))
    left_out = {key for key in calls if key[1].endswith(("_get_info", "hsa_queue_create"))}
    assert len(left_out) > 2
    assert functions(product.stop_and_fetch(less)) == {k: calls[k] for k in calls.keys() - left_out}
    assert ("HSA_CORE_API", "hsa_queue_create") in functions(product.stop_and_fetch(one))

    for flags, problem in (
        (["--hsa-trace", "--exclude-operations=hsa_nothing"], "'hsa_nothing' matches no"),
        (["--hsa-trace", "--exclude-operations=hipMalloc"], "add --hsa-trace, --hip-trace or"),
        (["--hip-trace", "--exclude-operations=*"], "leave no function"),
    ):
        assert problem in product.error("session", "start", *flags, status=2)


def test_arguments_reach_perfetto_only_when_asked_for(product, runtime, tmp_path):
    product.start_daemon()
    sessions = [product.start("--hsa-trace", "--arguments"), product.start("--hsa-trace")]
    product.spawn(runtime.program("hsa_habits"), "allocate").finish()
    traces = []
    for session in sessions:
        trace = tmp_path / f"{session}.pftrace"
        product.ctl("export", product.stop_and_fetch(session).path, "-f", "pftrace", "-o", trace)
        traces.append(trace.read_bytes())
    assert b"private_segment_size" in traces[0] and b"private_segment_size" not in traces[1]


def test_allocations_and_frees(product, runtime):
    flags = ["--memory-allocation-trace", "--hsa-amd-trace"]
    capture, run = product.run(runtime.program("hsa_habits"), "allocate", flags=flags)
    address = int(run.stdout.split()[0], 16)
    rows = capture.rows("memory_allocation_trace")
    made, freed = [row for row in rows if int(row["Address"], 16) == address]
    assert (made["Operation"], made["Agent_Id"], int(made["Allocation_Size"])) == (
        "MEMORY_ALLOCATION_ALLOCATE",
        "Agent 1",
        3 << 20,
    )
    assert freed["Operation"] == "MEMORY_ALLOCATION_FREE"
    calls = {row["Correlation_Id"]: row for row in capture.rows("hsa_api_trace")}
    assert calls[made["Correlation_Id"]]["Function"] == "hsa_amd_memory_pool_allocate"
    assert contains(calls[made["Correlation_Id"]], made)


def test_copies_of_both_entry_points(product, runtime):
    product.node.gpus = 2
    flags = ["--memory-copy-trace", "--hsa-amd-trace", "--hsa-core-trace"]
    capture, _ = product.run(runtime.program("hsa_copy"), flags=flags)
    calls = {row["Correlation_Id"]: row for row in capture.rows("hsa_api_trace")}
    entry_points = {"hsa_amd_memory_async_copy"}
    if runtime.version != "5.2.3":
        entry_points.add("hsa_amd_memory_async_copy_on_engine")
    copying = {key for key, call in calls.items() if call["Function"] in entry_points}
    copies = sorted(capture.rows("memory_copy_trace"), key=span)

    assert sorted(copy["Correlation_Id"] for copy in copies) == sorted(copying)
    assert {calls[key]["Function"] for key in copying} == entry_points
    assert [
        (c["Direction"], c["Source_Agent_Id"], c["Destination_Agent_Id"]) for c in copies[:4]
    ] == [
        ("MEMORY_COPY_HOST_TO_DEVICE", "Agent 0", "Agent 1"),
        ("MEMORY_COPY_DEVICE_TO_DEVICE", "Agent 1", "Agent 1"),
        ("MEMORY_COPY_DEVICE_TO_DEVICE", "Agent 1", "Agent 2"),
        ("MEMORY_COPY_DEVICE_TO_HOST", "Agent 2", "Agent 0"),
    ]
    for copy in copies:
        assert span(calls[copy["Correlation_Id"]])[0] <= span(copy)[0] + TOLERANCE_NS
    # The program waits for each of the first eight before it asks for the next.
    for copy, following in zip(copies[:8], copies[1:]):
        assert span(copy)[1] <= span(calls[following["Correlation_Id"]])[0] + TOLERANCE_NS


@pytest.mark.acceptance
def test_copies_are_timed_although_the_program_never_asks_for_times(product):
    capture, _ = product.run(paths.BIN / "rocprofd-example", flags=["--memory-copy-trace"])
    report = capture.report()
    assert report["unfinished"] == []
    copied = {copy["name"]: (copy["calls"], int(copy["bytes"])) for copy in report["copies"]}
    assert copied["MEMORY_COPY_HOST_TO_DEVICE"] == (20, 20 * 256 * 1024)


@pytest.mark.acceptance
def test_hip_calls_are_tied_to_their_dispatches(product, runtime):
    capture, _ = product.run(runtime.program("hip_graph"), "7", flags=["--runtime-trace"])
    rows = capture.rows("hip_api_trace")
    counted = Counter(row["Function"] for row in rows)
    assert counted == {
        "hipMalloc": 1,  # The call that starts the runtime.
        "hipHostMalloc": 2,
        "hipStreamCreate": 1,
        "hipStreamBeginCapture": 1,
        "hipMemcpyAsync": 2,
        "hipLaunchKernel": 3,
        "hipStreamEndCapture": 1,
        "hipGraphInstantiate": 1,
        "hipGraphLaunch": 7,
        "hipStreamSynchronize": 7,
        "hipGraphExecDestroy": 1,
        "hipGraphDestroy": 1,
        "hipStreamDestroy": 1,
        "hipHostFree": 2,
        "hipFree": 1,
    }
    launches = {row["Correlation_Id"] for row in rows if row["Function"] == "hipGraphLaunch"}
    ours = [row for row in capture.rows("kernel_trace") if "rocclr" not in row["Kernel_Name"]]
    assert Counter(row["Correlation_Id"] for row in ours) == dict.fromkeys(launches, 3)
    assert {row["Stream_Id"] for row in ours} == {"1"}


def test_markers_and_hip_calls_of_a_privately_loaded_library(product, runtime, processes):
    command = (*map(runtime.program, ("module_host", "libmarked_module.so")), "RunMarkedSteps")
    capture, run = product.run(*command, flags=["--runtime-trace"])
    assert run.stdout == processes.run(product.node.command(*command))
    assert "roctx stop 1" in run.stdout or runtime == ROCM7  # There it is AMD's own ROCTx.

    markers = sorted(capture.rows("marker_api_trace"), key=span)
    outer, across, *steps, mark = markers
    assert [marker["Function"] for marker in markers] == [
        "before the first GPU call",
        "across threads",
        *["step"] * 3,
        'a "quoted", mark',
    ]
    assert all(contains(outer, marker) for marker in markers)
    assert contains(across, mark) and span(mark)[0] == span(mark)[1]
    calls = {row["Correlation_Id"]: row for row in capture.rows("hip_api_trace")}
    kernels = [row for row in capture.rows("kernel_trace") if row["Kernel_Name"] == "step(int*)"]
    for step, kernel in zip(steps, kernels, strict=True):
        launch = calls[kernel["Correlation_Id"]]
        assert launch["Function"] == "hipLaunchKernel"
        assert contains(step, launch) and contains(step, kernel, TOLERANCE_NS)
    (left_open,) = capture.report()["unfinished"]
    assert left_open["name"] == "never closed"


@pytest.mark.acceptance
def test_a_forked_child_does_not_repeat_its_parents_early_markers(product):
    capture, _ = product.run(
        *marking(
            "c.roctxMarkA(b'parent')",
            "child = os.fork()",
            "child or c.roctxMarkA(b'child')",
            "hsa.hsa_init()",
            "child and os.wait()",
        )
    )
    markers = capture.rows("marker_api_trace")
    assert sorted(marker["Function"] for marker in markers) == ["child", "parent"]
    assert all(marker["Thread_Id"] == marker["Process_Id"] for marker in markers)


def test_a_range_end_that_meets_a_full_ring_is_reported(product):
    product.start_daemon("--ring-size", "512KB")
    markers, _ = product.start("--marker-trace"), product.start("--hsa-trace")
    program = product.spawn(
        *marking(
            "hsa.hsa_init(); c.roctxRangePushA(b'step'); print('ready'); input()",
            "for _ in range(20000): hsa.hsa_signal_destroy(None)",
            "c.roctxRangePop(); print('ok')",
        )
    )
    program.expect("ready")
    product.daemon.freeze()
    program.tell("go on")
    product.daemon.send_signal(signal.SIGCONT)
    assert "ends of some ranges" in product.error("session", "stop", markers, status=3)


def test_a_program_that_closes_the_agents_socket_loses_nothing_silently(product):
    product.start_daemon()
    session = product.start("--marker-trace")
    lines = ("hsa.hsa_init(); os.closerange(3, 999)", "for _ in range(99999): c.roctxMarkA(b'x')")
    product.spawn(*marking(*lines, "os._exit(0)")).finish()
    product.client("session", "stop", session).wait()
    completeness = product.show(session)["completeness"]
    problems = " ".join(completeness.get("problems", []))
    assert completeness["produced"] == "99999" or "lost its connection" in problems
