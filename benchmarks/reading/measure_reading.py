#!/usr/bin/python3
"""Measures how fast rocprofctl reads a large capture, and in how much memory."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

RECORDS = 100_000_000
MIXES = ("calls", "kernels")
# The trace is thrown away, since writing it would measure the disk.
COMMANDS = {
    "report": ["report"],
    "export -f pftrace": ["export", "-f", "pftrace", "-o", os.devnull],
}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_megabytes: float


@dataclass(frozen=True)
class Reading:
    """One command on one mix of records, at full size and at a tenth of it."""

    command: str
    mix: str
    records: int
    full: Cost
    tenth: Cost

    @property
    def records_per_second(self) -> float:
        return self.records / self.full.cpu_seconds

    @property
    def growth(self) -> float:
        """How many times longer ten times the input takes."""
        return self.full.cpu_seconds / self.tenth.cpu_seconds


def cost_of(command: Sequence[str | Path]) -> Cost:
    """CPU time is used because other load on the machine disturbs it least."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure(build: Path, records: int, mixes: Sequence[str] = MIXES) -> Iterator[Reading]:
    with tempfile.TemporaryDirectory() as folder:
        captures = {size: Path(folder, f"{size}.rocap") for size in (records, records // 10)}
        for mix in mixes:
            for size, capture in captures.items():
                synthesize = build / "benchmarks" / "synthesize_capture"
                subprocess.run([synthesize, mix, str(size), capture], check=True)
            for name, words in COMMANDS.items():
                full, tenth = (
                    cost_of([build / "bin" / "rocprofctl", *words, capture])
                    for capture in captures.values()
                )
                yield Reading(name, mix, records, full, tenth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--records", type=int, default=RECORDS)
    parser.add_argument("--mix", choices=MIXES, action="append", help="by default, both")
    options = parser.parse_args()
    if options.records < 10:
        parser.error("--records must be at least 10")
    print(f"{'COMMAND':18} {'MIX':8} {'M RECORDS/S':>11} {'PEAK MB':>8} {'TIME FOR 10X':>13}")
    for reading in measure(options.build, options.records, options.mix or MIXES):
        print(
            f"{reading.command:18} {reading.mix:8} {reading.records_per_second / 1e6:11.1f} "
            f"{reading.full.peak_megabytes:8.0f} {reading.growth:12.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
