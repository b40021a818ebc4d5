"""Ranks on the real RCCL, which a test steers call by call, on nodes with a daemon each.

The virtual GPU runs no kernel's code, so a collective ends when its rendezvous is full. Each has
one place more than there are ranks, which `release` takes: until then it stays stuck, whatever they
have called.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from real_software.debian_root import DebianRoot
from support import paths
from support.process import Command, Process, Processes
from support.product import nodes_on_one_fabric
from support.runtime import SYSTEM, skip_outside_ci
from support.virtual_node import VirtualNode

ON_LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_RAS_ENABLE": "0"}
# On a busy machine, RCCL 7 takes minutes to read its 400 MB of kernels.
_START_SECONDS = 900


def installed_rccl() -> DebianRoot:
    """Returns the RCCL that scripts/setup has unpacked."""
    root = DebianRoot(paths.CACHE / "rccl")
    if not root.libraries.is_dir():
        skip_outside_ci("there is no RCCL; run scripts/setup")
    return root


class RcclJob:
    def __init__(
        self, directory: Path, processes: Processes, root: DebianRoot, nodes: int, gpus: int
    ) -> None:
        self.directory = directory
        self.size = nodes * gpus
        self.nodes = nodes_on_one_fabric(directory, processes, nodes, gpus)
        self.ranks: list[Process] = []
        self._root, self._gpus = root, gpus

    def close(self) -> None:
        for node in self.nodes:
            node.close()

    def start(
        self, kernel_times: Sequence[str] = (), is_held: bool = True, inside: Command = ()
    ) -> None:
        """Starts the ranks. Collectives wait for `release` if `is_held`, and spin_wait always."""
        program = self._root.compile("rccl_rank.cc", "rccl", self.directory)
        command = self._root.command(program, paths.TEST_PROGRAMS / "kernels.hsaco", self.directory)
        rendezvous = [f"[nr]ccl|^all_reduce={self.size + is_held}", "spin_wait=2"]
        for rank in range(self.size):
            place = {"RANK": rank, "WORLD_SIZE": self.size, "LOCAL_RANK": rank % self._gpus}
            env = ON_LOOPBACK | {name: str(value) for name, value in place.items()}
            env["NCCL_HOSTID"] = f"node{rank // self._gpus}"
            self.ranks.append(
                self.nodes[rank // self._gpus].spawn(
                    *command,
                    kernel_times=kernel_times,
                    rendezvous=rendezvous,
                    env=env,
                    inside=inside,
                )
            )
        elsewhere = VirtualNode(self.directory / "elsewhere")
        elsewhere.fabric = self.nodes[0].node.fabric
        self._releaser = self.nodes[0].processes.spawn(
            elsewhere.command(SYSTEM.program("hsa_interactive"), rendezvous=rendezvous)
        )
        self._releaser.expect("ready")
        self.await_answers(answer="ready")

    def all_but(self, *ranks: int) -> list[int]:
        return [rank for rank in range(self.size) if rank not in ranks]

    def send(self, *commands: str, to: Iterable[int] | None = None) -> None:
        for rank in self.all_but() if to is None else to:
            self.ranks[rank].send("\n".join(commands))

    def await_answers(
        self, count: int = 1, of: Iterable[int] | None = None, answer: str = "ok"
    ) -> None:
        for rank in self.all_but() if of is None else of:
            for _ in range(count):
                # RCCL prints its version.
                while self.ranks[rank].read_line(_START_SECONDS) != answer:
                    pass

    def tell(self, *commands: str, to: Sequence[int] | None = None) -> None:
        self.send(*commands, to=to)
        self.await_answers(len(commands), of=to)

    def release(self, count: int = 1, kernel: str = "all_reduce") -> None:
        """Returns when so many collectives have ended."""
        self._releaser.tell(f"dispatch {kernel} {count}")

    def finish_collectives(self, count: int = 1) -> None:
        self.release(count)
        self.tell("sync")
