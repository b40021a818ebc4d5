"""What tracing costs the application: for a call, for a dispatch, and until a kernel's end."""

from collections.abc import Iterator

import lttng_peer
from rig import DAEMON_CPU, PROGRAMS, TIMED_CPU, Rig, Series, Worker
from rows import Account, Baseline, Row, Skipped, Target
from support.runtime import Runtime

ONLY_THE_TIMED_CALL = ("--hsa-trace", "--operations=hsa_queue_load_read_index_relaxed")
_CALL_ROUNDS = 41
_KERNEL_ROUNDS = 61
_PROCESSES = 7
# A round of batches fits in the shared memory, so a daemon that is kept waiting loses nothing.
_CALLS_PER_BATCH = 20_000
_DISPATCHES_PER_BATCH = 256
_WAKES_PER_BATCH = 50
_WAKE_KERNEL = "10us"
_PLAIN = "a plain queue"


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
    target = Target("≤", 1.1, of_ratio=True)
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
        plain, idle, traced, account = _submit(rig, runtime, "dispatches")
        baseline, version = Baseline(_PLAIN, plain), runtime.version
        target = Target("≤", 1.25, of_ratio=True)
        yield Row("A dispatch with no session", idle, "ns", target, baseline, version)
        target = Target("≤", 4, of_ratio=True)
        yield Row("A traced dispatch", traced, "ns", target, baseline, version, account)


def graphs(rig: Rig) -> Iterator[Row]:
    for runtime in rig.runtimes:
        *batches, account = _submit(rig, runtime, "graphs")
        plain, idle, traced = (ns / _DISPATCHES_PER_BATCH for ns in batches)
        baseline, version = Baseline(_PLAIN, plain), runtime.version
        target = Target("≤", 1.25, of_ratio=True)
        yield Row("A node of a graph with no session", idle, "ns", target, baseline, version)
        target = Target("≤", 5, of_ratio=True)
        yield Row("A traced node of a graph", traced, "ns", target, baseline, version, account)


def _submit(rig: Rig, runtime: Runtime, workload: str) -> tuple[float, float, float, Account]:
    """The submitting thread's nanoseconds with no agent, an idle one and a tracing one.

    On a shared host, a process may be twice as slow as its twin for all its life. So each figure is
    that of the fastest of several.
    """
    runs = [_submit_once(rig, runtime, workload) for _ in range(rig.scaled(_PROCESSES))]
    plain, idle, traced = (min(figures[i] for figures, _ in runs) for i in range(3))
    return plain, idle, traced, Account.total([account for _, account in runs])


def _submit_once(rig: Rig, runtime: Runtime, workload: str) -> tuple[list[float], Account]:
    workers = rig.without_agent(runtime), rig.with_agent(runtime), rig.with_agent(runtime)
    for worker in workers:
        # From another CPU it would pull at the queue's cache lines, as no real GPU does.
        worker.place_threads(device_cpu=TIMED_CPU)
    plain, idle, traced = (Series(w, workload, _DISPATCHES_PER_BATCH) for w in workers)
    session = rig.record(traced.worker, "--kernel-trace")
    rig.interleave(_KERNEL_ROUNDS, plain, idle, traced)
    account = rig.settle(session, traced.operations)
    assert rig.agent_state(idle.worker.process.pid) == "IDLE"
    for worker in workers:
        worker.process.finish()
    return [plain.median, idle.median, traced.median], account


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
