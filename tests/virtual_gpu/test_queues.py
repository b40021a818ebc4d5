"""The ways in which the virtual GPU can treat an AQL queue."""

import pytest

from support.process import Processes
from support.runtime import ALL_RUNTIMES, SYSTEM, Runtime, on
from support.virtual_node import VirtualNode


@pytest.fixture
def watch(processes: Processes, node: VirtualNode, runtime: Runtime):
    """Runs an experiment of hsa_ring, and returns the lines that it printed."""
    program = runtime.program("hsa_ring")
    return lambda experiment: processes.run(node.command(program, experiment)).splitlines()


@pytest.mark.parametrize(
    "read_index, during, after",
    [
        ("running", "index 0, slot valid", "has moved"),
        ("early", "index 1, slot invalid", "has moved"),
        ("late", "index 0, slot valid", "lags"),
    ],
)
def test_when_the_read_index_moves(node, watch, read_index, during, after):
    node.read_index = read_index
    assert watch("during") == [during]
    assert watch("after") == [after]


@pytest.mark.parametrize("doorbell_ahead, left", [("run", 0), ("wait", 1)])
def test_a_doorbell_ahead_of_the_write_index(node, watch, doorbell_ahead, left):
    node.doorbell_ahead = doorbell_ahead
    moments = ("doorbell", "write index")
    assert watch("ahead") == [f"{left} left after the {moment}" for moment in moments]


@on(SYSTEM)
def test_work_beyond_the_write_index_may_wait_for_long(node, watch):
    node.doorbell_ahead = "wait"
    assert watch("uncovered") == ["1 left"]


@on(*ALL_RUNTIMES)
def test_where_a_ring_lies(node, runtime, watch):
    assert watch("owner") == ["host"]
    node.ring_in_vram = True
    assert watch("owner") == ["host" if runtime == SYSTEM else "gpu"]


@pytest.mark.parametrize("read_index", ["early", "late"])
def test_the_runtimes_work_in_every_case(processes, node, runtime, read_index):
    node.read_index, node.ring_in_vram = read_index, True
    for program, dispatches in ("hsa_threads", 4800), ("hsa_lifecycle", 6):
        node.log.unlink(missing_ok=True)
        processes.run(node.command(runtime.program(program)))
        assert len(node.dispatches()) == dispatches
    hip = node.command(runtime.program("hip_streams"))
    assert processes.run(hip, {"HSA_ENABLE_SDMA": "0"}).endswith("device 0 ok\n")


@pytest.mark.parametrize("read_index", ["running", "early"])
def test_an_ext_dispatch_runs_like_any_other(node, watch, read_index):
    node.read_index = read_index
    (times,) = watch("ext-dispatch")
    first, second = node.dispatches()
    assert times == f"{second.start_ns} {second.end_ns}"
    for dispatch in first, second:
        assert (dispatch.kernel, dispatch.duration_ns) == ("relu", 10_000)
        assert dispatch.workgroup == (16, 4, 2)
        assert dispatch.grid == (70_000 * 2 * 16, 5 * 3 * 4, 7 * 4 * 2)
