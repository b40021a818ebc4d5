"""The eight ranks of examples/hip/job.hip, as one Slurm job on two nodes with a daemon each."""

import json
from pathlib import Path

from support.cgroups import Cgroups
from support.process import Process, Processes
from support.product import CLIENT, Json, Product
from support.virtual_node import VirtualNode

JOB = "4211"
RANKS = 8
NODES = 2
GPUS = RANKS // NODES


class ExampleJob:
    def __init__(self, directory: Path, processes: Processes, cgroups: Cgroups) -> None:
        self._directory = directory
        self._processes = processes
        self._cgroups = cgroups
        self.nodes: list[Product] = []
        self.ranks: list[Process] = []
        for index in range(NODES):
            home = directory / f"node{index}"
            home.mkdir()
            node = VirtualNode(home / "machine", GPUS)
            node.fabric = directory / "fabric"
            self.nodes.append(Product(home, node, processes))
        self.hosts = [f"unix:{node.runtime_dir}/client.sock" for node in self.nodes]
        self.env = {"ROCPROFD_HOST": ",".join(self.hosts)}

    def close(self) -> None:
        for node in self.nodes:
            node.close()

    def start_daemons(self) -> None:
        for node in self.nodes:
            node.start_daemon("--flight-recorder")

    def start(self, program: Path, *arguments: str) -> None:
        """`arguments` are the example's, from STEPS on. Returns when all are training."""
        command: list[str | Path] = [CLIENT, "exec", "--", program, self._directory / "meeting"]
        for rank in range(RANKS):
            product = self.nodes[rank // GPUS]
            on_node = product.node.command(
                *command,
                *arguments,
                kernel_times=["compute=kernarg"],
                rendezvous=[f"all_reduce={RANKS}"],
            )
            env = product.env | {"RANK": str(rank), "WORLD_SIZE": str(RANKS)}
            self.ranks.append(self._processes.spawn([*self._cgroups.job(int(JOB)), *on_node], env))
        for rank, process in enumerate(self.ranks):
            process.expect(f"Rank {rank} of {RANKS} is training")

    def client(self, *arguments: str | Path) -> Process:
        """A rocprofctl that talks to both daemons about the job."""
        return self._processes.spawn([CLIENT, *arguments, "--job", JOB], self.env)

    def json(self, *arguments: str | Path) -> Json:
        client = self.client("--json", *arguments)
        assert client.wait() in (0, 3), client.stderr
        return json.loads(client.stdout)
