"""Nodes that run systemd, each on an overlay of a Debian root, and on a network of their own."""

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

from support import paths
from support.process import Process, Processes, run
from support.waiting import wait_until

ROOTS = paths.CACHE / "cluster"
ADDRESSES = {"gpu1": "10.0.0.1", "gpu2": "10.0.0.2", "cpu1": "10.0.0.3"}
_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"

# systemd-nspawn expects a host with systemd and unified cgroups, and this makes any host look so.
_BOOT = """
mount -t cgroup2 none /sys/fs/cgroup
mkdir -p /run/systemd && mount -t tmpfs none /run/systemd
mount -t overlay none "$1/root" -o "lowerdir=$0,upperdir=$1/upper,workdir=$1/work"
export SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 SYSTEMD_NSPAWN_LOCK=0
exec systemd-nspawn --quiet --boot --directory="$1/root" --machine="$2" --register=no --keep-unit \\
  --link-journal=no --console=passive --resolv-conf=off --timezone=off --network-namespace-path="$3"
"""


def _children(pid: int) -> list[int]:
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def _in_cgroup(cgroup: Path) -> list[str | Path]:
    cgroup.mkdir(exist_ok=True)
    return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', cgroup]


class Node:
    def __init__(self, name: str, processes: Processes, init: int, cgroup: Path) -> None:
        self.name, self._processes, self._init = name, processes, init
        self._enter = [
            *_in_cgroup(cgroup / "payload" / "test"),
            *("nsenter", f"--target={init}", "--all", "--wdns=/root"),
            *("env", "--ignore-environment", _PATH, "HOME=/root"),
        ]

    def file(self, path: str) -> Path:
        """Returns the path by which the test can reach one of the node's files."""
        return Path(f"/proc/{self._init}/root", path.lstrip("/"))

    def write(self, path: str, text: str) -> None:
        self.file(path).parent.mkdir(parents=True, exist_ok=True)
        self.file(path).write_text(text)

    def receive(self, directory: str, *files: Path) -> None:
        self.file(directory).mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copy(file, self.file(directory))

    def spawn(self, script: str) -> Process:
        return self._processes.spawn([*self._enter, "bash", "-euo", "pipefail", "-c", script])

    def run(self, script: str, status: int = 0) -> str:
        return self.spawn(script).finish(status, timeout=300)

    def error(self, script: str) -> str:
        """What a script that must fail says."""
        process = self.spawn(script)
        assert process.wait() != 0, process.stdout
        return process.stderr

    def show(self, unit: str, setting: str) -> str:
        return self.run(f"systemctl show --value --property={setting} {unit}").strip()


class Cluster:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._directory = Path(tempfile.mkdtemp(prefix="rocprofd-cluster-"))
        self._inits: list[int] = []
        self._nodes: list[Node] = []
        hierarchy = self._directory / "cgroups"
        hierarchy.mkdir()
        run("mount", "-t", "cgroup2", "none", hierarchy)
        self._cgroup = hierarchy / self._directory.name
        self._cgroup.mkdir()
        self._switch = self._new_network()
        self._ip(self._switch, "link add bridge0 up type bridge")

    def boot(self, name: str, suite: str = "bookworm") -> Node:
        network = self._new_network()
        self._ip(self._switch, f"link add {name} type veth peer name eth0 netns {network}")
        self._ip(self._switch, f"link set {name} master bridge0 up")
        self._ip(network, f"address add {ADDRESSES[name]}/24 dev eth0", "link set eth0 up")
        self._ip(network, "link set lo up")

        directory = self._directory / name
        for folder in ("root", "work", "upper/etc"):
            (directory / folder).mkdir(parents=True)
        hosts = "".join(f"{address} {host}\n" for host, address in ADDRESSES.items())
        (directory / "upper/etc/hosts").write_text("127.0.0.1 localhost\n" + hosts)
        (directory / "upper/etc/hostname").write_text(name + "\n")
        boot = ["unshare", "--mount", "sh", "-ec", _BOOT, str(ROOTS / suite), str(directory)]
        nspawn = self._processes.spawn(
            [*_in_cgroup(self._cgroup / name), *boot, name, f"/proc/{network}/ns/net"]
        )

        def booted_init() -> int | None:
            assert nspawn.status is None, nspawn.stderr
            with contextlib.suppress(OSError):
                for child in _children(nspawn.pid):
                    is_systemd = Path(f"/proc/{child}/comm").read_text() == "systemd\n"
                    if is_systemd and Path(f"/proc/{child}/root/run/systemd/private").exists():
                        return child
            return None

        self._inits.append(wait_until(booted_init, f"{name} to boot"))
        node = Node(name, self._processes, self._inits[-1], self._cgroup / name)
        node.run("systemctl is-system-running --wait || true")
        self._nodes.append(node)
        return node

    def close(self) -> None:
        """Prints the end of each journal, which pytest shows if the test failed."""
        for node in self._nodes:
            print(node.run("journalctl --lines=40 || true"))
        for init in self._inits:
            os.kill(init, signal.SIGKILL)  # Its namespace's other processes end with it.
        wait_until(self._remove_cgroups, "the nodes' cgroups to empty")
        run("umount", self._cgroup.parent)
        shutil.rmtree(self._directory)

    def _new_network(self) -> int:
        """Makes a network namespace, and returns the pid of a process that holds it."""
        holder = self._processes.spawn(["unshare", "--net", "sh", "-c", "echo ready; read line"])
        holder.expect("ready")
        return holder.pid

    @staticmethod
    def _ip(network: int, *commands: str) -> None:
        for command in commands:
            run("nsenter", f"--target={network}", "--net", "ip", *command.split())

    def _remove_cgroups(self) -> bool:
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)
        return not self._cgroup.exists()
