"""Fixtures of the tests that read captures."""

from pathlib import Path

import pytest

from support.made_capture import IN_FLIGHT, MS, MadeCapture


@pytest.fixture
def capture(tmp_path: Path) -> MadeCapture:
    """An empty capture, which the test fills and writes."""
    return MadeCapture(tmp_path / "made.rocap")


@pytest.fixture
def varied(capture: MadeCapture) -> Path:
    """A capture whose kernels differ in process, GPU, name and time, for filters to choose."""
    first, second = capture.process(100, rank=0), capture.process(200, rank=1)
    first.kernel("_Z5earlyv", 0, 1 * MS)
    first.kernel("middle", 2 * MS, 4 * MS, gpu=1)
    first.kernel("hung", 1 * MS, 1 * MS, status=IN_FLIGHT)
    second.kernel("late", 5 * MS, 6 * MS)
    return capture.write(records_per_block=1)
