"""The ROCm runtimes that the test programs are built for."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import pytest

from support import paths

VERSIONS = ("5.2.3", "6.3.3")


def skip_outside_ci(reason: str) -> NoReturn:
    """For what a developer's machine may lack, but CI must have."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI may not skip")
    pytest.skip(reason)


@dataclass(frozen=True)
class Runtime:
    version: str

    @property
    def directory(self) -> Path:
        return paths.TEST_PROGRAMS / f"rocm-{self.version}"

    def program(self, name: str) -> Path:
        """A program of tests/programs, linked against this runtime."""
        path = self.directory / name
        assert path.exists(), f"{path} is not built"
        return path


@functools.cache
def is_sanitized() -> bool:
    """Whether the daemon has a sanitizer, whose allocator makes limits and sizes meaningless."""
    return re.search(rb"__[at]san_init", (paths.BIN / "rocprofd").read_bytes()) is not None
