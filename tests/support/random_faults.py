"""Rounds of random faults around programs that must not notice, with the invariants after each.

A seed fixes the programs and the faults, but not their timing. After a round:

- every program that was not killed has the output and status that it has without the agent;
- every session holds as many records as its account says, and none twice;
- what each process counted for itself is delivered or dropped, unless the session names a gap;
- the GPU can be leased, and the daemon has no more descriptors, shared memory or files than before.
"""

import random
import re
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import paths
from support.audit import audit
from support.footprint import Footprint
from support.grpc_client import GrpcClient
from support.process import Process
from support.product import CLIENT, Product
from support.record_kinds import Kind
from support.runtime import Runtime
from support.waiting import wait_until

DAEMON_FLAGS = ("--att-packets=builtin", "--ring-size=512KB")
AS_PACKAGED = (
    f"--config={paths.REPOSITORY / 'deploy' / 'rocprofd.toml'}",
    "--metrics-listen=127.0.0.1:0",
    "--metrics-dispatches",
)
# Its memory soon stops growing, so that a leak shows.
SMALL_RECORDER = ("--flight-recorder-size=64KB", "--flight-recorder-keep=1s")
PROGRAM = "hsa_chaos"

_PROGRAMS = 2
_STEPS = 12
_FAULTS = 24
_PAUSE_SECONDS = 0.03
_COUNTED_CALL = "hsa_queue_load_read_index_relaxed"
# Debian's ROCm 7 says so at every shutdown, without the agent too.
_RUNTIMES_OWN_WARNING = "Resource leak detected by SharedSignalPool"
_SESSIONS = (
    "",
    "--sys-trace --arguments --policy=ring --buffer-size=32KB",
    "--hsa-trace --policy=discard --buffer-size=16KB",
    "--kernel-include-regex=relu --watermark=0",
    "--memory-copy-trace --memory-allocation-trace --delay=50ms --duration=200ms",
    "--pc-sampling",
    "--att --att-buffer-size=1MB --wait-for-lease",
    "--att-mode=device --att-buffer-size=1MB --duration=100ms",
    "--kernel-trace --rccl-trace --scratch-memory-trace --kfd-trace",
    "--pmc=SQ_WAVES --wait-for-lease",
    "--roofline --duration=200ms",
    "--pmc=GRBM_GUI_ACTIVE --pmc-mode=device --pmc-interval=20ms --duration=100ms",
)
_QUESTIONS = (f"hang --name {PROGRAM}", "jobs", "ps")


class FaultRounds:
    """Runs rounds on one node. It starts the daemon, with `flags` added to DAEMON_FLAGS."""

    def __init__(self, product: Product, runtimes: list[Runtime], seed: int, *flags: str) -> None:
        self.product = product
        self.flags = (*DAEMON_FLAGS, *flags)
        product.start_daemon(*self.flags)
        self.runtimes = runtimes
        self.random = random.Random(seed)
        self.totals: Counter[str] = Counter()

    def round(self, kills_daemon: bool) -> None:
        round_ = _Round(self)
        try:
            round_.run(kills_daemon)
        finally:
            round_.close()


def _await_orphans(program: Process) -> None:
    """A killed program's child runs on, and counts its work."""
    living = ["pgrep", f"--pgroup={program.pid}", "--runstates=R,S,D,T"]
    wait_until(lambda: not subprocess.run(living, capture_output=True).stdout, "its children")


class _Round:
    def __init__(self, rounds: FaultRounds) -> None:
        self.product = rounds.product
        self.flags = rounds.flags
        self.runtimes = rounds.runtimes
        self.random = rounds.random
        self.totals = rounds.totals
        self.grpc = GrpcClient(self.product)
        self.programs: list[Process] = []
        self.clients: list[Process] = []
        self.killed: set[Process] = set()
        self.expected: dict[Process, tuple[int, str]] = {}

    def close(self) -> None:
        self.grpc.channel.close()
        for process in self.programs + self.clients:
            process.close()

    def run(self, kills_daemon: bool) -> None:
        self.grpc.call("GetNode")
        before = Footprint.of(self.product.daemon.pid)
        commands = [self.choose_program() for _ in range(_PROGRAMS)]
        results = [self.run_alone(command) for command in commands]
        trace = {"kinds": [Kind.HSA_CALL, Kind.KERNEL_DISPATCH], "operations": [_COUNTED_CALL]}
        config = {"selector": {"name_regex": PROGRAM}, "trace": trace}
        reference = self.grpc.call("StartSession", config=config).id
        for command, result in zip(commands, results):
            on_node = self.product.node.command(CLIENT, "exec", "--", *command)
            self.programs.append(Process(on_node, self.product.env))
            self.expected[self.programs[-1]] = result

        self.inject_faults(kills_daemon)
        self.check_programs()
        self.check_sessions(reference)
        self.check_nothing_is_left(before)
        self.totals["rounds"] += 1

    def choose_program(self) -> list[str | Path]:
        program = self.random.choice(self.runtimes).program(PROGRAM)
        return [program, str(self.random.getrandbits(31)), str(_STEPS)]

    def run_alone(self, command: list[str | Path]) -> tuple[int, str]:
        alone = Process(self.product.node.command(*command))
        try:
            return alone.wait(), alone.stdout
        finally:
            alone.close()

    def inject_faults(self, kills_daemon: bool) -> None:
        """No choice depends on what has happened, so a seed always gives the same faults."""
        weights: dict[Callable[[], None], int] = {
            self.start_session: 8,
            self.use_session: 5,
            self.ask: 2,
            self.freeze: 2,
            self.thaw: 2,
            self.freeze_daemon: 1,
            self.kill: 2,
        }
        faults = self.random.choices(list(weights), list(weights.values()), k=_FAULTS)
        if kills_daemon:
            faults[self.random.randrange(_FAULTS)] = self.restart_daemon
        for turn, fault in enumerate(faults):
            program = self.programs[turn % _PROGRAMS]
            if program not in self.killed and turn < _PROGRAMS * (_STEPS - 1):
                program.send("")
            fault()
            self.totals["faults"] += 1
            time.sleep(_PAUSE_SECONDS)
        self.thaw()

    def spawn_client(self, *arguments: str | Path) -> None:
        self.clients.append(Process([CLIENT, "session", *arguments], self.product.env))

    def new_file(self) -> Path:
        return self.product.directory / f"fetched-{len(self.clients)}.rocap"

    def start_session(self) -> None:
        waits: list[str | Path] = self.random.choice([[], ["--wait", "-o", self.new_file()]])
        what = self.random.choice(_SESSIONS).split()
        self.spawn_client("start", "--name", PROGRAM, *what, *waits)

    def use_session(self) -> None:
        fetch: list[str | Path] = ["fetch", "-o", self.new_file()]
        follow = [*fetch, "--follow"]
        uses: list[list[str | Path]] = [["stop"], ["flush"], ["delete"], fetch, follow]
        use, which = self.random.choice(uses), self.random.random()
        outputs = "".join(client.stdout for client in self.clients)
        ids = re.findall(r"^[0-9a-f]{16}$", outputs, re.MULTILINE) or ["none"]
        self.spawn_client(*use, ids[int(which * len(ids))])

    def ask(self) -> None:
        questions: list[list[str | Path]] = [[*question.split()] for question in _QUESTIONS]
        questions.append(["snapshot", "-o", self.new_file()])
        self.clients.append(Process([CLIENT, *self.random.choice(questions)], self.product.env))
        self.totals["questions"] += 1

    def choose_victim(self, programs_share: float) -> Process:
        spares_programs = self.random.random() >= programs_share and self.clients
        return self.random.choice(self.clients[-3:] if spares_programs else self.programs)

    def freeze(self) -> None:
        self.choose_victim(0.5).send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        for process in self.programs + self.clients:
            process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        victim = self.choose_victim(0.25)
        victim.send_signal(signal.SIGKILL)
        self.killed.add(victim)

    def freeze_daemon(self) -> None:
        """Now and then for longer than a program waits for it."""
        self.product.daemon.send_signal(signal.SIGSTOP)
        time.sleep(self.random.choices([0.1, 2.2], [9, 1])[0])
        self.product.daemon.send_signal(signal.SIGCONT)

    def restart_daemon(self) -> None:
        self.product.daemon.send_signal(self.random.choice([signal.SIGKILL] * 2 + [signal.SIGTERM]))
        assert self.product.daemon.wait() in (0, -signal.SIGKILL), self.product.daemon.stderr
        self.product.start_daemon(*self.flags)
        self.grpc.channel.close()
        self.grpc = GrpcClient(self.product)
        self.totals["daemon restarts"] += 1

    def check_programs(self) -> None:
        for program in self.programs:
            result = program.wait(), program.stdout
            _await_orphans(program)
            if program in self.killed:
                self.totals["programs killed"] += 1
            else:
                assert result == self.expected[program], f"{program}: {result}\n{program.stderr}"
            self.totals["programs"] += 1

    def sessions(self) -> Any:
        return self.grpc.call("ListSessions").sessions

    def end_clients_and_sessions(self) -> None:
        """A client may be late with its start, and wait for its end."""

        def all_have_ended() -> bool:
            clients_have_ended = all(client.status is not None for client in self.clients)
            running = [session for session in self.sessions() if not session.HasField("stopped")]
            for session in running:
                self.grpc.call_unless_gone("StopSession", id=session.id)
            return clients_have_ended and not running

        wait_until(all_have_ended, "the end of all clients and sessions")
        for client in set(self.clients) - self.killed:
            assert client.status in (0, 1, 3), f"{client}: {client.status}\n{client.stderr}"

    def check_sessions(self, reference: str) -> None:
        self.end_clients_and_sessions()
        for listed in self.sessions():
            session = self.grpc.call("GetSession", id=listed.id, wait=True)
            audit(self.grpc, session)
            if session.id == reference:
                self.check_reference_session(session)
            self.totals["sessions"] += 1
            self.totals["sessions with counts"] += bool(
                session.counting.plans and session.completeness.delivered
            )
            self.totals["records delivered"] += session.completeness.delivered
            self.totals["records dropped"] += session.completeness.dropped
            self.grpc.call("DeleteSession", id=session.id)

    def check_reference_session(self, session: Any) -> None:
        """Holds the session that saw everything against the programs' own counts."""
        was_cut_short = any("cut short" in problem for problem in session.completeness.problems)
        for program in self.programs:
            made: Counter[tuple[int, int]] = Counter()
            for line in program.stderr.splitlines():
                if _RUNTIMES_OWN_WARNING in line:
                    continue
                assert re.fullmatch(r"\d+ \d+ \d+", line), f"{program} complained: {line}"
                pid, calls, dispatches = map(int, line.split())
                made.update({(pid, Kind.HSA_CALL): calls, (pid, Kind.KERNEL_DISPATCH): dispatches})
            for (pid, kind), count in made.items():
                accounts = [a for a in session.completeness.processes if a.process.pid == pid]
                counts = [c for account in accounts for c in account.counts if c.kind == kind]
                context = f"process {pid} of {program} made {count} of kind {kind}:\n{accounts}"
                if program not in self.killed:  # Or it may not have told us of its last step.
                    assert sum(c.delivered for c in counts) <= count, context
                if not was_cut_short and not any(account.gaps for account in accounts):
                    assert sum(c.produced for c in counts) >= count, context
                    self.totals["counts matched"] += 1

    def check_nothing_is_left(self, before: Footprint) -> None:
        daemon = self.product.daemon
        assert daemon.status is None, daemon.stderr
        for file in self.product.directory.glob("fetched-*"):
            file.unlink()

        def lease_is_free() -> bool:
            client = Process(
                [CLIENT, "session", "start", "--att", "--name", PROGRAM], self.product.env
            )
            is_free = client.wait() == 0
            client.close()
            return is_free

        def is_tidy() -> bool:
            for session in self.sessions():
                self.grpc.call_unless_gone("DeleteSession", id=session.id)
            now = Footprint.of(daemon.pid)
            return (
                now.descriptors <= before.descriptors
                and now.mappings <= before.mappings
                and not any((self.product.state_dir / "sessions").iterdir())
            )

        wait_until(lease_is_free, "the GPU's lease")
        wait_until(is_tidy, f"the daemon to go back to {before}, and to remove its files")
