"""The daemon and its client, driven as a user would."""

import contextlib
import csv
import json
import re
import shlex
import shutil
import signal
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support import paths
from support.process import Command, Process, Processes
from support.virtual_node import VirtualNode
from support.waiting import wait_until

AGENT = paths.LIB / "librocprofd-agent.so"
DAEMON = paths.BIN / "rocprofd"
CLIENT = paths.BIN / "rocprofctl"
# In the log of a daemon that has started. The first space keeps "already in use" from matching.
READY = " ready in "
# In a program's environment, this makes its agent wait for room in a full ring, and drop nothing.
WAIT_FOR_ROOM = {"ROCPROFD_RING_WAIT_US": "10000000"}

Environment = Mapping[str, str | Path]
Json = Any


def count_samples(session: Json) -> int:
    """The PC samples that were delivered, by what `session show` gives."""
    accounts = session["completeness"]["processes"]
    counts = [count for account in accounts for count in account["counts"]]
    return sum(int(count["delivered"]) for count in counts if count["kind"] == "KIND_PC_SAMPLE")


class Capture:
    """A .rocap file, seen through `report` and `export`."""

    def __init__(self, path: Path, processes: Processes) -> None:
        self.path = path
        self._processes = processes
        self._exported: Path | None = None

    def report(self) -> Json:
        return json.loads(self._read("--json", "report", self.path))

    def rows(self, name: str) -> list[dict[str, str]]:
        """The rows of all processes' CSV files of one name, each with a "pid" added."""
        if self._exported is None:
            self._exported = Path(tempfile.mkdtemp(prefix="csv-", dir=self.path.parent))
            self._read("export", self.path, "-f", "csv", "-o", self._exported)
        rows = []
        for file in sorted(self._exported.glob(f"*_{name}.csv")):
            with file.open(newline="") as text:
                pid = file.name.split("_")[0]
                rows += [row | {"pid": pid} for row in csv.DictReader(text)]
        return rows

    def kernel_calls(self) -> dict[str, int]:
        return {kernel["name"]: kernel["calls"] for kernel in self.report()["kernels"]}

    def unfinished(self) -> list[tuple[str, str]]:
        """The name and status of each piece of work that has no end."""
        return [(work["name"], work["status"]) for work in self.report()["unfinished"]]

    def completeness(self) -> Json:
        return self.report()["completeness"]

    def problems(self) -> str:
        """All the sentences that say what the capture lacks."""
        return " ".join(self.completeness()["problems"])

    def gaps(self) -> list[str]:
        """The gaps of the capture's only process."""
        (account,) = self.completeness()["processes"]
        return list(account["gaps"])

    def _read(self, *arguments: str | Path) -> str:
        client = self._processes.spawn([CLIENT, *arguments])
        assert client.wait() in (0, 3), client.stderr
        return client.stdout


class Product:
    """One node's daemon, with the programs and clients that use it."""

    def __init__(self, directory: Path, node: VirtualNode, processes: Processes) -> None:
        self.directory = directory
        self.node = node
        self.processes = processes
        # Not under pytest's directory, whose name may be too long for a socket.
        self.runtime_dir = Path(tempfile.mkdtemp(prefix="rocprofd-test-"))
        self.runtime_dir.chmod(0o755)
        self.programs = paths.BIN
        self.state_dir = directory / "state"
        self.env: dict[str, str | Path] = {"ROCPROFD_RUNTIME_DIR": self.runtime_dir}
        self._daemon: Process | None = None
        self._captures = 0

    def close(self) -> None:
        shutil.rmtree(self.runtime_dir)

    @property
    def daemon(self) -> Process:
        assert self._daemon, "no daemon has been started"
        return self._daemon

    @property
    def metrics_address(self) -> str:
        """The host and port of a daemon that was started with --metrics-listen."""
        (address,) = re.findall(r"metrics at http://(\S+)/metrics", self.daemon.stderr)
        return str(address)

    def start_daemon(
        self, *flags: str | Path, on_node: bool = True, under: Command = ()
    ) -> Process:
        command: Command = [self.programs / DAEMON.name, "--state-dir", self.state_dir, *flags]
        daemon = self._daemon = self.processes.spawn(
            [*under, *(self.node.command(*command) if on_node else command)], self.env
        )

        def is_ready() -> bool:
            assert daemon.status is None, daemon.stderr
            return READY in daemon.stderr

        wait_until(is_ready, "the daemon")
        return daemon

    def stop_daemon(self) -> None:
        """Sends SIGTERM, and requires a clean exit."""
        self.daemon.send_signal(signal.SIGTERM)
        self.daemon.finish()

    def kill_daemon(self) -> None:
        self.daemon.send_signal(signal.SIGKILL)
        self.daemon.wait()

    def await_stored(self, text: bytes, beside: bytes = b"") -> None:
        """Waits until the flight recorder has stored one process with both of those names."""

        def is_stored() -> bool:
            with contextlib.suppress(FileNotFoundError):
                for state in self.state_dir.glob("history/*/state"):
                    files = [state, *state.parent.glob("*.blocks")]
                    stored = b"".join(file.read_bytes() for file in files)
                    if text in stored and beside in stored:
                        return True
            return False

        wait_until(is_stored, f"a checkpoint with {text!r}")

    def restart_daemon(self, number: int, *flags: str, once_stored: bytes = b"") -> Process:
        """Ends the daemon with a signal, but with SIGKILL only once it has stored `once_stored`."""
        if number == signal.SIGKILL:
            self.await_stored(once_stored)
        self.daemon.send_signal(number)
        self.daemon.wait()
        return self.start_daemon(*flags)

    def reload(self) -> str:
        """Sends SIGHUP, and returns what the daemon says of it."""
        before = len(self.daemon.stderr)
        self.daemon.send_signal(signal.SIGHUP)
        outcome = re.compile(r"(reloaded|kept the earlier).*\n")
        return wait_until(lambda: outcome.search(self.daemon.stderr, before), "the reload")[0]

    def audit(self, **wanted: str) -> list[dict[str, str]]:
        """The fields of each audit line that has those wanted."""
        lines = re.findall(r"^(?:\[[^]]*\] ){3}audit (.*)\n", self.daemon.stderr, re.MULTILINE)
        parsed = [dict(pair.split("=", 1) for pair in shlex.split(line)) for line in lines]
        return [fields for fields in parsed if wanted.items() <= fields.items()]

    def client(self, *arguments: str | Path) -> Process:
        return self.processes.spawn([self.programs / CLIENT.name, *arguments], self.env)

    def ctl(self, *arguments: str | Path, status: int = 0) -> str:
        """Runs rocprofctl to its end, and returns its output."""
        return self.client(*arguments).finish(status)

    def error(self, *arguments: str | Path, status: int = 1) -> str:
        """Returns what a rocprofctl that must not succeed says about it."""
        client = self.client(*arguments)
        client.finish(status)
        return client.stderr

    def json(self, *arguments: str | Path, status: int = 0) -> Json:
        return json.loads(self.ctl("--json", *arguments, status=status))

    def spawn(
        self,
        *command: str | Path,
        kernel_times: Sequence[str] = (),
        rendezvous: Sequence[str] = (),
        env: Environment | None = None,
        inside: Command = (),
    ) -> Process:
        """Starts a program with the agent. The process has the program's pid.

        `inside` is a prefix that runs the rest somewhere, such as in a cgroup.
        """
        with_agent: Command = [self.programs / CLIENT.name, "exec", "--", *command]
        on_node = self.node.command(*with_agent, kernel_times=kernel_times, rendezvous=rendezvous)
        return self.processes.spawn([*inside, *on_node], self.env | dict(env or {}))

    def interactive(
        self,
        program: Path,
        kernel_times: Sequence[str] = (),
        env: Environment | None = None,
        inside: Command = (),
    ) -> Process:
        """As spawn(), for a program that says "ready" and then takes commands."""
        process = self.spawn(program, kernel_times=kernel_times, env=env, inside=inside)
        process.expect("ready")
        return process

    def run(
        self,
        *command: str | Path,
        flags: Sequence[str] = (),
        kernel_times: Sequence[str] = (),
        rendezvous: Sequence[str] = (),
        env: Environment | None = None,
        status: int = 0,
    ) -> tuple[Capture, Process]:
        """Records a command with `rocprofctl run`."""
        capture = self.new_capture()
        run: Command = [CLIENT, "run", *flags, "-o", capture.path, "--", *command]
        on_node = self.node.command(*run, kernel_times=kernel_times, rendezvous=rendezvous)
        process = self.processes.spawn(on_node, self.env | dict(env or {}))
        process.finish(status)
        return capture, process

    def start(self, *flags: str) -> str:
        """Starts a session, and returns its id."""
        return self.ctl("session", "start", *flags).strip()

    def show(self, session: str) -> Json:
        return self.json("session", "show", session)

    def samples(self, session: str) -> int:
        """The PC samples that a running session has so far."""
        self.ctl("session", "flush", session)
        return count_samples(self.show(session))

    def await_end(self, session: str) -> Json:
        def ended() -> Json:
            shown = self.show(session)
            return shown if shown["state"] == "SESSION_STATE_FINISHED" else None

        return wait_until(ended, f"the end of session {session}")

    def fetch(self, session: str, *flags: str, status: int = 0) -> Capture:
        capture = self.new_capture()
        self.ctl("session", "fetch", session, "-o", capture.path, *flags, status=status)
        return capture

    def stop_and_fetch(self, session: str, status: int = 0) -> Capture:
        self.ctl("session", "stop", session, status=status)
        return self.fetch(session, status=status)

    def snapshot(self, *flags: str, status: int = 0) -> Capture:
        capture = self.new_capture()
        self.ctl("snapshot", *flags, "-o", capture.path, status=status)
        return capture

    def agent_state(self, pid: int) -> str | None:
        """The state of an agent in `ps`, such as "IDLE", or None if the process is not listed."""
        states = {p["pid"]: str(p["agent_state"]) for p in self.json("ps")["processes"]}
        return states[pid].removeprefix("AGENT_STATE_") if pid in states else None

    def new_capture(self) -> Capture:
        self._captures += 1
        return Capture(self.directory / f"{self._captures}.rocap", self.processes)


def nodes_on_one_fabric(
    directory: Path, processes: Processes, count: int, gpus: int
) -> list[Product]:
    """Makes the nodes of one job, whose kernels can wait for each other. No daemon is started."""
    nodes = []
    for index in range(count):
        home = directory / f"node{index}"
        home.mkdir()
        node = VirtualNode(home / "machine", gpus)
        node.fabric = directory / "fabric"
        nodes.append(Product(home, node, processes))
    return nodes
