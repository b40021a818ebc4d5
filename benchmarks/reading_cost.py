"""What reading a capture costs the client."""

from collections.abc import Iterator

from reading import measure_reading
from rig import Rig
from rows import Row
from support import paths


def reading(rig: Rig) -> Iterator[Row]:
    for measured in measure_reading.measure(paths.BUILD, rig.scaled(10_000_000)):
        what = f"`{measured.command}` of {measured.mix}"
        yield Row(f"{what}, speed", measured.records_per_second / 1e6, "M records/s")
        yield Row(f"{what}, peak memory", measured.full.peak_megabytes, "MB")
