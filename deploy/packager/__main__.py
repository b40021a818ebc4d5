"""Builds packages that need only glibc 2.28, and prints their names."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from packager.formats import FORMATS
from packager.staging import Staging
from packager.tools import REPOSITORY, PackagingError


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/make-packages", description=__doc__)
    default = "(%(default)s)"
    parser.add_argument("-o", "--output", metavar="DIR", default="build/packages", help=default)
    parser.add_argument("--formats", default=",".join(FORMATS), help=default)
    parser.add_argument(
        "--maintainer", default="The rocprofd authors <rocprofd@example.org>", help=default
    )
    arguments = parser.parse_args()
    formats = dict.fromkeys(arguments.formats.lower().replace(",", " ").split())
    for unknown in sorted(formats.keys() - FORMATS.keys()):
        parser.error(f"{unknown} is none of {', '.join(FORMATS)}")
    build = Path(os.environ.get("ROCPROFD_BUILD_DIR") or REPOSITORY / "build").resolve()
    output = Path(arguments.output).resolve()

    os.umask(0o022)
    os.environ["LC_ALL"] = "C"
    # They would change which libraries seem to be needed.
    for name in ("LD_PRELOAD", "LD_LIBRARY_PATH"):
        os.environ.pop(name, None)
    try:
        output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as directory:
            staging = Staging(build, Path(directory))
            for name in formats:
                work = Path(directory, name)
                work.mkdir()
                print(*FORMATS[name](staging, work, output, arguments.maintainer), sep="\n")
    except (PackagingError, OSError) as error:
        print(f"make-packages: {error}", file=sys.stderr)
        return 1
    return 0


sys.exit(main())
