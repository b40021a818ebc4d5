"""Runs the seeded fault test for a long time, beside 10,000 start and stop cycles."""

import argparse
import contextlib
import os
import random
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support import paths
from support.counting import install_with_rocm7
from support.cycles import Cycles
from support.environment import isolate_environment
from support.grpc_client import generate_stubs
from support.process import Processes
from support.product import Product
from support.random_faults import AS_PACKAGED, DAEMON_FLAGS, SMALL_RECORDER, FaultRounds
from support.runtime import ALL_RUNTIMES
from support.virtual_node import VirtualNode

_SECONDS_PER_ROUND = 15
_MIN_ROUNDS = 8
_CYCLES_PER_MINUTE = 10_000 / 30


def _make_node(directory: Path, stack: contextlib.ExitStack) -> Product:
    directory.mkdir()
    product = Product(directory, VirtualNode(directory / "node"), Processes())
    product.programs = install_with_rocm7(directory / "installed")
    stack.callback(product.close)
    stack.callback(product.processes.close, quietly=True)
    product.node.log.symlink_to(os.devnull)
    return product


def _soak(
    directory: Path, minutes: float, count: int, seed: int
) -> tuple[Counter[str], dict[str, Cycles]]:
    """Of three daemons, one keeps being killed, and two last so that they can show a leak.

    One of those has no flight recorder, so that each of its cycles turns tracing on and off.
    """
    runtimes = [runtime for runtime in ALL_RUNTIMES if runtime.directory.is_dir()]
    with contextlib.ExitStack() as stack:
        lasting = FaultRounds(
            _make_node(directory / "lasting", stack), runtimes, seed, *AS_PACKAGED, *SMALL_RECORDER
        )
        killed = FaultRounds(
            _make_node(directory / "killed", stack), runtimes, seed + 1, *AS_PACKAGED
        )
        plain = _make_node(directory / "plain", stack)
        plain.start_daemon(*DAEMON_FLAGS)
        all_cycles = {
            "with faults and the flight recorder": Cycles(lasting.product, runtimes[-1], seed),
            "with neither": Cycles(plain, runtimes[0], seed),
        }
        rounds = max(_MIN_ROUNDS, round(60 * minutes / _SECONDS_PER_ROUND))
        began = time.monotonic()
        for done in range(1, rounds + 1):
            (lasting if done % 2 else killed).round(kills_daemon=done % 2 == 0)
            for cycles in all_cycles.values():
                while cycles.count < count * done // rounds:
                    cycles.cycle()
            time.sleep(max(0.5, began + 60 * minutes * done / rounds - time.monotonic()))
            for cycles in all_cycles.values():
                cycles.sample()
            if sys.stderr.isatty():
                print(f"round {done} of {rounds}", end="\r", file=sys.stderr)
        for cycles in all_cycles.values():
            cycles.finish()
    return lasting.totals + killed.totals, all_cycles


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="by default 30")
    parser.add_argument("--cycles", type=int, help="by default 10,000 in 30 minutes")
    parser.add_argument("--seed", type=int, default=random.getrandbits(31))
    arguments = parser.parse_args()
    isolate_environment()
    count = arguments.cycles or max(_MIN_ROUNDS, round(arguments.minutes * _CYCLES_PER_MINUTE))
    print(f"seed {arguments.seed}, build {paths.BUILD}", flush=True)

    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="rocprofd-soak-") as name:
        generate_stubs(paths.REPOSITORY / "proto", Path(name) / "stubs")
        sys.path.append(f"{name}/stubs")
        totals, all_cycles = _soak(Path(name), arguments.minutes, count, arguments.seed)
    seconds = time.monotonic() - began
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    cores = sum(usage.ru_utime + usage.ru_stime for usage in usages) / seconds

    print(f"{seconds / 60:.1f} minutes, {cores:.2f} cores; every invariant held")
    print("faults:", ", ".join(f"{count:,} {what}" for what, count in totals.items()))
    all_flat = True
    for name, cycles in all_cycles.items():
        print(f"\n{cycles.count:,} starts and stops {name}, {cycles.records:,} records")
        print(f"{'median':<22}{'2nd quarter':>12}{'last quarter':>14}")
        for what, early, late, is_flat in cycles.trends():
            print(f"{what:<22}{early:>12,}{late:>14,}{'' if is_flat else '  GREW'}")
            all_flat &= is_flat
    return 0 if all_flat else 1


if __name__ == "__main__":
    sys.exit(main())
