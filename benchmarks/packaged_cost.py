"""What the daemon costs in the configuration that the package ships, beside the last release."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from rig import (
    CODE_OBJECTS,
    DAEMON_CPU,
    KERNELS_PER_OBJECT,
    TIMED_CPU,
    Rig,
    Worker,
    cpu_ns,
    resident_mb,
)
from rows import Account, Baseline, Row, Skipped, Target
from support import paths
from support.prometheus import get

# scripts/benchmark builds it there.
RELEASE = paths.BUILD / "last-release" / "build"
_CONFIG = paths.REPOSITORY / "deploy" / "rocprofd.toml"
_METRICS = ("--metrics-listen=127.0.0.1:0", "--metrics-dispatches", "--metrics-kernel-names")
_PROCESSES, _SESSIONS = 8, 2


class _Node:
    """A daemon with the flight recorder and metrics on one CPU, and its jobs on the other."""

    def __init__(self, parent: Rig, name: str, build: Path) -> None:
        (parent.directory / name).mkdir()
        self.rig = rig = parent.beside(parent.directory / name, build / "bin")
        on_one_cpu = ["taskset", "-c", str(DAEMON_CPU)]
        rig.start_daemon("--config", _CONFIG, *_METRICS, under=on_one_cpu)
        # The oldest runtime is the one that every release can trace.
        program = rig.runtimes[0].program("hsa_workloads")
        beside = ["taskset", "-c", str(TIMED_CPU)]
        self._workers = [
            Worker(rig.spawn(program, kernel_times=["0"], inside=beside), cpu=None)
            for _ in range(_PROCESSES)
        ]

    def load(self, rate: int, seconds: int) -> tuple[float, float, Account]:
        """Returns the daemon's CPU time for a dispatch, and the rate that each job has reached."""
        rig = self.rig
        sessions = [rig.start("--kernel-trace") for _ in range(_SESSIONS)]
        before, start = cpu_ns(rig.daemon), time.monotonic()
        for worker in self._workers:
            for _ in range(seconds):
                worker.process.send(f"steady {rate}")
        for worker in self._workers:
            for _ in range(seconds):
                worker.process.read_line()
        reached = rate * seconds / (time.monotonic() - start)
        assert get(rig.metrics_address, "/metrics")[0] == 200
        spent, dispatches = cpu_ns(rig.daemon) - before, rate * seconds * _PROCESSES
        accounts = [rig.settle(session, dispatches) for session in sessions]
        return spent / dispatches, reached, max(accounts, key=lambda account: account.dropped)


def packaged(rig: Rig) -> Iterator[Row | Skipped]:
    rate, seconds = rig.scaled(20_000), rig.scaled(5)
    ours = _Node(rig, "ours", paths.BUILD)
    theirs = _Node(rig, "theirs", RELEASE) if (RELEASE / "bin" / "rocprofd").exists() else None
    nodes = [node for node in (ours, theirs) if node]
    rounds = [[node.load(rate, seconds) for node in nodes] for _ in range(rig.scaled(3))]
    shares = [
        statistics.median(ns for ns, _, _ in of_node) * rate * _PROCESSES / 1e7
        for of_node in zip(*rounds)
    ]
    account = max((of_nodes[0][2] for of_nodes in rounds), key=lambda account: account.dropped)
    what = f"Packaged daemon with two sessions, {_PROCESSES} processes at {rate:,} dispatches/s"
    if theirs:
        target, baseline = Target("≤", 0.333, of_ratio=True), Baseline("0.1.0", shares[1])
        yield Row(what, shares[0], "% of a core", target, baseline, account=account)
    else:
        yield Row(what, shares[0], "% of a core", account=account)
        yield Skipped("The same beside 0.1.0", "scripts/benchmark builds that from git's history")
    # The pace is an upper bound on the rate, so it must lie a little above the target.
    _, reached, account = ours.load(rig.scaled(52_000), seconds)
    what = "The same, dispatches stored for each process without loss"
    yield Row(what, reached / 1000, "k/s", Target("≥", 50), account=account)


def names(rig: Rig) -> Iterator[Row]:
    rig.stop_daemon()
    rig.start_daemon("--config", _CONFIG)
    program, env = rig.runtimes[-1].program("hsa_workloads"), rig.many_kernels()

    def run_one(objects: int) -> float:
        worker = Worker(rig.spawn(program, kernel_times=["0"], env=env), cpu=None)
        worker.ask("load", objects - 1)
        worker.ask("loop", 100)
        rig.snapshot(f"--pid={worker.process.pid}")
        return resident_mb(rig.daemon)

    # The first process and the first client page in the daemon's code.
    before, objects = run_one(1), rig.scaled(CODE_OBJECTS)
    what = f"Daemon's memory for a process with {objects * KERNELS_PER_OBJECT:,} kernels loaded"
    yield Row(what, run_one(objects) - before, "MB", Target("≤", 2))
