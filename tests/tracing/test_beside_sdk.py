"""The agent and a stand-in for rocprofiler-sdk in one process: neither spoils the other's view."""

from collections import Counter
from itertools import product as combinations

import pytest

from support.ground_truth import assert_equals_log
from support.runtime import ROCM6, ROCM7, SYSTEM, on
from support.sampling_lab import ALLOW_ALL
from support.stand_ins import (
    ROCM10,
    ROCPROFV3,
    Sdk,
    assert_among,
    assert_same_times,
    rocm10,
    times_in,
)
from support.thread_traces import logged_streams

WORK = ["--kernel-trace", "--memory-copy-trace"]
COPIES_IN_A_ROUND = 2


def beside(queues="legacy inline", states="idle tracing", places="registered last"):
    """Runs the test with each combination as its `sdk`."""
    chosen = list(combinations(queues.split(), states.split(), places.split()))
    return pytest.mark.parametrize("sdk", chosen, ids="-".join, indirect=True)


@pytest.fixture
def sdk(request, tmp_path):
    return Sdk(*request.param, records=tmp_path / "sdk-records")


def times_of(logged):
    return [(dispatch.start_ns, dispatch.end_ns) for dispatch in logged]


def assert_sdk_saw(sdk, logged):
    assert_same_times(sdk.times("dispatch"), times_of(logged) if sdk.state == "tracing" else [])


def assert_both_exact(product, sdk, capture):
    """For one round of hsa_mixed_work. The device logs no copies, so the tools must agree."""
    logged = product.node.dispatches()
    assert_equals_log(capture, logged)
    assert_sdk_saw(sdk, logged)
    copies = times_in(capture, "memory_copy_trace")
    assert len(copies) == COPIES_IN_A_ROUND
    assert_same_times(sdk.times("copy"), copies if sdk.state == "tracing" else [])


@on(ROCM6, ROCM7)
@beside()
def test_both_tools_are_exact(product, runtime, sdk):
    capture, _ = product.run(runtime.program("hsa_mixed_work"), flags=WORK, env=sdk.variables())
    assert_both_exact(product, sdk, capture)


@on(SYSTEM)
@beside(queues="inline", states="tracing")
def test_both_tools_are_exact_on_the_oldest_runtime(product, runtime, sdk):
    capture, _ = product.run(runtime.program("hsa_mixed_work"), flags=WORK, env=sdk.variables())
    assert_both_exact(product, sdk, capture)


@on(ROCM7)
@beside(places="registered")
def test_both_tools_are_exact_on_rocm_10(product, runtime, sdk):
    env = rocm10("described") | sdk.variables(ROCM10)
    capture, _ = product.run(runtime.program("hsa_mixed_work"), flags=WORK, env=env)
    assert_both_exact(product, sdk, capture)


@on(ROCM7)
@beside()
@pytest.mark.parametrize("program", ["hip_streams", "hip_graph"])
def test_both_tools_are_exact_under_hip(product, runtime, sdk, program):
    capture, _ = product.run(runtime.program(program), flags=WORK, env=sdk.variables())
    logged = product.node.dispatches()
    assert_equals_log(capture, logged)
    assert_sdk_saw(sdk, logged)
    # Ours also has the copies that HIP makes with kernels.
    copies = times_in(capture, "memory_copy_trace")
    assert copies
    assert_among(sdk.times("copy"), copies)
    if (program, sdk.state) == ("hip_streams", "tracing"):
        assert sdk.times("copy")


@on(ROCM7)
@beside()
def test_late_sessions_come_and_go(product, runtime, sdk):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_mixed_work"), env=sdk.variables())
    for _ in range(2):
        program.tell("round")
        earlier = len(product.node.dispatches())
        session = product.start("--pid", str(program.pid), *WORK)
        program.tell("round")
        capture = product.stop_and_fetch(session)
        assert_equals_log(capture, product.node.dispatches()[earlier:])
        assert len(capture.rows("memory_copy_trace")) == COPIES_IN_A_ROUND
    program.finish()
    assert_sdk_saw(sdk, product.node.dispatches())
    assert len(sdk.times("copy")) == (5 * COPIES_IN_A_ROUND if sdk.state == "tracing" else 0)


@on(ROCM7)
@beside(states="idle", places="registered")
def test_the_sdk_starts_and_stops_within_a_session(product, runtime, sdk):
    product.start_daemon()
    session = product.start(*WORK)
    program = product.interactive(runtime.program("hsa_mixed_work"), env=sdk.variables())
    profiled = []
    for _ in range(2):
        program.tell("round", "start")
        earlier = len(product.node.dispatches())
        program.tell("round", "stop")
        profiled += product.node.dispatches()[earlier:]
    program.finish()
    capture = product.stop_and_fetch(session)
    assert_equals_log(capture, product.node.dispatches())
    assert len(capture.rows("memory_copy_trace")) == 5 * COPIES_IN_A_ROUND
    assert_same_times(sdk.times("dispatch"), times_of(profiled))


@on(ROCM7)
@beside(states="tracing", places="registered")
def test_a_runtime_that_starts_again_registers_again(product, runtime, sdk):
    capture, _ = product.run(runtime.program("hsa_lifecycle"), flags=WORK, env=sdk.variables())
    logged = product.node.dispatches()
    assert_equals_log(capture, logged)
    assert_sdk_saw(sdk, logged)


@on(ROCM7)
@beside(places="registered")
def test_dispatches_that_share_a_signal_are_counted(product, runtime, sdk):
    capture, _ = product.run(
        runtime.program("hsa_habits"), "overlap", flags=WORK, env=sdk.variables()
    )
    assert_equals_log(capture, product.node.dispatches(), sharing_signals={"relu"})
    # While it traces, the legacy SDK gives each a signal of its own, which may time it for us too.
    if (sdk.queues, sdk.state) != ("legacy", "tracing"):
        assert len(capture.rows("unfinished_trace")) == 3


@on(ROCM6, ROCM7)
@beside("legacy", "idle", "below")
def test_an_idle_sdk_below_the_agent_costs_nothing(product, runtime, sdk):
    capture, _ = product.run(runtime.program("hsa_mixed_work"), flags=WORK, env=sdk.variables())
    assert_both_exact(product, sdk, capture)


@on(ROCM6, ROCM7)
@beside("legacy", "tracing", "below")
def test_a_tracing_sdk_below_the_agent_takes_the_times(product, runtime, sdk):
    capture, _ = product.run(
        runtime.program("hsa_mixed_work"), flags=WORK, env=sdk.variables(), status=3
    )
    logged = product.node.dispatches()
    assert capture.gaps() == ["GAP_TIMES_TAKEN"]
    assert capture.rows("kernel_trace") == []
    unfinished = [row for row in capture.rows("unfinished_trace") if row["Dispatch_Id"]]
    assert Counter((row["Name"], row["Status"]) for row in unfinished) == Counter(
        (dispatch.kernel, "untimed") for dispatch in logged
    )
    assert_among(times_in(capture, "memory_copy_trace"), sdk.times("copy"))
    assert_sdk_saw(sdk, logged)


# ROCr 7.2 aborts on a write as long as its queue, and the SDK adds a barrier for each signal.
@on(ROCM7)
@beside("legacy", "tracing", "last below")
@pytest.mark.parametrize("length", ["40", "64"])
def test_a_long_batch_does_not_end_the_program(product, runtime, sdk, length):
    product.node.read_index = "early"
    is_below = sdk.place == "below"
    capture, _ = product.run(
        runtime.program("hsa_long_batches"),
        length,
        flags=WORK,
        env=sdk.variables(),
        status=3 if is_below else 0,
    )
    logged = product.node.dispatches()
    assert_sdk_saw(sdk, logged)
    assert len(capture.rows("unfinished_trace" if is_below else "kernel_trace")) == len(logged)


@on(ROCM7)
@beside("legacy", "idle", "below")
def test_queues_are_created_one_at_a_time(product, runtime, sdk):
    command = runtime.program("hsa_habits"), "create-queues"
    capture, run = product.run(*command, flags=WORK, env=sdk.variables())
    assert run.stdout == "ok\n"
    assert_equals_log(capture, product.node.dispatches())


def trace_one_kernel(product, runtime, env, status=0):
    product.start_daemon("--att-packets", "builtin")
    program = product.interactive(runtime.program("hsa_interactive"), env=env)
    program.tell("dispatch relu 2")
    session = product.start("--pid", str(program.pid), "--att", "--kernel-include-regex", "matrix")
    program.tell("submit relu 2", "submit matrix_multiply 1", "dispatch relu 2")
    product.await_end(session)
    program.finish()
    return product.fetch(session, status=status)


def assert_traced(product, capture):
    logged = logged_streams(product.node)
    assert logged and all(stream.kernels == ["matrix_multiply"] for stream in logged)
    assert len(capture.report()["thread_trace"]["streams"]) == len(logged)
    assert_equals_log(capture, product.node.dispatches()[4:5])


def sample(lab, runtime, env):
    kernel = lab.kernel()
    lab.start_daemon(*ALLOW_ALL)
    return lab.run(kernel, runtime, env=env)


def assert_sampled(lab):
    capture = lab.record("--pc-sampling-method=host_trap", samples=200)
    dispatches = {row["Dispatch_Id"] for row in capture.rows("pc_sampling_host_trap")}
    assert dispatches & {row["Dispatch_Id"] for row in capture.rows("kernel_trace")}


@on(ROCM7)
@beside()
def test_thread_trace_works(product, runtime, sdk):
    assert_traced(product, trace_one_kernel(product, runtime, sdk.variables()))
    assert_sdk_saw(sdk, product.node.dispatches())


@on(ROCM7)
@beside(places="registered")
def test_counting_works(product, runtime, sdk):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"), env=sdk.variables())
    session = product.start(f"--pid={program.pid}", "--pmc", "SQ_WAVES")
    program.tell("dispatch relu 3")
    rows = product.stop_and_fetch(session).rows("counter_collection")
    assert [float(row["Counter_Value"]) for row in rows] == [4] * 3
    program.finish()
    assert_sdk_saw(sdk, product.node.dispatches())


@on(ROCM7)
@beside(places="registered")
def test_kfd_sampling_works(lab, product, runtime, sdk):
    program = sample(lab, runtime, sdk.variables())
    assert_sampled(lab)
    program.finish()
    assert_sdk_saw(sdk, product.node.dispatches())


THREAD_TRACE = {"ROCPROF_ADVANCED_THREAD_TRACE": "1"}
COUNTERS = {"ROCPROF_COUNTER_COLLECTION": "1"}
SAMPLING = {"ROCPROF_PC_SAMPLING_METHOD": "host_trap"}
LOADED = {"LD_PRELOAD": ROCPROFV3}


@on(ROCM7)
@beside("legacy", "tracing", "registered")
class TestBesideRocprofv3:
    @pytest.mark.parametrize("env", [LOADED, THREAD_TRACE | COUNTERS], ids=["unasked", "absent"])
    def test_thread_trace_works_if_the_hardware_is_free(self, product, runtime, sdk, env):
        assert_traced(product, trace_one_kernel(product, runtime, sdk.variables() | env))

    @pytest.mark.parametrize("asked", [THREAD_TRACE, COUNTERS], ids=["trace", "counters"])
    def test_thread_trace_is_refused_otherwise(self, product, runtime, sdk, asked):
        capture = trace_one_kernel(product, runtime, sdk.variables() | LOADED | asked, status=3)
        assert "rocprofv3" in capture.problems()
        assert logged_streams(product.node) == []

    @pytest.mark.parametrize("env", [LOADED, SAMPLING], ids=["unasked", "absent"])
    def test_sampling_works_if_the_traps_are_free(self, lab, runtime, sdk, env):
        sample(lab, runtime, sdk.variables() | env)
        assert_sampled(lab)

    def test_sampling_is_refused_otherwise(self, lab, runtime, sdk):
        sample(lab, runtime, sdk.variables() | LOADED | SAMPLING)
        assert "rocprofv3" in lab.refusal("--pc-sampling-method=host_trap")
