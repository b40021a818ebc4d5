"""ROCm 10's queues and copies, and those of later releases, through a stand-in on ROCm 7."""

import json
from collections import Counter

import pytest

from support.ground_truth import assert_equals_log
from support.runtime import ROCM7, on
from support.stand_ins import rocm10
from support.waiting import wait_until

pytestmark = on(ROCM7)

WORK = ["--kernel-trace", "--memory-copy-trace"]
KIB = 1024
# The nodes of the topology.
HOST, FIRST, SECOND = 0, 1, 2


def record(product, runtime, command, env, flags=WORK, status=0):
    name, *arguments = command.split()
    capture, _ = product.run(runtime.program(name), *arguments, flags=flags, env=env, status=status)
    return capture


@pytest.mark.parametrize(
    "queues, command",
    [
        ("described", "hsa_mixed_work"),
        ("described", "hsa_cooperative"),
        ("described", "hip_streams"),
        ("described", "hip_graph 20"),
        ("counted", "hsa_mixed_work"),
    ],
)
def test_capture_equals_the_device_log(product, runtime, queues, command):
    capture = record(product, runtime, command, rocm10(queues), [*WORK, "--hsa-trace"])
    assert_equals_log(capture, product.node.dispatches())
    calls = {call["name"] for call in capture.report()["hsa_calls"]}
    maker = "hsa_amd_queue_create" if queues == "described" else "hsa_amd_counted_queue_acquire"
    assert maker in calls and "hsa_queue_create" not in calls


def test_the_first_table_that_has_descriptors(product, runtime):
    capture = record(product, runtime, "hsa_mixed_work", rocm10("described", table="16 87"))
    assert_equals_log(capture, product.node.dispatches())


@pytest.mark.parametrize("queues", ["described", "counted"])
def test_a_late_session_on_one_hardware_queue_or_many(product, runtime, queues):
    product.start_daemon()
    env = rocm10(queues) | {"GPU_MAX_HW_QUEUES": "1"}
    program = product.interactive(runtime.program("hsa_mixed_work"), env=env)
    program.tell("round")
    earlier = len(product.node.dispatches())
    session = product.start("--pid", str(program.pid))
    program.tell("round", "round")
    logged = product.node.dispatches()[earlier:]
    assert_equals_log(product.stop_and_fetch(session), logged)
    assert len({dispatch.queue_id for dispatch in logged}) == (1 if queues == "counted" else 25)


def test_the_queues_of_a_call_that_failed_in_part(product, runtime):
    capture = record(product, runtime, "hsa_rocm10_queues partial-failure", rocm10())
    logged = product.node.dispatches()
    assert len({dispatch.queue_id for dispatch in logged}) == 2
    assert_equals_log(capture, logged)


def test_an_unused_sdma_queue_hides_nothing(product, runtime):
    capture = record(product, runtime, "hsa_rocm10_queues unused-sdma plain", rocm10())
    assert_equals_log(capture, product.node.dispatches())
    assert capture.gaps() == []
    assert len(capture.report()["gaps"]) == 2, "the GPU was idle between its three kernels"


@pytest.mark.parametrize(
    "scene, owners, bytes_by_direction",
    [
        (
            "signal-each",
            [(HOST, FIRST), (FIRST, SECOND)],
            {"HOST_TO_DEVICE": KIB, "DEVICE_TO_DEVICE": 2 * KIB},
        ),
        ("entries", [(HOST, FIRST), (HOST, SECOND)], {"HOST_TO_DEVICE": 7 * KIB}),
        (
            "broadcast",
            [(FIRST, HOST), (FIRST, SECOND)],
            {"DEVICE_TO_HOST": KIB, "DEVICE_TO_DEVICE": 2 * KIB},
        ),
        ("swap", [(HOST, FIRST), (FIRST, HOST)], {"HOST_TO_DEVICE": KIB, "DEVICE_TO_HOST": KIB}),
        ("pull", [(SECOND, FIRST)], {"DEVICE_TO_DEVICE": KIB}),
        ("refused", [], {}),
    ],
)
def test_a_batch_has_a_record_for_each_signal_and_pair_of_owners(
    product, runtime, scene, owners, bytes_by_direction
):
    product.node.gpus = 2
    capture = record(product, runtime, f"hsa_rocm10_copies {scene}", rocm10())
    before, after = product.node.dispatches()
    assert_equals_log(capture, [before, after])
    rows = capture.rows("memory_copy_trace")
    assert sorted((row["Source_Agent_Id"], row["Destination_Agent_Id"]) for row in rows) == [
        (f"Agent {source}", f"Agent {destination}") for source, destination in owners
    ]
    assert {
        copies["name"].removeprefix("MEMORY_COPY_"): copies["bytes"]
        for copies in capture.report()["copies"]
    } == bytes_by_direction
    for row in rows:
        start, end = int(row["Start_Timestamp"]), int(row["End_Timestamp"])
        assert before.end_ns < start <= end < after.start_ns


def test_operations_that_share_a_signal_are_untimed(product, runtime):
    product.node.gpus = 2
    capture = record(product, runtime, "hsa_rocm10_copies shared-signal", rocm10())
    assert capture.rows("memory_copy_trace") == []
    assert Counter((row["Name"], row["Status"]) for row in capture.rows("unfinished_trace")) == {
        ("MEMORY_COPY_HOST_TO_DEVICE", "untimed"): 1,
        ("MEMORY_COPY_DEVICE_TO_HOST", "untimed"): 1,
    }


# Each has kernels that we do see, with pauses between them.
unseen_work = pytest.mark.parametrize(
    "command, table, gap",
    [
        ("hsa_rocm10_queues sdma plain", None, "GAP_UNSEEN_COPIES"),
        ("hsa_rocm10_copies future-version", None, "GAP_UNSEEN_COPIES"),
        ("hsa_rocm10_queues future-descriptor plain", None, "GAP_UNTRACED_QUEUE"),
        ("hsa_rocm10_queues plain future-function", None, "GAP_UNTRACED_QUEUE"),
        ("hsa_rocm10_queues future-function plain", None, "GAP_UNTRACED_QUEUE"),
        ("hsa_rocm10_queues plain", "19 91", "GAP_UNKNOWN_RUNTIME"),
        ("hsa_rocm10_queues plain", "18 92", "GAP_UNKNOWN_RUNTIME"),
    ],
)


@unseen_work
def test_unseen_work_is_a_gap_and_no_idle_time(product, runtime, command, table, gap):
    capture = record(product, runtime, command, rocm10(table=table), status=3)
    assert capture.gaps() == [gap]
    assert capture.report()["gaps"] == []
    logged = product.node.dispatches()
    assert_equals_log(capture, [dispatch for dispatch in logged if dispatch.kernel == "relu"])


def test_a_program_whose_only_queue_is_of_an_unknown_kind(product, runtime):
    capture = record(product, runtime, "hsa_rocm10_queues future-function", rocm10(), status=3)
    assert capture.gaps() == ["GAP_UNTRACED_QUEUE"]


def verdict_once_still(product, runtime, command, table=None):
    """What `hang` says when the program has shown no work for longer than the threshold."""
    product.start_daemon("--flight-recorder")
    name, *arguments = command.split()
    product.spawn(runtime.program(name), *arguments, env=rocm10(table=table)).expect("done")

    def verdict():
        client = product.client("--json", "hang", "--threshold=100ms", "--timeout=1m")
        assert client.wait() in (0, 3), client.stderr
        report = json.loads(client.stdout)
        states = [group["state"] for job in report["jobs"] for group in job["groups"]]
        return report["verdict"] if states not in ([], ["working"]) else None

    return wait_until(verdict, "the threshold to pass")


@pytest.mark.parametrize("scenes", ["plain", "unused-sdma plain"])
def test_hang_judges_a_process_whose_work_it_sees(product, runtime, scenes):
    assert verdict_once_still(product, runtime, f"hsa_rocm10_queues {scenes}") == "idle"


@unseen_work
def test_hang_does_not_judge_unseen_work(product, runtime, command, table, gap):
    assert verdict_once_still(product, runtime, command, table) == "unknown"
    assert gap in product.ctl("--json", "hang", "--threshold=100ms", "--timeout=1m", status=3)
