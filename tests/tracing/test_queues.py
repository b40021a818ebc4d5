"""What the agent does to a plain queue, and what it says of work that goes round it."""

import os
from collections import Counter
from pathlib import Path

import pytest

from support.audit import audit
from support.ground_truth import assert_equals_log
from support.grpc_client import GrpcClient
from support.record_kinds import Kind
from support.hangs import await_state
from support.runtime import ALL_RUNTIMES, on
from support.waiting import wait_until

CYCLES = int(os.environ.get("ROCPROFD_TEST_CYCLES", 200))


def start_producer(product, runtime, *kernel_times):
    product.start_daemon()
    return product.interactive(runtime.program("hsa_producer"), kernel_times)


def ask(program, line):
    program.send(line)
    return program.read_line()


def indices(program):
    return tuple(map(int, ask(program, "indices").split()))


@pytest.mark.acceptance
def test_a_queue_is_touched_only_while_a_session_wants_it(product, runtime):
    program = start_producer(product, runtime)
    assert [ask(program, "touched") for _ in range(2)] == ["free unchanged"] * 2
    for flags, during in (("--kernel-trace", "held changed"), ("--hsa-trace", "free unchanged")):
        session = product.start(f"-p{program.pid}", flags)
        assert ask(program, "touched") == during
        product.ctl("session", "stop", session)
        assert ask(program, "touched") == "free unchanged"
    product.start(f"-p{program.pid}")
    product.kill_daemon()
    wait_until(lambda: ask(program, "touched") == "free unchanged", "the agent to let go")


@pytest.mark.parametrize("reserve", ["add", "swap", "store"])
@pytest.mark.parametrize("launches_before", [0, 1])
def test_every_way_of_reserving_a_slot_is_traced(product, runtime, reserve, launches_before):
    program = start_producer(product, runtime)
    program.tell(*[f"launch-and-wait {reserve} table relu"] * launches_before)
    session = product.start(f"-p{program.pid}")
    program.tell(*[f"launch {reserve} table relu"] * 3, f"launch-and-wait {reserve} table relu")
    assert_equals_log(product.stop_and_fetch(session), product.node.dispatches()[launches_before:])


@on(*ALL_RUNTIMES)
def test_the_indices_are_as_without_the_agent(product, runtime, processes):
    times = ["spin_wait=forever"]
    traced = start_producer(product, runtime, *times)
    product.start(f"-p{traced.pid}")
    command = product.node.command(runtime.program("hsa_producer"), kernel_times=times)
    alone = processes.spawn(command)
    alone.expect("ready")
    for program in (alone, traced):
        program.tell(*["launch-and-wait add table relu"] * 2, "launch add table spin_wait")
        program.tell(*["launch add table relu"] * 3)
        assert indices(program) == (2, 6)


def test_a_kernel_without_the_barrier_bit_and_an_ext_dispatch_are_timed(product, runtime):
    program = start_producer(product, runtime)
    session = product.start(f"-p{program.pid}")
    program.tell("overlap relu", "overlap vector_add", "ext matrix_multiply")
    assert product.node.dispatches()[-1].grid == (3 * 4 * 64, 2 * 1 * 2, 1 * 2 * 1)
    assert_equals_log(product.stop_and_fetch(session), product.node.dispatches())


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize("how", ["add direct", "direct direct", "direct table"])
@pytest.mark.acceptance
def test_a_program_that_goes_round_hsa_runs_and_is_a_gap(product, runtime, how):
    program = start_producer(product, runtime)
    program.tell(f"launch-and-wait {how} relu")
    unused = product.start(f"-p{program.pid}")
    empty = product.stop_and_fetch(unused, status=3)
    assert "Nothing was recorded" in product.ctl("report", empty.path, status=3)
    assert product.show(unused)["completeness"]["complete"]

    session = product.start(f"-p{program.pid}")
    program.tell(*[f"launch-and-wait {how} relu"] * 3)
    assert product.stop_and_fetch(session, status=3).gaps() == ["GAP_UNTRACED_QUEUE"]
    assert "1 (1 untraced)" in product.ctl("ps")
    program.tell(f"launch-and-wait {how} relu")
    program.finish()


def test_a_direct_doorbell_is_a_gap_from_the_start_to_the_exit(product, runtime):
    script = f"echo launch-and-wait add direct relu | {runtime.program('hsa_producer')}"
    capture, run = product.run("sh", "-c", script, status=3)
    assert (run.stdout, capture.gaps()) == ("ready\nok\n", ["GAP_UNTRACED_QUEUE"])


@pytest.mark.parametrize("hardware", ["run", "wait"])
def test_a_producer_that_turns_to_a_direct_doorbell_gets_its_index_back(product, runtime, hardware):
    product.node.doorbell_ahead = hardware
    program = start_producer(product, runtime)
    session = product.start(f"-p{program.pid}")
    program.tell("launch-and-wait add table relu", *["launch-and-wait add direct vector_add"] * 3)
    program.tell("launch-and-wait add table relu")
    capture = product.stop_and_fetch(session, status=3)
    assert capture.gaps() == ["GAP_UNTRACED_QUEUE"]
    assert capture.report()["gaps"] == []
    product.start(f"-p{program.pid}")
    assert ask(program, "touched") == "free unchanged"


def test_an_unknown_packet_is_a_gap_and_no_idle_time(product, runtime):
    program = start_producer(product, runtime)
    flags = "--kernel-trace", "--hsa-trace"
    sessions = [product.start(f"-p{program.pid}", flag) for flag in flags]
    program.tell("launch-and-wait add table relu", "pm4", "launch-and-wait add table relu")
    capture = product.stop_and_fetch(sessions[0], status=3)
    assert (capture.gaps(), capture.kernel_calls()) == (["GAP_UNKNOWN_PACKET"], {"relu": 2})
    assert capture.report()["gaps"] == []
    product.stop_and_fetch(sessions[1])


def test_hang_finds_a_kernel_on_a_queue_that_cannot_be_traced(product, runtime):
    program = start_producer(product, runtime, "spin_wait=forever")
    program.tell("launch add direct spin_wait")
    assert await_state(product, "in_kernel")["work"]["queues"][0]["kernel"] == "spin_wait"


@on(*ALL_RUNTIMES)
@pytest.mark.timeout(180 + CYCLES)
def test_sessions_start_and_stop_under_load(product, runtime, stubs):
    """Each dispatch has its place in the ring as its width, so a hole or a double shows."""
    product.node.log = Path(os.devnull)
    product.start_daemon()
    program = product.spawn(runtime.program("hsa_contend"), "plain", kernel_times=["5us"])
    program.expect("ready")
    client = GrpcClient(product)
    config = {"selector": {"pids": [program.pid]}, "trace": {"kinds": [Kind.KERNEL_DISPATCH]}}
    statuses, recorded_end = Counter(), 0
    for _ in range(CYCLES):
        session = client.call("StartSession", config=config).id
        _, reserved_at_start = indices(program)
        while (ended_before_stop := indices(program)[0]) <= reserved_at_start:
            pass
        stopped = client.call("StopSession", id=session)
        assert stopped.completeness.complete, stopped

        responses = client.call("FetchRecords", id=session)
        records = [r for each in responses for r in each.records if r.HasField("dispatch")]
        places = sorted(record.dispatch.grid_x - 1 for record in records)
        assert recorded_end <= places[0] and len(set(places)) == len(places)
        # At the edges, a thread that lost its core may submit an earlier slot after a later one.
        inside = [place for place in places if reserved_at_start <= place < ended_before_stop]
        assert inside == list(range(reserved_at_start, ended_before_stop))
        recorded_end = places[-1] + 1
        statuses.update(record.status for record in records)
        assert len(audit(client, stopped)) == len(places)
        client.call("DeleteSession", id=session)
    done, in_flight = 0, 1
    assert statuses.keys() <= {done, in_flight} and statuses[done] >= CYCLES
    assert int(program.finish().split()[-2]) >= recorded_end
