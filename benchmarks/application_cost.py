"""What tracing costs the application: for a call, for a dispatch, and until a kernel's end."""

from collections.abc import Iterator

import lttng_peer
from rig import DAEMON_CPU, PROGRAMS, TIMED_CPU, Rig, Series, Worker
from rows import Account, Baseline, Row, Skipped, Target
from support.runtime import Runtime

ONLY_THE_TIMED_CALL = ("--hsa-trace", "--operations=hsa_queue_load_read_index_relaxed")
_CALL_ROUNDS = 41
_KERNEL_ROUNDS = 61
# A round of batches fits in a ring, so a daemon that is kept waiting loses nothing.
_CALLS_PER_BATCH = 20_000
_DISPATCHES_PER_BATCH = 256
_WAKES_PER_BATCH = 50
_WAKE_KERNEL = "10us"
_PASS_THROUGH = "a pass-through queue"


class _Added:
    """The difference between a traced call and a bare one."""

    def __init__(self, worker: Worker) -> None:
        self.bare = Series(worker, "bare", _CALLS_PER_BATCH)
        self.traced = Series(worker, "traced", _CALLS_PER_BATCH)

    @property
    def ns(self) -> float:
        return self.traced.median - self.bare.median


def calls(rig: Rig) -> Iterator[Row | Skipped]:
    for runtime in rig.runtimes:
        yield from _calls_on(rig, runtime)


def _calls_on(rig: Rig, runtime: Runtime) -> Iterator[Row | Skipped]:
    workers = [rig.without_agent(runtime), rig.with_agent(runtime), rig.with_agent(runtime)]
    bare, idle, traced = (Series(worker, "calls", _CALLS_PER_BATCH) for worker in workers)
    floor = _Added(Worker(rig.processes.spawn([PROGRAMS / "floor_calls"])))
    session = rig.record(traced.worker, *ONLY_THE_TIMED_CALL)
    contenders = [bare, idle, traced, floor.bare, floor.traced]
    if no_lttng := lttng_peer.why_unavailable():
        rig.interleave(_CALL_ROUNDS, *contenders)
    else:
        with lttng_peer.running(rig.processes) as lttng:
            event = _Added(lttng.start())
            rig.interleave(_CALL_ROUNDS, *contenders, event.bare, event.traced)
            lttng.require_recorded(event.traced.operations)
            workers.append(event.bare.worker)
    account = rig.settle(session, traced.operations)
    drained = floor.traced.worker.ask("drained")
    assert drained == [floor.traced.operations], f"the floor's reader saw only {drained}"
    assert rig.agent_state(idle.worker.process.pid) == "IDLE"
    for worker in (*workers, floor.bare.worker):
        worker.process.finish()

    what, version = "Added by a traced HSA call", runtime.version
    added = traced.median - bare.median
    target = Target("≤", 1.25, of_ratio=True)
    yield Row(what, added, "ns", target, Baseline("the floor", floor.ns), version, account)
    if no_lttng:
        yield Skipped(f"{what}, beside LTTng", no_lttng)
    else:
        target = Target("≤", 1 / 5, of_ratio=True)
        yield Row(what, added, "ns", target, Baseline("an LTTng event", event.ns), version, account)
    added = idle.median - bare.median
    yield Row("Added to a call with no session", added, "ns", Target("≤", 2), runtime=version)


def dispatches(rig: Rig) -> Iterator[Row]:
    for runtime in rig.runtimes:
        passed, idle, traced, account = _submit(rig, runtime, "dispatches")
        baseline = Baseline(_PASS_THROUGH, passed)
        what, target = "A traced dispatch, submitting thread", Target("≤", 2, of_ratio=True)
        yield Row(what, traced, "ns", target, baseline, runtime.version, account)
        yield Row("A dispatch with no session", idle, "ns", None, baseline, runtime.version)


def graphs(rig: Rig) -> Iterator[Row]:
    what = f"{_DISPATCHES_PER_BATCH} dispatches with one doorbell"
    for runtime in rig.runtimes:
        passed, idle, traced, account = _submit(rig, runtime, "graphs")
        baseline, version = Baseline(_PASS_THROUGH, passed / 1000), runtime.version
        yield Row(f"{what}, traced", traced / 1000, "µs", None, baseline, version, account)
        yield Row(f"{what}, no session", idle / 1000, "µs", None, baseline, version)


def _submit(rig: Rig, runtime: Runtime, workload: str) -> tuple[float, float, float, Account]:
    """Nanoseconds with a pass-through tool, with an idle agent and with a tracing one."""
    tool = {"HSA_TOOLS_LIB": PROGRAMS / "libpass_through_tool.so"}
    workers = rig.without_agent(runtime, env=tool), *(rig.with_agent(runtime) for _ in range(2))
    for worker in workers:
        # From another CPU it would pull at the queue's cache lines, as no real GPU does.
        worker.place_threads(device_cpu=TIMED_CPU)
    passed, idle, traced = (Series(w, workload, _DISPATCHES_PER_BATCH) for w in workers)
    session = rig.record(traced.worker, "--kernel-trace")
    rig.interleave(_KERNEL_ROUNDS, passed, idle, traced)
    account = rig.settle(session, traced.operations)
    outputs = [worker.process.finish() for worker in workers]
    assert int(outputs[0].split()[-1]) >= passed.operations, "the tool missed some packets"
    return passed.median, idle.median, traced.median, account


def wakes(rig: Rig) -> Iterator[Row]:
    for runtime in rig.runtimes:
        workers = rig.without_agent(runtime, _WAKE_KERNEL), rig.with_agent(runtime, _WAKE_KERNEL)
        for worker in workers:
            worker.place_threads(device_cpu=DAEMON_CPU)  # The waiter spins.
        untraced, traced = (Series(worker, "wakes", _WAKES_PER_BATCH) for worker in workers)
        session = rig.record(traced.worker, "--kernel-trace")
        rig.interleave(_KERNEL_ROUNDS, untraced, traced)
        account = rig.settle(session, traced.operations)
        for worker in workers:
            worker.process.finish()

        what = f"Launch of a {_WAKE_KERNEL} kernel until its waiter wakes, traced"
        baseline = Baseline("no agent", untraced.median / 1000)
        target = Target("≤", 1.05, of_ratio=True)
        yield Row(what, traced.median / 1000, "µs", target, baseline, runtime.version, account)
