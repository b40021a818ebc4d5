"""Measures rocprofd beside its baselines, and judges it by its targets.

docs/performance.md has the main figures. Each benchmark has a daemon of its own. Compared programs
take turns, in short batches, on one CPU, and a figure is the median of the batches without the
first of each turn. A row with a dropped record counts as missed. A missed target does not change
the exit status, but a record that is neither stored nor counted as dropped does.

call        Thread CPU time of hsa_queue_load_read_index_relaxed, less that without the agent. The
            floor is two rdtsc and a 32-byte store in a ring that another process drains. The peer
            is one LTTng-UST event with the same fields.
dispatch    Thread CPU time to reserve a slot, write a packet without a signal and ring, in batches
            of 256 behind a barrier. A figure is that of the fastest of seven processes, since on a
            shared host one may be twice as slow as its twin.
graph       The same for each node of a batch that has one ring of the doorbell.
wake        Wall time from submitting a 10 us kernel until the wait for its signal returns.
throughput  CPU time of all the daemon's threads, kernel included, for 3 s of calls at just above
            10 M/s, and for 2 M dispatches as fast as the queue takes them.
packaged    CPU time of a daemon with the shipped rocprofd.toml, all dispatch metrics, one scrape
            and two sessions, while 8 processes dispatch in bursts for 5 s on the other CPU. It
            takes turns with release 0.1.0, three times.
names       The growth of that daemon by a process with 100 code objects of 1,000 kernels each.
size        The capture of 500,000 dispatches under --hsa-trace, for each call.
replay      The capture of one PyTorch rank's 43,915 dispatches from an MI350X, replayed at their
            recorded times. It is skipped without that recording.
fetch       FetchBlocks of a 16 MB session from the page cache, beside a server that sends as many
            messages of the same size from memory.
idle        The daemon over 32 s, after a session has recorded all 64 agents. An agent's memory is
            its process's resident size less that of one without it.
memory      The same with 100,000 kernels loaded, and while 200 threads make 50,000 calls each.
start       From launching rocprofctl to the first record's timestamp, with a call every 100 us.
reading     CPU time and peak memory of rocprofctl on synthetic captures of 100 M and 10 M records.
cluster     Wall time of rocprofctl for 64 daemons on loopback, by mutual TLS. They share one
            clock, so any offset that it finds is an error.
"""

import argparse
import contextlib
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import application_cost
import cluster_cost
import daemon_cost
import data_cost
import memory_cost
import packaged_cost
import reading_cost
from rig import Rig
from rows import Row, Skipped, markdown
from support.runtime import ALL_RUNTIMES, Runtime

BENCHMARKS: dict[str, Callable[[Rig], Iterator[Row | Skipped]]] = {
    "call": application_cost.calls,
    "dispatch": application_cost.dispatches,
    "graph": application_cost.graphs,
    "wake": application_cost.wakes,
    "throughput": daemon_cost.throughput,
    "packaged": packaged_cost.packaged,
    "names": packaged_cost.names,
    "size": data_cost.size,
    "replay": data_cost.replay,
    "fetch": data_cost.fetch,
    "idle": daemon_cost.idle,
    "memory": memory_cost.memory,
    "start": daemon_cost.start,
    "reading": reading_cost.reading,
    "cluster": cluster_cost.cluster,
}
QUICK_EFFORT = 0.02


def measure(name: str, runtimes: Sequence[Runtime], effort: float) -> list[Row | Skipped]:
    """Each benchmark has a daemon of its own. What its programs said is shown if it fails."""
    with tempfile.TemporaryDirectory(prefix="rocprofd-benchmark-") as directory:
        rig = Rig(Path(directory), runtimes, effort)
        errors = sys.stderr
        try:
            rig.start_daemon()
            rows = list(BENCHMARKS[name](rig))
            errors = io.StringIO()
            return rows
        finally:
            with contextlib.redirect_stdout(errors):
                rig.close()


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    clock = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource").read_text()
    return (
        f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else os.uname().machine}), "
        f"clock source {clock.strip()}, load {os.getloadavg()[0]:.1f} at the start, virtual GPU"
    )


def main() -> None:
    built = [runtime.version for runtime in ALL_RUNTIMES if runtime.directory.is_dir()]
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    parser.add_argument("--runtime", choices=built, action="append", help="by default, all")
    parser.add_argument("--quick", action="store_true", help="too little work to judge by")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"{unknown[0]} is not one of {', '.join(BENCHMARKS)}")
    if not built:
        parser.error("nothing is built; run scripts/benchmark")

    runtimes = [Runtime(version) for version in options.runtime or built]
    machine = describe_machine()
    results = {}
    for name in options.names or BENCHMARKS:
        print(f"Measuring {name}...", file=sys.stderr)
        results[name] = measure(name, runtimes, QUICK_EFFORT if options.quick else 1)
    if options.json:
        named = {name: [row.json() for row in rows] for name, rows in results.items()}
        print(json.dumps({"machine": machine, "quick": options.quick, "rows": named}, indent=2))
    else:
        print(f"{machine}{'; a quick run, too short to judge by' if options.quick else ''}.\n")
        print(markdown([row for rows in results.values() for row in rows]))


if __name__ == "__main__":
    main()
