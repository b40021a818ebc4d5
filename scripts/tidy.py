"""Runs clang-tidy on every source file of a finished build: scripts/tidy.py BUILD

Parsing the libraries' headers takes most of the time, so files with the same flags are joined and
checked as one. If that fails, on a finding or on a name that two of them use, each half is checked,
down to single files, whose findings are shown.

A file that has passed is not checked again until it, a header that it includes, its flags or the
checks change. The record of that is in ~/.cache/rocprofd/tidy.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Debian's default, 14, cannot parse C++20 ranges, and takes four times as long.
CLANG_TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rocprofd" / "tidy"
CHECKS = REPOSITORY / ".clang-tidy"
MAX_BATCH = 16
GCC_PRECOMPILED_HEADER = re.compile(r" -fpch-deps| -Winvalid-pch -include \S+")


@dataclass(frozen=True)
class Source:
    path: Path
    flags: str
    record: Path  # This file exists once the source has passed.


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
    for path in (CHECKS, *inputs):
        if not path.name.startswith("cmake_pch."):  # These hold the checkout's path.
            digest.update(digest_of(path))
    return digest.hexdigest()


def sources_of(build: Path) -> list[Source]:
    version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
    inputs = inputs_by_object(build)
    sources = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if not path.is_relative_to(build):  # Generated code is not ours to mend.
            flags, output = re.findall(r"^\S+ (.*) -o (\S+)", entry["command"])[0]
            flags = GCC_PRECOMPILED_HEADER.sub("", flags)
            output = os.path.relpath(Path(entry["directory"], output), build)
            record = PASSED / fingerprint(entry["command"], inputs[output], version)
            sources[path] = Source(path, flags, record)
    return [sources[path] for path in sorted(sources)]


def batches_of(sources: list[Source]) -> list[list[Source]]:
    """The largest come first, so that no core is left alone with one at the end."""
    alike = defaultdict(list)
    for source in sources:
        alike[source.flags, source.path.suffix].append(source)
    batches = [
        group[start:][:MAX_BATCH]
        for group in alike.values()
        for start in range(0, len(group), MAX_BATCH)
    ]
    return sorted(batches, key=len, reverse=True)


def run_tidy(batch: list[Source]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile(suffix=batch[0].path.suffix) as joined:
        joined.write(b"\n".join(source.path.read_bytes() for source in batch))
        joined.flush()
        path = joined.name if len(batch) > 1 else str(batch[0].path)
        return subprocess.run(
            [CLANG_TIDY, f"--config-file={CHECKS}", "--quiet", path, "--"]
            + [*shlex.split(batch[0].flags), "-w"],
            capture_output=True,
            text=True,
        )


def check(batch: list[Source]) -> bool:
    result = run_tidy(batch)
    if result.returncode == 0:
        for source in batch:
            source.record.touch()
        return True
    if half := len(batch) // 2:
        return all([check(batch[:half]), check(batch[half:])])
    print(result.stdout or result.stderr, flush=True)
    return False


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    sources = sources_of(build)
    due = [source for source in sources if not source.record.exists()]
    print(f"clang-tidy: checking {len(due)} of {len(sources)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check, batches_of(due)))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
