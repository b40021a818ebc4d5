"""Where the build and the outside data are."""

import os
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROCPROFD_BUILD_DIR", REPOSITORY / "build")).resolve()
BIN = BUILD / "bin"
LIB = BUILD / "lib"
TEST_PROGRAMS = BUILD / "tests"
QUIET_ROCTX = TEST_PROGRAMS / "libquiet_roctx.so"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rocprofd"
OLD_GLIBC = CACHE / "glibc-2.28/x86_64-conda-linux-gnu/sysroot"
SHARED_DATA = REPOSITORY.parent / "shared" / "data"
