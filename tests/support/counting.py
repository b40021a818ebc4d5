"""Sessions that count, and the state of the virtual GPU's counters."""

import itertools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from support import code_objects, paths
from support.grpc_client import GrpcClient
from support.process import Process
from support.product import CLIENT, DAEMON, Product
from support.runtime import ROCM7
from support.virtual_node import VirtualNode
from support.waiting import wait_until

# The state file begins with two flags for each XCC: its counters run, and its clocks are not gated.
_SWITCH_BYTES = 16


def is_counting(node: VirtualNode, gpu: int = 0) -> bool:
    with open(node.directory / "machine" / "shared" / f"counters-{gpu}", "rb") as state:
        return any(state.read(_SWITCH_BYTES))


def by_place(base: int, counts: Any, present: int | None = None) -> list[int]:
    """The values that `--counts EVENT:BASE+place` gives, if only `present` instances exist."""
    places = itertools.product(range(counts.xccs), range(counts.instances), range(counts.engines))
    return [
        base + 10000 * xcc + 100 * instance + engine if instance < (present or 99) else 0
        for xcc, instance, engine in places
    ]


def install_with_rocm7(prefix: Path) -> Path:
    """Returns the bin/ of a daemon whose rocprofd-counters can load ROCm 7's aqlprofile."""
    for folder in ("bin", "libexec"):
        (prefix / folder).mkdir(parents=True)
    try:
        os.link(DAEMON, prefix / "bin" / DAEMON.name)
    except OSError:
        shutil.copy(DAEMON, prefix / "bin")
    (prefix / "bin" / CLIENT.name).symlink_to(CLIENT)
    for child in "libexec/rocprofd-cleanup", "libexec/rocprofd-inspect":
        (prefix / child).symlink_to(paths.BUILD / child)
    (prefix / "libexec/rocprofd-counters").symlink_to(ROCM7.require().program("rocprofd-counters"))
    return prefix / "bin"


class Counting:
    """Drives a product through gRPC, whose stubs must be on sys.path."""

    def __init__(self, product: Product) -> None:
        self.product = product
        self.node = product.node
        self._api: GrpcClient | None = None

    @property
    def api(self) -> GrpcClient:
        self._api = self._api or GrpcClient(self.product)
        return self._api

    def use(self, arch: str) -> None:
        """Gives the node GPUs of that architecture, and its programs kernels for them."""
        self.node.arch = arch
        kernels = code_objects.compile_test_kernels(self.product.directory, arch)
        self.product.env["ROCPROFD_TEST_KERNELS"] = kernels

    def start_daemon(self, *flags: str) -> Process:
        self._api = None
        return self.product.start_daemon(*flags)

    def start_program(self, *kernel_times: str, rendezvous: Sequence[str] = ()) -> Process:
        program = ROCM7.require().program("hsa_interactive")
        process = self.product.spawn(program, kernel_times=kernel_times, rendezvous=rendezvous)
        process.expect("ready")
        return process

    def start(
        self,
        process: Process | None,
        *names: str,
        trace: dict[str, Any] | None = None,
        config: dict[str, Any] | None = None,
        **counting: Any,
    ) -> str:
        wanted = {"counting": {"request": {"names": names}, **counting}, **(trace or {})}
        selector = {"pids": [process.pid] if process else []}
        whole = {"selector": selector, "trace": wanted, **(config or {})}
        return str(self.api.call("StartSession", config=whole).id)

    def records(self, session: str) -> list[Any]:
        return [r for each in self.api.call("FetchRecords", id=session) for r in each.records]

    def stop(self, session: str) -> list[Any]:
        """Returns the records of counts, of a session that must be complete."""
        completeness = self.api.call("StopSession", id=session).completeness
        assert completeness.complete, completeness.problems
        return self.counts(session)

    def counts(self, session: str) -> list[Any]:
        kinds = ("dispatch_counts", "device_counts")
        return [each for each in self.records(session) if each.WhichOneof("details") in kinds]

    def problems(self, session: str, stop: bool = True) -> str:
        if stop:
            self.api.call("StopSession", id=session)
        return " ".join(self.api.call("GetSession", id=session, wait=True).completeness.problems)

    def await_off(self) -> None:
        wait_until(lambda: not is_counting(self.node), "the counters to be off")
