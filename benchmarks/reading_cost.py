"""What reading a capture costs the client."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from rig import PROGRAMS, Rig
from rows import Row, Target
from support.product import CLIENT

_RECORDS = 100_000_000
# Each command's words, and its target in millions of records a second. The trace is thrown away,
# since writing it would measure the disk.
_COMMANDS = {
    "report": (["report"], 10),
    "export -f pftrace": (["export", "-f", "pftrace", "-o", os.devnull], 2),
}


def _cost_of(*command: str | Path) -> tuple[float, float]:
    """Returns a command's seconds of CPU time, which other load disturbs least, and its peak MB."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def reading(rig: Rig) -> Iterator[Row]:
    # A quick run scales twice, since its usual share of this many records would take long.
    records = rig.scaled(rig.scaled(_RECORDS))
    full, tenth = rig.directory / "full.rocap", rig.directory / "tenth.rocap"
    for mix in ("calls", "kernels"):
        for capture, size in ((full, records), (tenth, records // 10)):
            subprocess.run([PROGRAMS / "synthesize_capture", mix, str(size), capture], check=True)
        for name, (words, target) in _COMMANDS.items():
            seconds, peak_mb = _cost_of(CLIENT, *words, full)
            growth = seconds / _cost_of(CLIENT, *words, tenth)[0]
            what = f"`{name}` of {mix}"
            yield Row(f"{what}, speed", records / seconds / 1e6, "M records/s", Target("≥", target))
            yield Row(f"{what}, peak memory", peak_mb, "MB", Target("<", 256))
            yield Row(f"{what}, time for ten times the input", growth, "×", Target("≤", 10))
