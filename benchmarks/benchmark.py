"""Measures rocprofd beside its baselines, and judges it by the targets of docs/performance.md."""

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
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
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
