"""The eight ranks of examples/hip/job.hip, as one Slurm job on two nodes with a daemon each."""

import json
import shutil
from pathlib import Path

from support.cgroups import Cgroups
from support.process import Process, Processes
from support.product import CLIENT, Json, nodes_on_one_fabric
from support.waiting import wait_until

JOB = "4211"
RANKS = 8
NODES = 2
GPUS = RANKS // NODES


class ExampleJob:
    def __init__(self, directory: Path, processes: Processes, cgroups: Cgroups) -> None:
        self._directory = directory
        self.processes = processes
        self._cgroups = cgroups
        self.nodes = nodes_on_one_fabric(directory, processes, NODES, GPUS)
        self.ranks: list[Process] = []
        self.hosts = [f"unix:{node.runtime_dir}/client.sock" for node in self.nodes]
        self.env = {"ROCPROFD_HOST": ",".join(self.hosts)}

    def close(self) -> None:
        for node in self.nodes:
            node.close()

    def start_daemons(self) -> None:
        for node in self.nodes:
            node.start_daemon("--flight-recorder")

    def restart(self) -> None:
        """Starts new daemons that know nothing of the earlier ranks, which must have ended."""
        for node in self.nodes:
            node.kill_daemon()
            shutil.rmtree(node.state_dir)
        self.ranks.clear()
        (self._directory / "meeting").unlink()
        self.start_daemons()

    def start(self, program: Path, *arguments: str) -> None:
        """Returns when all ranks are training. `arguments` are the example's, from STEPS on."""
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
            self.ranks.append(self.processes.spawn([*self._cgroups.job(int(JOB)), *on_node], env))
        for rank, process in enumerate(self.ranks):
            process.expect(f"Rank {rank} of {RANKS} is training")

    def await_steps(self, count: int) -> None:
        """Returns when the job has done `count` more steps."""

        def steps() -> int:
            ended = self.nodes[0].node.dispatches()
            return sum("apply_gradients" in each.kernel for each in ended) // GPUS

        goal = steps() + count
        wait_until(lambda: steps() >= goal, f"step {goal}")

    def ctl(self, *arguments: str | Path) -> str:
        """Runs a rocprofctl that talks to both daemons, and must succeed."""
        return self.processes.run([CLIENT, *arguments], self.env)

    def client(self, *arguments: str | Path) -> Process:
        """A rocprofctl that talks to both daemons about the job."""
        return self.processes.spawn([CLIENT, *arguments, "--job", JOB], self.env)

    def json(self, *arguments: str | Path) -> Json:
        client = self.client("--json", *arguments)
        assert client.wait() in (0, 3), client.stderr
        return json.loads(client.stdout)
