"""This machine with a loopback network, processes and system directories of its own.

A test may install, configure and start things there at their real paths. All of it goes with the
test's processes.
"""

import os
import signal
from pathlib import Path

from support import paths
from support.process import Command, Process, Processes
from support.runtime import require_root
from support.waiting import wait_until

HOSTNAME = "gpu1"
# getaddrinfo() finds no IPv4 address on a machine that has only 127.0.0.1.
ADDRESS = "127.0.0.2"
HSA_PROGRAM = "/usr/lib/tests/hsa/hsa_interactive"
HIP_PROGRAM = "/usr/lib/tests/train"

_BOOT = f"""
mount -t tmpfs -o mode=755 none /run
for tree in /etc /usr /var/cache /var/lib /var/log /var/spool; do
  mkdir -p /run/layers$tree/{{upper,work}}
  mount -t overlay none $tree \\
    -o lowerdir=$tree,upperdir=/run/layers$tree/upper,workdir=/run/layers$tree/work
done
rm -rf /etc/rocprofd /etc/slurm /var/lib/rocprofd
echo {HOSTNAME} >/proc/sys/kernel/hostname
printf '127.0.0.1 localhost\\n{ADDRESS} {HOSTNAME}\\n' >/etc/hosts
ip link set lo up
ip address add {ADDRESS}/8 dev lo
echo ready
read
"""
_PATH = "/usr/sbin:/usr/bin"


class ScratchMachine:
    def __init__(self, processes: Processes) -> None:
        require_root("making namespaces")
        self._processes = processes
        namespaces = ["--mount-proc", "--net", "--uts", "--ipc", "--pid", "--kill-child"]
        init = processes.spawn(["unshare", *namespaces, "bash", "-ec", _BOOT], {"PATH": _PATH})
        init.expect("ready")
        self._root = Path(f"/proc/{init.pid}/root")
        self._enter: Command = [
            *("nsenter", f"--target={init.pid}", "--mount", "--net", "--uts", "--ipc"),
            f"--pid=/proc/{init.pid}/ns/pid_for_children",
            *("env", "--ignore-environment", f"PATH={_PATH}"),
        ]

    def file(self, path: str) -> Path:
        """Returns the path by which the test can reach one of the machine's files."""
        return self._root / path.lstrip("/")

    def write(self, path: str, text: str) -> None:
        self.file(path).parent.mkdir(parents=True, exist_ok=True)
        self.file(path).write_text(text)

    def spawn(self, *command: str | Path) -> Process:
        return self._processes.spawn([*self._enter, *command])

    def run(self, *command: str | Path, status: int = 0) -> str:
        return self.spawn(*command).finish(status)

    def start(self, *command: str | Path, until: str) -> Process:
        """Starts a server, and waits for words in its log."""
        server = self.spawn(*command)

        def is_ready() -> bool:
            assert server.status is None, server.stderr
            return until in server.stderr + server.stdout

        wait_until(is_ready, f"{until!r} from {server}")
        return server

    def stop(self, server: Process) -> None:
        # The process is nsenter, which passes no signal on to its child.
        child = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()
        os.kill(int(child), signal.SIGTERM)
        server.finish()

    def install(self) -> None:
        """Installs the build as the packages do, and two test programs that anyone can run."""
        self.run("cmake", "--install", paths.BUILD, "--prefix=/usr")
        self.run("install", "-Dt", "/etc/rocprofd", "/usr/share/rocprofd/rocprofd.toml")
        self.install_test_programs()

    def install_test_programs(self) -> None:
        programs = paths.TEST_PROGRAMS
        self.run("install", "-Dt", "/usr/lib/tests", programs / "kernels.hsaco")
        self.run("install", "-Dt", "/usr/lib/tests/hsa", programs / "rocm-5.2.3/hsa_interactive")
        self.run("install", "-D", paths.BIN / "rocprofd-example", "/usr/lib/tests/train")
