"""Checks that each folder includes only what docs/architecture.md allows it to."""

import re
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]

# "rocprofd" is include/, and "rocprofd/v1" is what proto/ generates.
MAY_INCLUDE = {
    "include": {"rocprofd"},
    "agent-lib": {"agent-lib", "rocprofd"},
    "base": {"base"},
    "capture": {"capture", "base", "rocprofd", "rocprofd/v1"},
    "daemon": {"daemon", "capture", "base", "rocprofd", "rocprofd/v1"},
    "client": {"client", "capture", "base", "rocprofd", "rocprofd/v1"},
    "cleanup": {"cleanup", "daemon", "agent-lib", "base", "rocprofd"},
    "virtual-gpu": {"virtual-gpu"},
}
GRPC_ADAPTERS = {
    "client/connection/connection.cc",
    "daemon/rpc/clients.cc",
    "daemon/rpc/service.cc",
    "daemon/rpc/service.h",
}


def violations(source: Path, allowed: set[str]) -> list[str]:
    name = str(source.relative_to(REPOSITORY))
    text = source.read_text()
    found = [
        f"{name} may not include {header}"
        for header, layer in re.findall(r'^#include "((rocprofd/v1|[^/"]+)[^"]*)"', text, re.M)
        if layer not in allowed
    ]
    if re.search(r"^#include .*grpc", text, re.M) and name not in GRPC_ADAPTERS:
        found.append(f"{name} includes gRPC, which belongs in {sorted(GRPC_ADAPTERS)}")
    return found


def main() -> int:
    found = [
        violation
        for folder, allowed in MAY_INCLUDE.items()
        for source in sorted((REPOSITORY / folder).rglob("*"))
        if source.suffix in (".cc", ".h") and not source.stem.endswith("_unittest")
        for violation in violations(source, allowed)
    ]
    for violation in found:
        print(violation, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
