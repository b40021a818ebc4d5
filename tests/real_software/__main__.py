"""Records each application, and prints a line that says whether its capture is exact."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from real_software.applications import APPLICATIONS, Application
from real_software.debian_root import DebianRoot
from real_software.recording import Recording
from support.environment import isolate_environment
from support.product import CLIENT


def _check(name: str, application: Application) -> bool:
    directory = Path(tempfile.mkdtemp(prefix=f"rocprofd-{name}-"))
    versions = "not installed"
    try:
        root = DebianRoot.install(name, application.packages)
        versions = root.versions()
        began = time.monotonic()
        with Recording(directory, root) as recording:
            remark = application.run(recording)
            counts = recording.compare_with_log()
    except (AssertionError, OSError, subprocess.CalledProcessError):
        traceback.print_exc()
        print(f"{name}: FAILED; its files are in {directory} ({versions})", flush=True)
        return False
    shutil.rmtree(directory)
    facts = "; ".join(filter(None, [counts, remark, f"{time.monotonic() - began:.0f} s"]))
    print(f"{name}: exact; {facts} ({versions})", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/real-software", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(APPLICATIONS))
    names = parser.parse_args().names or list(APPLICATIONS)
    for unknown in sorted(set(names) - APPLICATIONS.keys()):
        parser.error(f"{unknown} is none of {', '.join(APPLICATIONS)}")
    if not CLIENT.exists():
        parser.error(f"there is no {CLIENT}; build first")
    isolate_environment()
    results = [_check(name, APPLICATIONS[name]) for name in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
