"""Child processes that a test can talk to, and that never outlive it."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

from support.waiting import TIMEOUT_SECONDS, wait_until

Command = Sequence[str | Path]


def _read(file: IO[bytes], start: int = 0) -> bytes:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size - start, start)


def _environment_with(env: Mapping[str, str | Path] | None) -> dict[str, str]:
    return os.environ | {name: str(value) for name, value in (env or {}).items()}


def run(
    *command: str | Path, env: Mapping[str, str | Path] | None = None, cwd: Path | None = None
) -> str:
    """Returns the output of a tool that must succeed. `env` adds to the test's environment."""
    variables = _environment_with(env)
    done = subprocess.run(command, env=variables, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Process:
    """A command in a process group of its own.

    Its output goes to files, so it never blocks on a pipe that nobody reads. `env` adds to the
    test's environment, and `user` is a uid to run as.
    """

    def __init__(
        self,
        command: Command,
        env: Mapping[str, str | Path] | None = None,
        user: int | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self._stdout = tempfile.TemporaryFile("a+b")
        self._stderr = tempfile.TemporaryFile("a+b")
        self._consumed = 0
        self._popen = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=self._stdout,
            stderr=self._stderr,
            bufsize=0,
            env=_environment_with(env),
            cwd=cwd,
            user=user,
            group=user,
            extra_groups=None if user is None else [],
            start_new_session=True,
        )
        assert self._popen.stdin
        self._stdin = self._popen.stdin
        self.pid = self._popen.pid

    def __str__(self) -> str:
        return f"[{self.pid}] {shlex.join(self.command)}"

    @property
    def stdout(self) -> str:
        """All of the output so far, including lines that were already read."""
        return _read(self._stdout).decode(errors="replace")

    @property
    def stderr(self) -> str:
        return _read(self._stderr).decode(errors="replace")

    @property
    def status(self) -> int | None:
        """The exit status, minus the number of a fatal signal, or None while it runs."""
        # Not reaped until `close`, so that its pid cannot come to name someone else's group.
        result = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if result is None:
            return None
        return result.si_status if result.si_code == os.CLD_EXITED else -result.si_status

    def thread_names(self) -> dict[int, str]:
        names = {}
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                names[int(thread.name)] = (thread / "comm").read_text().removesuffix("\n")
        return names

    def send(self, line: str) -> None:
        self._stdin.write(f"{line}\n".encode(errors="surrogateescape"))

    def read_line(self, timeout: float = TIMEOUT_SECONDS) -> str:
        def whole_line() -> bytes | None:
            status = self.status
            line, newline, _ = _read(self._stdout, self._consumed).partition(b"\n")
            assert newline or status is None, f"{self} ended with {status}:\n{self.stderr}"
            return line + newline if newline else None

        line = wait_until(whole_line, f"a line from {self}", timeout)
        self._consumed += len(line)
        return line.decode().removesuffix("\n")

    def expect(self, expected: str) -> None:
        """Requires the next line of output to be `expected`."""
        line = self.read_line()
        assert line == expected, f"{self} said {line!r}, not {expected!r}:\n{self.stderr}"

    def tell(self, *lines: str) -> None:
        """Sends each line and waits for its "ok", as hsa_interactive answers."""
        for line in lines:
            self.send(line)
            self.expect("ok")

    def send_signal(self, number: int) -> None:
        os.kill(self.pid, number)

    def freeze(self) -> None:
        """Sends SIGSTOP, and returns when every thread has stopped. SIGCONT undoes it."""
        self.send_signal(signal.SIGSTOP)
        stopped = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
        wait_until(lambda: os.waitid(os.P_PID, self.pid, stopped), f"{self} to stop")

    def wait(self, timeout: float = TIMEOUT_SECONDS) -> int:
        """Closes its input and returns its status."""
        self._stdin.close()
        wait_until(lambda: self.status is not None, f"the end of {self}", timeout)
        status = self.status
        assert status is not None
        return status

    def finish(self, expected_status: int = 0, timeout: float = TIMEOUT_SECONDS) -> str:
        """Waits, requires the status, and returns all of the output."""
        status = self.wait(timeout)
        assert status == expected_status, f"{self} ended with {status}:\n{self.stderr}"
        return self.stdout

    def close(self) -> None:
        """Kills the whole group and frees everything."""
        os.killpg(self.pid, signal.SIGKILL)
        self._popen.wait()
        for file in (self._stdin, self._stdout, self._stderr):
            file.close()


def children_of(process: Process, name: str) -> list[int]:
    """Returns the living children of that name. A zombie is told by its empty command line."""
    pids = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, tail = stat.read_text().rpartition(")")
            # The kernel keeps 15 characters of a name.
            is_wanted = head.endswith(f"({name[:15]}") and int(tail.split()[1]) == process.pid
            if is_wanted and stat.with_name("cmdline").read_text():
                pids.append(int(stat.parent.name))
        except (FileNotFoundError, ProcessLookupError):
            continue
    return pids


class Processes:
    """All the processes of one test."""

    def __init__(self) -> None:
        self._started: list[Process] = []

    def spawn(
        self,
        command: Command,
        env: Mapping[str, str | Path] | None = None,
        user: int | None = None,
        cwd: Path | None = None,
    ) -> Process:
        self._started.append(Process(command, env, user, cwd))
        return self._started[-1]

    def run(self, command: Command, env: Mapping[str, str | Path] | None = None) -> str:
        """Returns the output of a command that must succeed."""
        return self.spawn(command, env).finish()

    def close(self, quietly: bool = False) -> None:
        """Kills them, newest first. Prints their errors, which pytest shows if the test failed."""
        for process in reversed(self._started):
            if not quietly and (errors := process.stderr):
                print(f"--- stderr of {process}\n{errors}")
            process.close()
