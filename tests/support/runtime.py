"""The ROCm runtimes that the test programs are built for."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import pytest

from support import paths


def skip_outside_ci(reason: str) -> NoReturn:
    """Skips a test for something that a developer's machine may lack, but fails it in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(f"{reason}, and CI may not skip")
    pytest.skip(reason)


def require_root(doing: str) -> None:
    if os.geteuid() != 0:
        skip_outside_ci(f"{doing} needs root")


@dataclass(frozen=True)
class Runtime:
    version: str

    @property
    def directory(self) -> Path:
        return paths.TEST_PROGRAMS / f"rocm-{self.version}"

    def require(self) -> "Runtime":
        if not self.directory.is_dir():
            skip_outside_ci(f"the build has no ROCm {self.version}; run scripts/setup")
        return self

    def program(self, name: str) -> Path:
        """A program of tests/programs, linked against this runtime."""
        path = self.directory / name
        assert path.exists(), f"{path} is not built"
        return path


# Other users can reach the system's runtime too. On a machine with a GPU it may be any version.
SYSTEM = Runtime("5.2.3")
ROCM6 = Runtime("6.3.3")
ROCM7 = Runtime("7")
ALL_RUNTIMES = (SYSTEM, ROCM6, ROCM7)
# A test whose subject is not the runtime runs on this one alone.
DEFAULT = ROCM7 if ROCM7.directory.is_dir() else SYSTEM


def on(*runtimes: Runtime) -> pytest.MarkDecorator:
    """Makes the `runtime` fixture take these, and not the system's and ROCm 7."""
    return pytest.mark.parametrize("runtime", [each.version for each in runtimes], indirect=True)


@functools.cache
def is_sanitized() -> bool:
    """Whether the daemon has a sanitizer, whose allocator makes limits and sizes meaningless."""
    return re.search(rb"__[at]san_init", (paths.BIN / "rocprofd").read_bytes()) is not None
