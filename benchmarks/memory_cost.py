"""What the agent adds to its process's memory."""

from collections.abc import Iterator

from application_cost import ONLY_THE_TIMED_CALL
from rig import CODE_OBJECTS, KERNELS_PER_OBJECT, Rig, Worker, resident_mb
from rows import Row, Target
from support.footprint import status_kb

_THREADS = 200


def memory(rig: Rig) -> Iterator[Row]:
    runtime = rig.runtimes[-1]
    program, env = runtime.program("hsa_workloads"), rig.many_kernels()
    traced = Worker(rig.spawn(program, kernel_times=["0"], env=env), cpu=None)
    command = rig.node.command(program, kernel_times=["0"])
    alone = Worker(rig.processes.spawn(command, env), cpu=None)

    def added_mb() -> float:
        return resident_mb(traced.process) - resident_mb(alone.process)

    def address_space(when: str) -> Row:
        kb = status_kb(traced.process.pid, "VmSize") - status_kb(alone.process.pid, "VmSize")
        what = f"Idle agent, address space {when}"
        return Row(what, kb / 1024, "MB", Target("≤", 32), runtime=runtime.version)

    objects = rig.scaled(CODE_OBJECTS)
    for worker in (traced, alone):
        worker.ask("load", objects - 1)
        worker.ask("loop", 100)
    what = f"Idle agent with {objects * KERNELS_PER_OBJECT:,} kernels loaded, resident"
    yield Row(what, added_mb(), "MB", Target("≤", 3), runtime=runtime.version)
    yield address_space("before any session")
    session = rig.record(traced, "--kernel-trace")
    traced.ask("loop", 100)
    rig.settle(session, 100)
    yield address_space("after a session")

    threads = rig.scaled(_THREADS)
    alone.ask("threads", threads)
    session = rig.record(traced, *ONLY_THE_TIMED_CALL)
    [calls] = traced.ask("threads", threads)
    resident = added_mb()
    account = rig.settle(session, int(calls))
    what = f"Agent recording {threads} threads, resident"
    yield Row(what, resident, "MB", Target("≤", 24), runtime=runtime.version, account=account)
