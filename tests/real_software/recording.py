"""One application under `rocprofctl run`, on a virtual node of its own."""

import re
from collections.abc import Sequence
from pathlib import Path

from real_software.debian_root import DebianRoot
from support.ground_truth import assert_equals_log
from support.process import Command, Process, Processes
from support.product import CLIENT, Environment, Json, Product
from support.virtual_node import VirtualNode

# RCCL takes a minute to load its kernels on an idle machine.
TIMEOUT_SECONDS = 900
_TRACES = ("--kernel-trace", "--memory-copy-trace", "--hip-trace")


class Recording:
    def __init__(self, directory: Path, root: DebianRoot, flags: Sequence[str] = _TRACES) -> None:
        self._flags = flags
        self.directory = directory
        self.root = root
        self.node = VirtualNode(directory / "node")
        self.kernel_times: list[str] = []
        self._product = Product(directory, self.node, Processes())
        self.capture = self._product.new_capture()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *_: object) -> None:
        self._product.processes.close(quietly=True)
        self._product.close()

    def start(
        self,
        command: Command,
        env: Environment | None = None,
        cwd: Path | None = None,
        rendezvous: Sequence[str] = (),
    ) -> Process:
        recorded: Command = [CLIENT, "run", *self._flags, "-o", self.capture.path, "--"]
        # What the libraries compile is cached in the home folder, and would change the next run.
        home: Environment = {"HOME": self.directory, "XDG_CACHE_HOME": self.directory}
        return self._product.processes.spawn(
            self.node.command(
                *recorded, *command, kernel_times=self.kernel_times, rendezvous=rendezvous
            ),
            {**self._product.env, **home, **(env or {})},
            cwd=cwd or self.directory,
        )

    def run(
        self, command: Command, env: Environment | None = None, rendezvous: Sequence[str] = ()
    ) -> None:
        """Fails unless the command succeeds and its capture is complete."""
        self.start(command, env, rendezvous=rendezvous).finish(timeout=TIMEOUT_SECONDS)

    def assert_ran(self, pattern: str) -> None:
        """A program that found no GPU, and fell back on the host, must not pass for exact."""
        kernels = {dispatch.kernel for dispatch in self.node.dispatches()}
        assert any(re.search(pattern, name) for name in kernels), f"no {pattern} in {kernels}"

    def report(self, *flags: str) -> Json:
        return self._product.json("report", self.capture.path, *flags)

    def annotate(self) -> Json:
        return self._product.json("annotate", self.capture.path)

    def compare_with_log(self) -> str:
        logged = self.node.dispatches()
        assert_equals_log(self.capture, logged)
        kernels = len({dispatch.kernel for dispatch in logged})
        copies = len(self.capture.rows("memory_copy_trace"))
        return f"dispatches {len(logged):,}; kernels {kernels}; copies and fills {copies:,}"
