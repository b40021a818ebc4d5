"""What the daemon costs: under load, when idle, and to start a session."""

import os
import statistics
import time
from collections.abc import Iterator

from application_cost import ONLY_THE_TIMED_CALL
from rig import DAEMON_CPU, Rig, Worker, cpu_ns, resident_mb
from rows import Account, Baseline, Row, Target

_TARGET_RATE = 10_000_000
# The pace is an upper bound on the rate, so it must lie a little above the target.
_PACE = _TARGET_RATE * 102 // 100
_IDLE_AGENTS = 64


def throughput(rig: Rig) -> Iterator[Row]:
    worker = rig.with_agent(rig.runtimes[-1])
    os.sched_setaffinity(rig.daemon.pid, {DAEMON_CPU})  # The thread that drains.
    worker.ask("pace", _PACE)

    def load(workload: str, count: int, *flags: str) -> tuple[list[float], float, Account]:
        session = rig.record(worker, *flags)
        before = cpu_ns(rig.daemon)
        figures = worker.ask(workload, count)
        account = rig.settle(session, count)
        return figures, (cpu_ns(rig.daemon) - before) / account.recorded, account

    [rate], ns, account = load("stream", rig.scaled(3 * _TARGET_RATE), *ONLY_THE_TIMED_CALL)
    yield Row("Daemon CPU per HSA call", ns, "ns", Target("≤", 40), account=account)
    target = Target("≥", _TARGET_RATE / 1e6)
    stored_rate = rate * account.recorded / (account.recorded + account.dropped)
    yield Row("Calls stored, without loss", stored_rate / 1e6, "M/s", target, account=account)
    call, target = Baseline("a call", ns), Target("≤", 3, of_ratio=True)
    _, ns, account = load("loop", rig.scaled(2_000_000), "--kernel-trace")
    yield Row("Daemon CPU per dispatch", ns, "ns", target, call, account=account)


def idle(rig: Rig) -> Iterator[Row]:
    runtime = rig.runtimes[-1]
    program = runtime.program("hsa_workloads")
    processes = [rig.spawn(program, kernel_times=["0"]) for _ in range(rig.scaled(_IDLE_AGENTS))]
    workers = [Worker(process, cpu=None) for process in processes]

    # Idle after a session, so that whatever recording leaves behind is counted.
    session, dispatches = rig.start("--kernel-trace"), 100
    for worker in workers:
        worker.ask("loop", dispatches)
    rig.settle(session, dispatches * len(workers))
    states = [process["agent_state"] for process in rig.json("ps")["processes"]]
    assert states == ["AGENT_STATE_IDLE"] * len(workers), states
    without_agent = rig.without_agent(runtime)
    without_agent.ask("loop", dispatches)

    time.sleep(rig.effort)  # The clients' connections are still closing.
    cpu_before, start = cpu_ns(rig.daemon), time.monotonic_ns()
    time.sleep(32 * rig.effort)  # The samples for job summaries are up to 16 s apart.
    share = (cpu_ns(rig.daemon) - cpu_before) / (time.monotonic_ns() - start)
    what = f"Idle daemon with {len(workers)} agents"
    yield Row(f"{what}, resident", resident_mb(rig.daemon), "MB", Target("<", 50))
    yield Row(f"{what}, CPU", 100 * share, "% of a core", Target("<", 0.2))
    added = statistics.median(map(resident_mb, processes)) - resident_mb(without_agent.process)
    yield Row("Idle agent, resident", added, "MB", Target("<", 2), runtime=runtime.version)


def start(rig: Rig) -> Iterator[Row]:
    worker = rig.with_agent(rig.runtimes[-1])
    worker.process.send(f"stream {1 << 60}")  # A call every 100 µs, until it is killed.
    delays_ms, accounts = [], []
    for _ in range(rig.scaled(21)):
        asked_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
        session = rig.record(worker, *ONLY_THE_TIMED_CALL)
        accounts.append(rig.settle(session))
        calls = rig.fetch(session).rows("hsa_api_trace")
        first_ns = min(int(call["Start_Timestamp"]) for call in calls)
        delays_ms.append((first_ns - asked_ns) / 1e6)
    total = Account.total(accounts)
    what = "`rocprofctl session start` until the first record"
    yield Row(what, statistics.median(delays_ms), "ms", Target("<", 20), account=total)
