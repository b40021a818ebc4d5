"""Servers on loopback: the real sshd, and a link that breaks."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

from support import paths
from support.environment import sanitizer_settings
from support.process import Process, Processes, run
from support.public_build import ALICE, BOB
from support.waiting import wait_until

PASSWORD = "open sesame"

# The accounts and sshd's directory exist only in a mount namespace of each connection's own.
_SERVE = """mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd &&
mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/shadow" /etc/shadow &&
exec /usr/sbin/sshd -i -f "$0/sshd_config" -E "$0/sshd.log"
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class _Listener:
    """Listens on a port that the kernel chooses, and passes each connection to `_serve`."""

    def __init__(self) -> None:
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._socket.getsockname()[1]
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._socket.accept()
            except OSError:
                return
            self._serve(connection)

    def _serve(self, connection: socket.socket) -> None:
        raise NotImplementedError


class Sshd(_Listener):
    """Lets root, "me" (another name for root), alice and bob log in, by key or by PASSWORD.

    `env` gives a client an ssh set-up in which every name is this server. `directory` must be open
    to all, and is everybody's home.
    """

    def __init__(self, directory: Path, runtime_dir: Path) -> None:
        super().__init__()
        self.home = directory
        self._servers: list[subprocess.Popen[bytes]] = []
        for key in ("host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key)
        (directory / "user_key.pub").chmod(0o644)
        secret = run("openssl", "passwd", "-6", PASSWORD).strip()
        accounts = {"root": 0, "me": 0, "alice": ALICE, "bob": BOB, "sshd": 61000}
        (directory / "passwd").write_text(
            "".join(f"{n}:x:{u}:{u}::{directory}:/bin/sh\n" for n, u in accounts.items())
        )
        (directory / "shadow").write_text("".join(f"{n}:{secret}:::::::\n" for n in accounts))
        (directory / "passwd").chmod(0o644)
        path = f"{directory}/bin:{paths.BIN}:/usr/bin:/bin"
        (directory / "sshd_config").write_text(
            f"HostKey {directory}/host_key\nAuthorizedKeysFile {directory}/user_key.pub\n"
            "StrictModes no\nPermitRootLogin yes\nPrintLastLog no\nDisableForwarding yes\n"
            f"SetEnv PATH={path} ROCPROFD_RUNTIME_DIR={runtime_dir} TMPDIR={directory} "
            f"{' '.join(sanitizer_settings())}\n"
        )
        (directory / "known_hosts").write_text("* " + (directory / "host_key.pub").read_text())
        self._config = directory / "ssh_config"
        self._config.write_text(
            f"Host *\nHostName 127.0.0.1\nPort {self.port}\nIdentityFile {directory}/user_key\n"
            f"IdentityAgent none\nUserKnownHostsFile {directory}/known_hosts\n"
            "KexAlgorithms curve25519-sha256\n"
        )
        # ssh looks for its set-up in the account's home, whatever $HOME says.
        ssh = directory / "client" / "ssh"
        ssh.parent.mkdir()
        ssh.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {self._config} "$@"\n')
        ssh.chmod(0o755)
        self.env = {"PATH": f"{ssh.parent}:{os.environ['PATH']}"}

    @property
    def logins(self) -> int:
        return len(self._servers)

    def configure(self, host: str, *settings: str) -> None:
        """Adds to the client's set-up."""
        self._config.write_text("\n".join([f"Host {host}", *settings, self._config.read_text()]))

    def start_jump_host(self, processes: Processes) -> Process:
        """An sshd that listens by itself, with its default limits. Its name is "bastion"."""
        port = free_port()
        self.configure("bastion", f"Port {port}")
        options = f"-D -e -p {port} -oListenAddress=127.0.0.1 -oDisableForwarding=no"
        serve = _SERVE.replace("-i", options).replace(' -E "$0/sshd.log"', "")
        server = processes.spawn(["unshare", "--mount", "sh", "-c", serve, self.home])
        wait_until(lambda: "listening" in server.stderr, "the jump host")
        return server

    def lead_to(self, host: str, other: "Sshd") -> None:
        """Makes the name `host` lead to another server."""
        key = f"IdentityFile {other.home}/user_key"
        known = f"UserKnownHostsFile {other.home}/known_hosts"
        self.configure(host, f"Port {other.port}", key, known)

    def close(self) -> None:
        super().close()
        for server in self._servers:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def _serve(self, connection: socket.socket) -> None:
        with connection:
            command = ["unshare", "--mount", "sh", "-c", _SERVE, str(self.home)]
            fd = connection.fileno()
            self._servers.append(
                subprocess.Popen(command, stdin=fd, stdout=fd, start_new_session=True)
            )


class BreakingLink(_Listener):
    """Leads to another port. Each of the first `cuts` connections is cut when `budget` bytes have
    come down it."""

    def __init__(self, port: int, budget: int = 0, cuts: int = 0) -> None:
        self._far_port, self._budget, self.cuts_left = port, budget, cuts
        self._ends: list[socket.socket] = []
        super().__init__()

    @property
    def connections(self) -> int:
        return len(self._ends) // 2

    def cut(self) -> None:
        """Breaks all the connections that are open now."""
        self._break(*self._ends)

    def close(self) -> None:
        super().close()
        self.cut()
        for end in self._ends:
            end.close()

    def _serve(self, connection: socket.socket) -> None:
        far = socket.create_connection(("127.0.0.1", self._far_port))
        self._ends += [connection, far]
        for ends in ((connection, far, False), (far, connection, True)):
            ends[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source: socket.socket, sink: socket.socket, is_down: bool) -> None:
        carried = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                carried += len(data)
                if is_down and self.cuts_left and carried > self._budget:
                    self.cuts_left -= 1
                    break
                sink.sendall(data)
        self._break(source, sink)

    @staticmethod
    def _break(*ends: socket.socket) -> None:
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
