"""A daemon on a virtual node, and the means to time programs beside it."""

import ctypes
import os
import re
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rows import Account
from support import code_objects, paths
from support.process import Command, Process, Processes
from support.product import Environment, Product
from support.runtime import Runtime
from support.virtual_node import VirtualNode

PROGRAMS = paths.BUILD / "benchmarks"
MB = 1 << 20
DAEMON_CPU, TIMED_CPU = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
DEVICE_THREAD = "vgpu-engine"
INCOMPLETE = 3  # The exit status of rocprofctl.
KERNELS_PER_OBJECT, CODE_OBJECTS = 1000, 100  # What a process with many kernels has loaded.
_WITHOUT_TIMES = ("in_flight", "completion_not_seen", "untimed")


class UnloggedNode(VirtualNode):
    """A node that keeps no log, which would slow every kernel's end, and so flatter the ratios."""

    def command(
        self, *command: str | Path, kernel_times: Sequence[str] = (), rendezvous: Sequence[str] = ()
    ) -> Command:
        words = super().command(*command, kernel_times=kernel_times, rendezvous=rendezvous)
        return [word for word in words if word != f"--log={self.log}"]


class Worker:
    """A program that speaks the protocol of programs/batches.h."""

    def __init__(self, process: Process, cpu: int | None = TIMED_CPU) -> None:
        self.process = process
        process.expect("ready")
        if cpu is not None:
            os.sched_setaffinity(process.pid, {cpu})  # Its main thread only.

    def place_threads(self, device_cpu: int) -> None:
        """Puts the virtual GPU's thread on that CPU, and the other helpers beside the daemon."""
        for thread, name in self.process.thread_names().items():
            if thread != self.process.pid:
                os.sched_setaffinity(thread, {device_cpu if name == DEVICE_THREAD else DAEMON_CPU})

    def ask(self, workload: str, count: int = 0) -> list[float]:
        self.process.send(f"{workload} {count}")
        return [float(word) for word in self.process.read_line().split()]


@dataclass
class Series:
    """The timed batches of one workload."""

    worker: Worker
    workload: str
    batch_size: int

    def __post_init__(self) -> None:
        self.operations = 0
        self._figures: list[float] = []

    def add_round(self) -> None:
        figures = self.worker.ask(self.workload, self.batch_size)
        self.operations += len(figures) * self.batch_size
        self._figures += figures[1:]  # The first batch warms the caches.

    @property
    def median(self) -> float:
        return statistics.median(self._figures)


class Rig(Product):
    """One benchmark's node. `effort` scales the work, and is 1 for figures worth keeping."""

    def __init__(
        self,
        directory: Path,
        runtimes: Sequence[Runtime],
        effort: float,
        node_type: type[VirtualNode] = UnloggedNode,
    ) -> None:
        super().__init__(directory, node_type(directory / "node"), Processes())
        self.runtimes = runtimes
        self.effort = effort
        self._others: list[Rig] = []

    def beside(self, directory: Path, programs: Path) -> "Rig":
        """Another node, with the daemon, client and agent of that folder. It ends with this one."""
        other = Rig(directory, self.runtimes, self.effort)
        other.programs = programs
        self._others.append(other)
        return other

    def close(self) -> None:
        for other in self._others:
            other.close()
        self.processes.close()
        super().close()

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.effort))

    def interleave(self, rounds: int, *all_series: Series) -> None:
        """Lets them take turns, so that a change in the machine's speed affects them alike."""
        for _ in range(self.scaled(rounds)):
            for series in all_series:
                series.add_round()

    def many_kernels(self) -> Environment:
        """Makes a large code object, and returns the environment in which a program loads it."""
        # Tensile's names are this long.
        names = ["vector_add", *(f"k{i:0400}" for i in range(KERNELS_PER_OBJECT - 1))]
        code = code_objects.assemble(map(code_objects.Kernel, names), self.directory / "many.hsaco")
        return {"ROCPROFD_TEST_KERNELS": code}

    def with_agent(self, runtime: Runtime, kernel_time: str = "0") -> Worker:
        return Worker(self.spawn(runtime.program("hsa_workloads"), kernel_times=[kernel_time]))

    def without_agent(self, runtime: Runtime, kernel_time: str = "0") -> Worker:
        command = self.node.command(runtime.program("hsa_workloads"), kernel_times=[kernel_time])
        return Worker(self.processes.spawn(command))

    def record(self, worker: Worker, *flags: str) -> str:
        return self.start(f"--pid={worker.process.pid}", *flags)

    def settle(self, session: str, expected: int | None = None) -> Account:
        """Stops the session, and requires it to account for `expected` records."""
        stop = self.client("session", "stop", session)
        assert stop.wait() in (0, INCOMPLETE), stop.stderr
        completeness = self.show(session)["completeness"]
        account = Account(int(completeness["delivered"]), int(completeness["dropped"]))
        assert account.dropped or completeness["complete"], completeness["problems"]
        assert account.recorded, completeness["empty_reason"]
        assert expected in (None, account.recorded + account.dropped), f"{account} of {expected}"
        for count in (c for process in completeness["processes"] for c in process["counts"]):
            assert not any(int(count[key]) for key in _WITHOUT_TIMES), f"work lacks times: {count}"
        return account


def cpu_ns(process: Process) -> int:
    """The CPU time of all the threads of a process, in user mode and in the kernel."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime_ns(clock.value)


def resident_mb(process: Process) -> float:
    """The resident memory of a process, with shared pages counted in full."""
    totals = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    found = re.search(r"^Rss: +(\d+) kB", totals, re.M)
    assert found, f"{process} has ended"
    return int(found[1]) * 1024 / MB
