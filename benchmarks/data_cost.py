"""What records cost to store, and to fetch."""

import statistics
from collections.abc import Iterator

from rig import INCOMPLETE, MB, PROGRAMS, Rig, Worker
from rows import Account, Baseline, Row, Skipped, Target
from support import code_objects, paths

_RECORDING = paths.SHARED_DATA / "mi350x-run"


def _file_bytes_per_record(rig: Rig, session: str, account: Account) -> float:
    capture = rig.fetch(session, status=INCOMPLETE if account.dropped else 0)
    return capture.path.stat().st_size / account.recorded


def size(rig: Rig) -> Iterator[Row]:
    for runtime in rig.runtimes:
        worker = rig.with_agent(runtime)
        session = rig.record(worker, "--hsa-trace")
        dispatches = rig.scaled(500_000)
        worker.ask("loop", dispatches)
        account = rig.settle(session)
        worker.process.finish()
        # Each reserves a slot, looks for room at least once, and rings.
        assert account.recorded + account.dropped >= 3 * dispatches, account
        what = "Stored per HSA call of a dispatch loop"
        each = _file_bytes_per_record(rig, session, account)
        yield Row(what, each, "bytes", Target("≤", 3.5), None, runtime.version, account)


def replay(rig: Rig) -> Iterator[Row | Skipped]:
    what = "Stored per dispatch of the MI350X replay"
    if not _RECORDING.is_dir():
        yield Skipped(what, f"{_RECORDING} is absent")
        return
    code = code_objects.assemble_recording(_RECORDING, rig.directory / "replay.hsaco")
    runtime = rig.runtimes[-1]
    session = rig.start("--kernel-trace")
    # Kernels that follow each other without a gap would compress better than the real ones.
    command = runtime.program("hsa_replay"), _RECORDING, code, "--paced"
    dispatches = int(rig.spawn(*command, kernel_times=["kernarg"]).finish().split()[0])
    account = rig.settle(session, dispatches)
    each = _file_bytes_per_record(rig, session, account)
    yield Row(what, each, "bytes", Target("≤", 10), None, runtime.version, account)


def fetch(rig: Rig) -> Iterator[Row]:
    worker = rig.with_agent(rig.runtimes[-1])
    session = rig.record(worker, "--hsa-trace")
    while _stored_bytes(rig, session) < rig.scaled(16 * MB):
        worker.ask("loop", rig.scaled(1_000_000))
    rig.settle(session)
    worker.process.finish()

    program, socket = PROGRAMS / "fetch_streams", rig.runtime_dir / "bare.sock"
    rig.processes.spawn([program, "serve", socket]).expect("ready")
    client = Worker(rig.processes.spawn([program, socket, session], rig.env), cpu=None)
    rates: dict[str, list[float]] = {"daemon": [], "bare": []}
    stored = _stored_bytes(rig, session)
    for _ in range(rig.scaled(31)):
        for server, seen in rates.items():
            rate, received, _ = client.ask(server)
            assert received >= stored, f"{server} sent {received} of {stored} bytes"
            seen.append(rate / MB)
    ours, bare = (statistics.median(seen) for seen in rates.values())
    target = Target("≥", 0.7, of_ratio=True)
    yield Row("Fetch", ours, "MB/s", target, Baseline("a bare gRPC stream", bare))


def _stored_bytes(rig: Rig, session: str) -> int:
    return sum(int(buffer["stored_bytes"]) for buffer in rig.show(session)["buffers"])
