"""A node with a root daemon and several tenants."""

import json
from collections.abc import Sequence
from pathlib import Path

from support import paths
from support.process import Command, Process
from support.product import AGENT, CLIENT, Capture, Product
from support.public_build import PublicBuild
from support.runtime import SYSTEM
from support.virtual_node import LAUNCHER, PRELOAD, VirtualNode

ROOT = 0


class Machine:
    """Runs programs and clients as other users, from a copy of the build that they can reach.

    `inside` is a prefix that runs a command somewhere, such as in a cgroup.
    """

    def __init__(self, product: Product, public_build: PublicBuild) -> None:
        self.product = product
        self.directory = public_build.directory
        for built in (PRELOAD, AGENT, paths.TEST_PROGRAMS / "kernels.hsaco"):
            public_build.publish(built)
        self.launcher, self.client, self.program = map(
            public_build.publish,
            (LAUNCHER, CLIENT, SYSTEM.directory / "hsa_interactive"),
        )
        product.node = VirtualNode(self.directory / "node")

    def spawn(self, user: int, *command: str | Path) -> Process:
        return self.product.processes.spawn(command, self.product.env, user)

    def start_program(
        self, user: int, agent: bool = True, inside: Command = (), kernel_times: Sequence[str] = ()
    ) -> Process:
        with_agent: Command = [self.client, "exec", "--"] if agent else []
        flags = self.product.node.command(*with_agent, self.program, kernel_times=kernel_times)[1:]
        program = self.spawn(user, *inside, self.launcher, *flags)
        program.expect("ready")
        return program

    def ctl(self, user: int, *arguments: str | Path, status: int = 0, inside: Command = ()) -> str:
        """Returns the output, or the error if one is expected."""
        client = self.spawn(user, *inside, self.client, *arguments)
        client.finish(status)
        return client.stdout.strip() if status == 0 else client.stderr

    def pids(self, user: int, inside: Command = ()) -> set[int]:
        listed = json.loads(self.ctl(user, "--json", "ps", inside=inside))
        return {process["pid"] for process in listed["processes"]}

    def fetch(self, user: int, session: str, inside: Command = ()) -> Capture:
        capture = Capture(self.directory / f"{session}.rocap", self.product.processes)
        self.ctl(user, "session", "fetch", session, "-o", capture.path, inside=inside)
        return capture
