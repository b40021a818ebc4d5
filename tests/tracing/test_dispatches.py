"""A capture's kernel dispatches are exactly those that the device ran."""

import csv
import gzip
import signal
from collections import Counter

import pytest

from support import code_objects, paths
from support.ground_truth import TOLERANCE_NS, assert_equals_log, demangled
from support.runtime import ALL_RUNTIMES, ROCM6, ROCM7, on

TICK_NS = 40


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize(
    "command",
    [
        "hsa_lifecycle",
        "hsa_fork exit",
        "hsa_fork exec",
        "hsa_habits batch",
        "hsa_habits churn-threads",
        "hsa_habits destroy-signals",
        "hsa_habits nest",
        "hsa_habits leak-queue",
        "hsa_cooperative",
        "hsa_contend plain 200",
        "hsa_contend cooperative 200",
        "hip_streams",
        "hip_graph 50",
        "hip_cooperative",
    ],
)
def test_capture_equals_the_device_log(product, runtime, command):
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments, flags=["--kernel-trace"])
    assert_equals_log(capture, product.node.dispatches())


@pytest.mark.parametrize("read_index", ["running", "early", "late"])
@pytest.mark.parametrize("program", ["hsa_dispatch", "hsa_threads", "hsa_overflow"])
def test_dispatches_that_share_a_signal_are_counted_and_never_get_wrong_times(
    product, runtime, program, read_index
):
    product.node.read_index = read_index
    capture, _ = product.run(runtime.program(program), flags=["--kernel-trace"])
    assert_equals_log(capture, product.node.dispatches(), sharing_signals={"vector_add"})


@pytest.mark.parametrize("command", ["hsa_contend plain 100", "hip_graph 20"])
@pytest.mark.parametrize("read_index", ["early", "late"])
def test_the_read_index_may_lead_or_lag(product, runtime, command, read_index):
    product.node.read_index = read_index
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments, flags=["--kernel-trace"])
    assert_equals_log(capture, product.node.dispatches())


@on(ROCM6, ROCM7)
@pytest.mark.parametrize("command", ["hsa_contend plain 100", "hip_graph 20"])
def test_a_ring_in_vram(product, runtime, command):
    product.node.ring_in_vram = True
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments)
    assert_equals_log(capture, product.node.dispatches())


def test_collectives_on_eight_gpus(product, runtime):
    product.node.gpus = 8
    capture, _ = product.run(runtime.program("hsa_rendezvous"), "20", rendezvous=["all_reduce=8"])
    logged = product.node.dispatches()
    assert (len(logged), len({dispatch.gpu_id for dispatch in logged})) == (160, 8)
    assert_equals_log(capture, logged)


def test_eight_ranks_join_one_capture(product, runtime):
    product.node.gpus = 8
    launcher = 'for i in 0 1 2 3 4 5 6 7; do RANK=$i ROCR_VISIBLE_DEVICES=$i "$0" & done; wait'
    capture, _ = product.run(
        "sh", "-c", launcher, runtime.program("hsa_rendezvous"), rendezvous=["all_reduce=8"]
    )
    assert_equals_log(capture, product.node.dispatches())
    accounts = capture.completeness()["processes"]
    assert sorted(account["process"]["rank"] for account in accounts) == list(range(8))


def test_permuted_visible_devices(product, runtime):
    product.node.gpus = 4
    product.start_daemon()
    gpu_ids = [gpu["gpu_id"] for gpu in product.json("gpus")["gpus"]]
    capture, _ = product.run(
        runtime.program("hsa_rendezvous"), env={"ROCR_VISIBLE_DEVICES": "3,0,2"}
    )
    assert_equals_log(capture, product.node.dispatches())
    (account,) = capture.completeness()["processes"]
    assert account["process"]["gpu_ids"] == [gpu_ids[3], gpu_ids[0], gpu_ids[2]]


def test_a_late_session_has_every_name(product, runtime, tmp_path):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"))
    # More names than a ring holds, at addresses where others have been.
    kernels = [code_objects.Kernel(f"kernel_{i}_{'x' * 30_000}") for i in range(300)]
    code = code_objects.assemble(kernels, tmp_path / "many.hsaco")
    program.tell("dispatch relu 100", "queue", f"reload {code}")
    earlier = len(product.node.dispatches())

    for _ in range(2):  # The second session comes after the agent has been idle again.
        session = product.start("--pid", str(program.pid))
        program.tell(*(f"dispatch {kernels[i].name} 2" for i in (0, 150, 299)))
        assert_equals_log(product.stop_and_fetch(session), product.node.dispatches()[earlier:])
        earlier += 6


def test_a_reused_address_gets_its_new_name(product, runtime, tmp_path):
    product.start_daemon()
    session = product.start()
    program = product.interactive(runtime.program("hsa_interactive"))
    for name in ("first", "second", "third"):
        code = code_objects.assemble([code_objects.Kernel(name)], tmp_path / f"{name}.hsaco")
        program.tell(f"reload {code}", f"dispatch {name} 3")
    assert_equals_log(product.stop_and_fetch(session), product.node.dispatches())


def test_a_killed_program_leaves_all_that_it_committed(product, runtime):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"), ["spin_wait=forever"])
    session = product.start("--pid", str(program.pid), "--kernel-trace", "--hsa-trace")
    program.tell("dispatch relu 10")
    product.ctl("session", "flush", session)
    # With the daemon stopped, these exist only in the shared memory of a process that then dies.
    product.daemon.freeze()
    program.tell("submit spin_wait 1", "submit vector_add 4", "calls 1000")
    program.send_signal(signal.SIGKILL)
    program.wait()
    product.daemon.send_signal(signal.SIGCONT)

    assert product.await_end(session)["stop_reason"] == "STOP_REASON_PROCESSES_ENDED"
    capture = product.fetch(session)
    assert capture.kernel_calls() == {"relu": 10}
    assert Counter((work["name"], work["status"]) for work in capture.report()["unfinished"]) == {
        ("spin_wait", "completion_not_seen"): 1,
        ("vector_add", "completion_not_seen"): 4,
    }
    calls = Counter(row["Function"] for row in capture.rows("hsa_api_trace"))
    assert calls["hsa_queue_load_read_index_relaxed"] == 1000


def test_only_a_live_agent_says_that_work_is_in_flight(product, runtime):
    product.start_daemon()
    sessions = [product.start(), product.start()]
    program = product.interactive(runtime.program("hsa_interactive"), ["spin_wait=forever"])
    program.tell("submit spin_wait 1")
    statuses = []
    for session in sessions:
        (work,) = product.stop_and_fetch(session).report()["unfinished"]
        statuses.append(work["status"])
        program.freeze()
    assert statuses == ["in_flight", "completion_not_seen"]


@pytest.mark.acceptance
def test_a_signal_that_is_found_to_be_shared_times_nothing(product, runtime):
    capture, _ = product.run(runtime.program("hsa_habits"), "count-with-signal")
    assert capture.kernel_calls() == {}
    assert [work["status"] for work in capture.report()["unfinished"]] == ["untimed"] * 10


@pytest.mark.acceptance
def test_no_barrier_comes_between_kernels_that_may_overlap(product, runtime):
    """A barrier would time the three that share a signal, but hang any that wait for another."""
    capture, _ = product.run(runtime.program("hsa_habits"), "overlap")
    assert capture.kernel_calls() == {"relu": 1}
    assert [work["status"] for work in capture.report()["unfinished"]] == ["untimed"] * 3


def test_a_dispatch_names_the_call_that_caused_it(product, runtime):
    """Also when its queue is shared, and another thread passes it on."""
    capture, _ = product.run(
        runtime.program("hsa_threads"), "20", flags=["--kernel-trace", "--hsa-trace"]
    )
    calls = {row["Correlation_Id"]: row for row in capture.rows("hsa_api_trace")}
    dispatches = capture.rows("kernel_trace") + capture.rows("unfinished_trace")
    assert Counter(Counter(row["Thread_Id"] for row in dispatches).values()) == {120: 8}
    for dispatch in dispatches:
        call = calls[dispatch["Correlation_Id"]]
        assert call["Function"] == "hsa_signal_store_screlease"
        began = dispatch.get("Start_Timestamp") or dispatch["Submit_Timestamp"]
        assert int(call["Start_Timestamp"]) <= int(began) + TOLERANCE_NS


@pytest.mark.acceptance
def test_a_cooperative_queue_is_traced(product, runtime):
    capture, run = product.run(runtime.program("hsa_cooperative"), flags=["--sys-trace"])
    assert run.stdout == "shared queue ok\n"
    assert capture.kernel_calls() == {"all_reduce": 1}
    assert capture.report()["untraced_queues"] == []


def test_kernel_filters(product, runtime):
    product.start_daemon()
    program = product.interactive(runtime.program("hsa_interactive"))
    by_name = product.start(
        "--kernel-include-regex", "^(relu|vector)", "--kernel-exclude-regex=add"
    )
    by_turn = product.start(
        "--kernel-iteration-range", "[2, [5-6]]", "--kernel-iteration-range=10-"
    )
    nothing = product.start("--kernel-include-regex", "gemm")
    program.tell("dispatch relu 11", "dispatch vector_add 5", "dispatch matrix_multiply 1")
    logged = product.node.dispatches()
    assert_equals_log(product.stop_and_fetch(by_name), logged[:11])
    chosen = [logged[turn - 1] for turn in (2, 5, 6, 10, 11, 11 + 2, 11 + 5)]
    assert_equals_log(product.stop_and_fetch(by_turn), chosen)
    assert "filter left out 17 dispatches" in product.error("session", "stop", nothing, status=3)


@pytest.mark.acceptance
def test_kernel_filters_see_demangled_names(product):
    flags = ["--kernel-trace", "--kernel-include-regex", r"matmul<true>\(float const"]
    capture, _ = product.run(paths.BIN / "rocprofd-example", flags=flags)
    assert list(capture.kernel_calls()) == ["void matmul<true>(float const*, float const*, float*)"]


def test_a_session_for_one_gpu(product, runtime):
    product.node.gpus = 3
    product.start_daemon()
    gpu = product.json("gpus")["gpus"][1]
    spellings = ("1", hex(gpu["gpu_id"]), gpu["pci_address"].upper(), gpu["uuid"].lower())
    sessions = [product.start("--gpu", spelling) for spelling in spellings]
    product.spawn(runtime.program("hsa_rendezvous")).finish()
    on_it = [dispatch for dispatch in product.node.dispatches() if dispatch.gpu_id == gpu["gpu_id"]]
    for session in sessions:
        assert_equals_log(product.stop_and_fetch(session), on_it)


def test_replay_of_a_real_run(product, runtime, shared_data, tmp_path):
    recording = shared_data / "mi350x-run"
    code = code_objects.assemble_recording(recording, tmp_path / "replay.hsaco")
    # The recording has HIP's copy kernels, but not their arguments.
    command = runtime.program("hsa_replay"), recording, code
    capture, _ = product.run(*command, flags=["--kernel-trace"], kernel_times=["kernarg"])
    kernels = code_objects.recorded_kernels(recording)
    names = demangled(kernel.name for kernel in kernels.values())
    calls, totals = Counter(), Counter()
    with gzip.open(recording / "dispatches.csv.gz", "rt") as file:
        for row in csv.DictReader(file):
            name = names[kernels[int(row["kernel_id"])].name]
            calls[name] += 1
            totals[name] += int(row["duration_ns"])
    assert (calls.total(), len(calls), totals.total()) == (43_915, 80, 4_441_741_378)

    reported = capture.report()["kernels"]
    assert {kernel["name"]: kernel["calls"] for kernel in reported} == calls
    assert "ncclDevKernel_Generic_1" in reported[0]["name"] and reported[0]["calls"] == 1310
    for kernel in reported:
        assert abs(kernel["total_ns"] - totals[kernel["name"]]) <= TICK_NS * kernel["calls"]
    assert_equals_log(capture, product.node.dispatches())

    registers = {
        row["Kernel_Name"]: tuple(int(row[f"{r}_Count"]) for r in ("SGPR", "VGPR", "Accum_VGPR"))
        for row in capture.rows("kernel_trace")
    }
    nccl = kernels[251]
    assert registers[names[nccl.name]][:2] == (nccl.sgprs, nccl.vgprs)


def test_ends_that_find_no_room_before_hsa_shut_down_are_owned_up_to(product, runtime):
    product.start_daemon("--ring-size=512KB")
    program = product.interactive(runtime.program("hsa_interactive"), ["spin_wait=forever"])
    kernels = product.start("--kernel-trace")
    product.start("--hsa-trace", "--operations=hsa_queue_load_read_index_relaxed")
    product.daemon.freeze()
    program.tell("submit spin_wait 1", "calls 20000", "restart")
    product.daemon.send_signal(signal.SIGCONT)
    assert "some have no times" in product.error("session", "stop", kernels, status=3)
    (unfinished,) = product.fetch(kernels, status=3).rows("unfinished_trace")
    assert unfinished["Status"] == "completion_not_seen"
