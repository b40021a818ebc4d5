"""What the daemon and `rocprofctl` make of an agent that owns up to work that it cannot see."""

import os
from contextlib import closing

import pytest

from support import made_capture as made
from support.grpc_client import GrpcClient
from support.prometheus import scrape, values
from support.record_kinds import Kind
from support.runtime import DEFAULT
from support.scripted_agent import ScriptedAgent, Unseen
from support.waiting import wait_until

DISPATCHES, COPIES, MARKERS = "--kernel-trace", "--memory-copy-trace", "--marker-trace"
HANG = ("hang", "--threshold=1ms")


@pytest.fixture
def agent(product):
    metrics = ("--metrics-dispatches", "--metrics-listen=127.0.0.1:0")
    product.start_daemon("--flight-recorder", *metrics)
    (gpu,) = product.json("gpus")["gpus"]
    with closing(ScriptedAgent(product.runtime_dir, gpu["gpu_id"])) as scripted:
        yield scripted


def completeness_at_stop(product, session):
    product.client("session", "stop", session).wait()
    return product.show(session)["completeness"]


def gaps_of(completeness):
    (account,) = completeness["processes"]
    return account["gaps"]


def snapshot_gaps(product, *flags):
    capture = product.new_capture()
    assert product.client("snapshot", "-o", capture.path, *flags).wait() in (0, 3)
    return gaps_of(capture.completeness())


def judged(product, status=3):
    report = product.json(*HANG, status=status)
    ((group,),) = (job["groups"] for job in report["jobs"])
    return report["verdict"], group["state"], group["processes"][0]["work"]


@pytest.mark.parametrize(
    "cause, lacking, remedy",
    [
        (Unseen.GAP_UNTRACED_QUEUE, {DISPATCHES, COPIES}, "through HSA's functions"),
        (Unseen.GAP_UNKNOWN_PACKET, {DISPATCHES}, "upgrade rocprofd"),
        (Unseen.GAP_UNSEEN_COPIES, {COPIES}, "leave copies out"),
        (Unseen.GAP_UNKNOWN_RUNTIME, {DISPATCHES, COPIES}, "upgrade rocprofd"),
        (Unseen.GAP_TIMES_TAKEN, {DISPATCHES}, "without the other profiler"),
    ],
)
def test_it_is_a_gap_where_what_it_hides_was_asked_for(product, agent, cause, lacking, remedy):
    sessions = {what: product.start(what) for what in (DISPATCHES, COPIES, MARKERS)}
    agent.notice(cause)
    for what, session in sessions.items():
        completeness = completeness_at_stop(product, session)
        expected = [cause.name] * (what in lacking)
        assert gaps_of(completeness) == snapshot_gaps(product, what) == expected
        assert completeness["complete"] == (not expected)
        assert [remedy in problem for problem in completeness["problems"]] == [True] * len(expected)


def test_sessions_and_snapshots_own_up_only_to_their_own_time(product, agent):
    agent.notice(Unseen.GAP_UNKNOWN_PACKET)
    session = product.start(DISPATCHES)
    agent.dispatch(1)
    agent.complete(Kind.KERNEL_DISPATCH, 1)
    product.stop_and_fetch(session, status=0)
    assert snapshot_gaps(product, "--last=1h") == ["GAP_UNKNOWN_PACKET"]
    assert snapshot_gaps(product, "--last=1ms") == []

    agent.ongoing = [Unseen.GAP_UNTRACED_QUEUE]
    assert snapshot_gaps(product, "--last=1ms") == ["GAP_UNTRACED_QUEUE"]


def test_what_is_noticed_in_the_last_moment_is_not_lost(product, agent):
    session = product.start(DISPATCHES)
    agent.dispatch(1)
    agent.notice(Unseen.GAP_UNTRACED_QUEUE)
    agent.close()
    wait_until(lambda: product.agent_state(os.getpid()) is None, "the daemon to notice")
    capture = product.stop_and_fetch(session, status=3)
    assert gaps_of(capture.completeness()) == ["GAP_UNTRACED_QUEUE"]


def test_hang_and_top_claim_no_idleness_but_blame_a_kernel_that_stands_still(product, agent):
    agent.dispatch(1)
    agent.complete(Kind.KERNEL_DISPATCH, 1, made.UNTIMED)
    agent.notice(Unseen.GAP_TIMES_TAKEN)
    wait_until(lambda: judged(product, status=0)[0] != "healthy", "the threshold to pass")
    verdict, state, work = judged(product, status=0)
    assert (verdict, state, work["unseen"], work["dropped"]) == ("idle", "idle", [], 0)

    agent.notice(Unseen.GAP_UNKNOWN_PACKET)
    verdict, state, work = judged(product)
    assert (verdict, state, work["unseen"]) == ("unknown", "unseen", ["GAP_UNKNOWN_PACKET"])
    text = product.ctl(*HANG, status=3)
    assert "cannot be judged" in text and "packets of a type that its agent does not know" in text
    assert "some work unseen" in product.ctl("top", "-n1", "-d100ms")

    agent.dispatch(2)
    wait_until(lambda: judged(product)[:2] == ("hung", "in_kernel"), "the kernel to be blamed")


def test_the_metrics_count_processes_with_unseen_work(product, agent):
    """The program gives the workload, which is its user's, a queue on the GPU."""
    program = product.interactive(DEFAULT.program("hsa_interactive"))
    program.tell("dispatch relu 1")

    def unseen():
        return values(scrape(product.metrics_address), "rocprofd_unseen_processes")

    wait_until(lambda: unseen() == [0], "the workload")
    agent.notice(Unseen.GAP_UNTRACED_QUEUE)
    wait_until(lambda: unseen() == [1], "the unseen work")


def test_a_fill_that_a_kernel_makes_is_blamed_once_and_recorded_as_both(product, agent, stubs):
    session = product.start(DISPATCHES, COPIES)
    agent.dispatch(7)
    agent.copy(1, dispatch=7, operation=made.FILL_DEVICE)
    wait_until(lambda: product.client(*HANG).wait() == 3, "the threshold to pass")
    verdict, state, work = judged(product)
    assert (verdict, state, work["copies_in_flight"]) == ("hung", "in_kernel", 0)

    agent.complete(Kind.KERNEL_DISPATCH, 7)
    agent.complete(Kind.MEMORY_COPY, 1)
    (fill,) = product.stop_and_fetch(session).rows("memory_copy_trace")
    assert (fill["Direction"], fill["Dispatch_Id"]) == ("MEMORY_FILL_DEVICE", "7")
    responses = GrpcClient(product).call("FetchRecords", id=session)
    (fill,) = (each for batch in responses for each in batch.records if each.HasField("copy"))
    assert (fill.name, fill.copy.bytes, fill.copy.dispatch_id) == ("MEMORY_FILL_DEVICE", 4096, 7)


@pytest.mark.parametrize("kind, size", [(Kind.MEMORY_COPY, 48), (Kind.MARKER, 64), (31, 0)])
def test_a_record_of_another_size_or_an_unknown_kind_is_corrupt(product, agent, kind, size):
    session = product.start(DISPATCHES, COPIES, MARKERS)
    agent.write(kind, 1, bytes(size))
    agent.dispatch(1)
    completeness = completeness_at_stop(product, session)
    assert (gaps_of(completeness), completeness["delivered"]) == (["GAP_CORRUPT_DATA"], "1")
