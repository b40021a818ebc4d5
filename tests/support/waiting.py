"""Waiting for a condition instead of for a time."""

import time
from collections.abc import Callable
from typing import TypeVar

# Only a failing test waits this long.
TIMEOUT_SECONDS = 60.0
_POLL_SECONDS = 0.01

T = TypeVar("T")


def wait_until(
    condition: Callable[[], T | None], what: str = "", timeout: float = TIMEOUT_SECONDS
) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what or condition}")
        time.sleep(_POLL_SECONDS)
    return value
