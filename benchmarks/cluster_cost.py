"""What it costs to record many nodes at once, with all their daemons on this machine."""

import json
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from rig import DEVICE_THREAD, MB, Rig, UnloggedNode
from rows import Account, Row
from support.certificates import Authority
from support.process import Process
from support.product import CLIENT, Product
from support.tls_daemon import serve_tls

_NODES = 64


def _demote_device(app: Process) -> None:
    """An idle virtual GPU polls, and 64 of them would crowd out what is being measured."""
    for thread, name in app.thread_names().items():
        if name == DEVICE_THREAD:
            os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))


def cluster(rig: Rig) -> Iterator[Row]:
    nodes = []
    try:
        for number in range(max(2, rig.scaled(_NODES))):
            directory = rig.directory / f"n{number}"
            directory.mkdir()
            nodes.append(Product(directory, UnloggedNode(directory / "node"), rig.processes))
        yield from _measure(rig, nodes)
    finally:
        for each in nodes:
            each.close()


def _measure(rig: Rig, nodes: list[Product]) -> Iterator[Row]:
    site = Authority(rig.directory / "site")
    operator = site.issue("operator")
    hosts = ",".join(f"127.0.0.1:{serve_tls(node, site)}" for node in nodes)
    client = [str(CLIENT), "--json", f"--host={hosts}", f"--tls-ca={site.cert}"]
    client += [f"--tls-cert={operator.cert}", f"--tls-key={operator.key}", "--connect-timeout=60s"]

    def timed(*arguments: str | Path) -> tuple[float, str]:
        began = time.perf_counter()
        output = rig.processes.run([*client, *arguments])
        return 1000 * (time.perf_counter() - began), output

    many = f"{len(nodes)} nodes by TLS"
    listing = statistics.median(timed("ps")[0] for _ in range(rig.scaled(9)))
    yield Row(f"`ps` on {many}", listing, "ms")

    program = rig.runtimes[0].program("hsa_interactive")
    apps = [node.interactive(program, kernel_times=["0"]) for node in nodes]
    for app in apps:
        _demote_device(app)
    elapsed, output = timed("session", "start", "--kernel-trace")
    session = json.loads(output)["id"]
    yield Row(f"`session start` on {many}, until all record", elapsed, "ms")
    starts = [int(node.show(session)["started"]["boottime_ns"]) for node in nodes]
    yield Row("From the first node's start to the last's", (max(starts) - min(starts)) / 1e6, "ms")

    dispatches = rig.scaled(50_000)
    for app in apps:
        app.tell(f"dispatch relu {dispatches}")
        app.finish()
    stop = rig.processes.spawn([*client, "session", "stop", session])
    status = stop.wait()
    path, usage = rig.directory / "merged.rocap", rig.directory / "usage"
    began = time.perf_counter()
    fetch = ["time", "-qf", "%M", "-o", str(usage), *client, "session", "fetch", session]
    merged = json.loads(rig.processes.spawn([*fetch, "-o", path]).finish(status))
    elapsed = 1000 * (time.perf_counter() - began)
    counts = merged["completeness"]
    account = Account(int(counts["delivered"]), int(counts["dropped"]))
    assert account.recorded + account.dropped == dispatches * len(nodes), account
    size = f"{path.stat().st_size / MB:.0f} MB"
    yield Row(f"Fetch and merge of {many}, {size}", elapsed, "ms", account=account)
    yield Row("The client's peak memory in that", int(usage.read_text()) / 1024, "MB")

    # They share one clock, so every offset should be 0.
    errors = [(abs(int(n["clock_offset_ns"])), int(n["clock_error_ns"])) for n in merged["nodes"]]
    assert all(actual <= bound for actual, bound in errors), errors
    yield Row("Largest error of a clock's offset", max(e[0] for e in errors) / 1e3, "µs")
    yield Row("Largest bound stated for it", max(e[1] for e in errors) / 1e3, "µs")
