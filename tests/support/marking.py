"""Python programs that call ROCTx and HSA through ctypes."""

import sys

from support import paths
from support.process import Command


def marking(*lines: str) -> Command:
    """A program in which `c` is ROCTx, and `hsa` is the system's runtime."""
    prelude = (
        "import ctypes, os",
        f"c = ctypes.CDLL('{paths.QUIET_ROCTX}')",
        "hsa = ctypes.CDLL('libhsa-runtime64.so.1')",
    )
    return sys.executable, "-uc", "\n".join((*prelude, *lines))
