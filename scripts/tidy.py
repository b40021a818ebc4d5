"""Runs clang-tidy on every source file of a finished build: scripts/tidy.py BUILD

A file that has passed is not checked again until it, a header that it includes, its flags or the
checks change. The record of that is in ~/.cache/rocprofd/tidy.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Debian's default, 14, cannot parse C++20 ranges, and takes four times as long.
CLANG_TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rocprofd" / "tidy"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_by_object(build: Path) -> dict[str, list[Path]]:
    """The files that the compiler read for each object, as Ninja noted them."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)

    @functools.cache
    def path(line: str) -> Path:
        return build / line.strip()

    entries = (entry.splitlines() for entry in listing.split("\n\n") if entry.strip())
    return {lines[0].split(": #deps")[0]: list(map(path, lines[1:])) for lines in entries}


def fingerprint(command: str, inputs: list[Path], version: bytes) -> str:
    digest = hashlib.sha256(version + command.replace(str(REPOSITORY), "").encode())
    for path in (REPOSITORY / ".clang-tidy", *inputs):
        digest.update(digest_of(path))
    return digest.hexdigest()


def check(build: Path, source: Path, record: Path) -> bool:
    result = subprocess.run(
        [CLANG_TIDY, "-p", build, "--quiet", "--extra-arg=-w", source],
        capture_output=True,
        text=True,
    )
    if result.returncode == 0:
        record.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
    inputs = inputs_by_object(build)
    records = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if not source.is_relative_to(build):  # Generated code is not ours to mend.
            output = re.findall(r" -o (\S+)", entry["command"])[0]
            output = os.path.relpath(Path(entry["directory"], output), build)
            records[source] = PASSED / fingerprint(entry["command"], inputs[output], version)
    due = [source for source, record in records.items() if not record.exists()]
    print(f"clang-tidy: checking {len(due)} of {len(records)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(build, source, records[source]), due))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
