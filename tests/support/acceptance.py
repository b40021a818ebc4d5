"""Points the tests that are marked `acceptance` at the machine's own GPUs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import pytest

from support.process import Command
from support.virtual_node import VirtualNode

# scripts/acceptance sets this to "default" and its opt-ins. It is empty in the ordinary suite.
GROUPS = os.environ.get("ROCPROFD_ACCEPTANCE", "").split()


class RealNode(VirtualNode):
    """Runs commands as they are, and fails a test that relies on what only a virtual GPU has."""

    def command(
        self, *command: str | Path, kernel_times: Sequence[str] = (), rendezvous: Sequence[str] = ()
    ) -> Command:
        assert not (kernel_times or rendezvous or self.pc_weights), "kernels take no orders"
        assert (self.gpus, self.arch, self.small_bar) == (1, "gfx90a", False), "the GPUs are given"
        return list(command)

    def dispatches(self, include_internal: bool = False) -> NoReturn:
        raise AssertionError("a real GPU keeps no log")


def is_selected(test: pytest.Item) -> bool:
    """The ordinary suite leaves out the opt-ins, whose features have stricter tests there."""
    marker = test.get_closest_marker("acceptance")
    if marker is None:
        return not GROUPS
    return marker.kwargs.get("opt_in", "default") in (GROUPS or ["default"])
