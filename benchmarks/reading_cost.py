"""What reading a capture costs the client."""

from collections.abc import Iterator

from reading import measure_reading
from rig import Rig
from rows import Row, Target
from support import paths

_MILLIONS_A_SECOND = {"report": 10, "export -f pftrace": 2}


def reading(rig: Rig) -> Iterator[Row]:
    # Even the usual share of this many would not be quick.
    records = rig.scaled(rig.scaled(measure_reading.RECORDS))
    for measured in measure_reading.measure(paths.BUILD, records):
        what = f"`{measured.command}` of {measured.mix}"
        speed = Target("≥", _MILLIONS_A_SECOND[measured.command])
        yield Row(f"{what}, speed", measured.records_per_second / 1e6, "M records/s", speed)
        yield Row(f"{what}, peak memory", measured.full.peak_megabytes, "MB", Target("<", 256))
        yield Row(f"{what}, time for ten times the input", measured.growth, "×", Target("≤", 10))
