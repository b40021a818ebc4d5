"""The runs of the product that a release's fixtures come from."""

import re
import shutil
from pathlib import Path

from compatibility.commands import json_keys
from support import paths
from support.product import Product
from support.prometheus import get, parse_metrics
from support.runtime import SYSTEM
from support.waiting import wait_until

# The system's runtime, whose path is the same on every machine.
_RUNTIME = SYSTEM
_LIVE_COMMANDS = (
    *("gpus", "ps", "doctor", "env", "session list", "session show ID"),
    *("hang --threshold=100ms", "top --frames=1 --interval=100ms"),
)


def record_sessions(product: Product, fixtures: Path) -> dict[str, str]:
    """Leaves a capture of each session, and the state directory. Returns their ids by name."""
    sessions = {}
    product.start_daemon("--att-packets=builtin", "--sampling-cpu-percent=0.1")

    sessions["calls"] = product.start(
        "--sys-trace",
        "--arguments",
        "--operations=hipMalloc,hipLaunchKernel,hsa_queue_create,hsa_amd_memory_async_copy",
        "--buffer=hsa,hip,policy=discard",
    )
    module = _RUNTIME.program("libmarked_module.so")
    host = paths.TEST_PROGRAMS / "module_host"
    product.spawn(host, module, "RunMarkedSteps", env={"RANK": "0"}).finish()
    product.spawn(_RUNTIME.program("hip_streams"), env={"RANK": "1"}).finish()
    product.ctl("session", "stop", sessions["calls"])

    program = product.interactive(_RUNTIME.program("hsa_interactive"), ["matrix=forever", "20us"])
    sessions["thread_trace"] = product.start("--att", "--att-activity=8")
    program.tell("dispatch relu 1")
    product.await_end(sessions["thread_trace"])

    sessions["interrupted"] = product.start("--policy=ring")
    program.tell("dispatch relu 3", "submit matrix_multiply 1")
    sessions["samples"] = product.start("--pc-sampling")
    wait_until(lambda: _delivered(product, sessions["samples"]), "samples")
    product.ctl("session", "stop", sessions["samples"])

    interrupted = product.state_dir / "sessions" / sessions["interrupted"]
    wait_until(lambda: _delivered(product, sessions["interrupted"]) == 3, "the dispatches")
    wait_until(lambda: any(f.stat().st_size for f in interrupted.glob("01-*")), "their block")
    product.kill_daemon()
    shutil.copytree(product.state_dir / "sessions", fixtures / "state/sessions")

    product.start_daemon()
    for name, session in sessions.items():
        capture = product.fetch(session, status=3 if name == "interrupted" else 0)
        shutil.copyfile(capture.path, fixtures / f"{name}.rocap")
    return sessions


def _delivered(product: Product, session: str) -> int:
    product.ctl("session", "flush", session)
    return int(product.show(session)["completeness"]["delivered"])


class BusyNode:
    """A daemon with all that it can report on: a session, finished kernels, and one that hangs."""

    def __init__(self, product: Product) -> None:
        self._product = product
        flags = ("--metrics-listen=127.0.0.1:0", "--metrics-dispatches", "--metrics-kernel-names")
        product.start_daemon("--flight-recorder", *flags)
        program = product.interactive(_RUNTIME.program("hsa_interactive"), ["matrix=forever"])
        wait_until(lambda: product.agent_state(program.pid), "the agent")
        self._session = product.start()
        program.tell("dispatch relu 3", "submit matrix_multiply 1")
        wait_until(lambda: _delivered(product, self._session) == 3, "the dispatches")

    def names(self) -> set[str]:
        """The JSON keys, metrics and labels that the node gives now."""
        facts: set[str] = set()
        for command in _LIVE_COMMANDS:
            words = command.replace("ID", self._session).split()
            client = self._product.client("--json", *words)
            assert client.wait() in (0, 3), client.stderr
            facts |= json_keys(command.partition(" --")[0], client.stdout)
        _, page = get(self._product.metrics_address, "/metrics")
        for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", page, re.MULTILINE):
            facts.add(f"{name} is a {kind}")
        for sample in parse_metrics(page):
            facts.update(f"{sample.name} has the label {label}" for label in sample.labels)
        return facts
