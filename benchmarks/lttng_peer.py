"""An LTTng session daemon of the benchmark's own, recording programs/lttng_calls.cc."""

import os
import pwd
import re
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig import PROGRAMS, Worker
from support.process import Process, Processes
from support.waiting import wait_until

_PROGRAM = PROGRAMS / "lttng_calls"
_SYSTEM_SOCKETS = Path("/var/run/lttng")
_EVENT_PAYLOAD_BYTES = 24


def why_unavailable() -> str | None:
    if not (_PROGRAM.exists() and shutil.which("lttng-sessiond")):
        return "liblttng-ust-dev or lttng-tools is not installed"
    if any(_SYSTEM_SOCKETS.glob("*sock*")):
        return "the program would join the system's lttng-sessiond too; stop that first"
    return None


class Lttng:
    def __init__(self, processes: Processes, home: Path) -> None:
        self._processes = processes
        self._home = home
        # Root's session daemon ignores LTTNG_HOME, and would become the system's.
        self._user = pwd.getpwnam("nobody").pw_uid if os.getuid() == 0 else None
        if self._user is not None:
            os.chown(home, self._user, self._user)
        self.daemon = self._spawn("lttng-sessiond", "--no-kernel")

    def start(self) -> Worker:
        wait_until(lambda: self._client("list").wait() == 0, "lttng-sessiond")
        for command in (
            ["create", "calls", f"--output={self._home / 'trace'}"],
            ["enable-channel", "--userspace", "--num-subbuf=8", "--subbuf-size=4M", "calls"],
            ["enable-event", "--userspace", "--channel=calls", "benchmark:call"],
            ["start"],
        ):
            self._client(*command).finish()
        # A copy, since the user may be unable to reach the build.
        return Worker(self._spawn(shutil.copy(_PROGRAM, self._home)))

    def require_recorded(self, events: int) -> None:
        self._client("stop").finish()
        discarded = re.findall(r"Discarded events: (\d+)", self._client("list", "calls").finish())
        assert discarded == ["0"], f"LTTng discarded {discarded} of {events} events"
        stored = sum(file.stat().st_size for file in self._home.glob("trace/**/calls_*"))
        assert stored >= events * _EVENT_PAYLOAD_BYTES, f"LTTng stored only {stored} bytes"

    def _client(self, *arguments: str) -> Process:
        return self._spawn("lttng", "--no-sessiond", *arguments)

    def _spawn(self, *command: str | Path) -> Process:
        env = {"LTTNG_HOME": self._home, "HOME": self._home}
        return self._processes.spawn(command, env, self._user, cwd=self._home)


@contextmanager
def running(processes: Processes) -> Iterator[Lttng]:
    with tempfile.TemporaryDirectory(prefix="rocprofd-lttng-") as home:
        lttng = Lttng(processes, Path(home))
        try:
            yield lttng
        finally:
            lttng.daemon.send_signal(signal.SIGTERM)
            lttng.daemon.wait()
