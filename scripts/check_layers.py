"""Checks that each folder includes only what docs/architecture.md allows it to."""

import graphlib
import re
import sys
from pathlib import Path, PurePosixPath

REPOSITORY = Path(__file__).resolve().parents[1]

# "rocprofd" is include/, and "rocprofd/v1" is what proto/ generates.
MAY_INCLUDE = {
    "include": {"rocprofd"},
    "agent-lib": {"agent-lib", "rocprofd"},
    "base": {"base"},
    "capture": {"capture", "base", "rocprofd", "rocprofd/v1"},
    "counters": {"counters", "base", "rocprofd/v1"},
    "daemon": {"daemon", "capture", "counters", "base", "rocprofd", "rocprofd/v1"},
    "client": {"client", "capture", "counters", "base", "rocprofd", "rocprofd/v1"},
    "cleanup": {"cleanup", "daemon", "agent-lib", "base", "rocprofd"},
    "inspect": {"inspect", "daemon", "agent-lib", "base", "rocprofd"},
    "counting": {"counting", "agent-lib", "rocprofd"},
    "virtual-gpu": {"virtual-gpu"},
}
# Lowest first: a folder includes only itself and those before it. A folder that is not listed has
# its parent's place, and "." is the files directly in the top folder, which put the rest together.
ORDER = {
    "agent-lib": ["core", "hsa", "libraries", "sources", "."],
    "daemon": [
        "config",
        "runtime",
        "host",
        "storage",
        "ingest",
        "process",
        "jobs",
        "sessions",
        "sources",
        "api",
        ".",
    ],
    "client": [
        "output",
        "connection",
        "merge",
        "analysis",
        "activity",
        "pc_sampling",
        "thread_trace",
        "export",
        "c_api",
        "cli",
        ".",
    ],
}
GRPC_ADAPTERS = {
    "client/connection/connection.cc",
    "daemon/api/clients.cc",
    "daemon/api/service.cc",
    "daemon/api/service.h",
}


def place_of(file: PurePosixPath) -> int | None:
    """The place of a file's folder in its ORDER."""
    top, *folders, _ = file.parts
    folder = folders[0] if folders else "."
    return ORDER[top].index(folder) if folder in ORDER[top] else None


def may_include(source: PurePosixPath, header: PurePosixPath) -> bool:
    top = source.parts[0]
    if source.stem.endswith("_fuzzer") and str(header) == "base/fuzzing.h":
        return True
    layer = "rocprofd/v1" if header.is_relative_to("rocprofd/v1") else header.parts[0]
    if layer != top or top not in ORDER:
        return layer in MAY_INCLUDE[top]
    ours, theirs = place_of(source), place_of(header)
    return ours is None or theirs is None or theirs <= ours


def circles(includes: dict[PurePosixPath, list[PurePosixPath]]) -> list[str]:
    """Sub-folders need no place in ORDER, but there must be an order that they could have."""
    folders = graphlib.TopologicalSorter[str]()
    examples = {}
    for source, headers in includes.items():
        for header in headers:
            if source.parts[0] in ORDER and header.parent != source.parent:
                folders.add(str(source.parent), str(header.parent))
                examples[str(header.parent), str(source.parent)] = f"{source} includes {header}"
    try:
        folders.prepare()
    except graphlib.CycleError as error:
        circle = error.args[1]
        steps = "; ".join(examples[step] for step in zip(circle, circle[1:]))
        return [f"folders include each other in a circle: {steps}"]
    return []


def violations(repository: Path) -> list[str]:
    found = []
    includes = {}
    for path in sorted(path for top in MAY_INCLUDE for path in (repository / top).rglob("*")):
        if path.suffix not in (".cc", ".h") or path.stem.endswith("_unittest"):
            continue
        source, text = PurePosixPath(path.relative_to(repository)), path.read_text()
        headers = [PurePosixPath(name) for name in re.findall(r'^#include "(.+)"', text, re.M)]
        includes[source] = [header for header in headers if may_include(source, header)]
        found += [f"{source} may not include {h}" for h in headers if h not in includes[source]]
        if source.parts[0] in ORDER and place_of(source) is None:
            found.append(f"{source} is in a folder that has no place in ORDER")
        if re.search(r"^#include .*grpc", text, re.M) and str(source) not in GRPC_ADAPTERS:
            found.append(f"{source} includes gRPC, which belongs in {sorted(GRPC_ADAPTERS)}")
    return found + circles(includes)


def main() -> int:
    found = violations(Path(sys.argv[1]) if len(sys.argv) > 1 else REPOSITORY)
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
