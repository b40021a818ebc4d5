"""Records each application, and prints a line that says whether its capture is exact."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from real_software.applications import APPLICATIONS
from real_software.debian_root import DebianRoot
from real_software.recording import Recording
from support.environment import isolate_environment
from support.product import CLIENT


def _check(name: str, root: DebianRoot) -> bool:
    directory = Path(tempfile.mkdtemp(prefix=f"rocprofd-{name}-"))
    versions = root.versions()
    began = time.monotonic()
    try:
        with Recording(directory, root) as recording:
            remark = APPLICATIONS[name].run(recording)
            counts = recording.compare_with_log()
    except (AssertionError, OSError):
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
    try:
        roots = {name: DebianRoot.install(name, APPLICATIONS[name].packages) for name in names}
    except subprocess.CalledProcessError:
        return 1  # scripts/debian-root has said why.
    isolate_environment()  # Only now, since it also keeps programs from looking up hosts.
    results = [_check(name, root) for name, root in roots.items()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
