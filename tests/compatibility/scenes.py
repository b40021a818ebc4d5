"""The runs of the product that a release's fixtures come from."""

import re
from contextlib import closing

from compatibility.commands import json_keys
from support import paths
from support.counting import install_with_rocm7
from support.marking import marking
from support.process import Command
from support.product import Product
from support.prometheus import get, parse_metrics
from support.rccl_job import RcclJob, installed_rccl
from support.runtime import ROCM7, SYSTEM
from support.waiting import wait_until

# The system's runtime, whose path is the same on every machine.
_RUNTIME = SYSTEM
_LIVE_COMMANDS = (
    *("gpus", "ps", "doctor", "env", "jobs", "session list", "session show ID"),
    *("hang --threshold=100ms", "top --frames=1 --interval=100ms"),
)


def record_basic_sessions(product: Product) -> dict[str, str]:
    """Like each function of SCENES, it returns its sessions' ids by name and leaves no daemon."""
    sessions = {}
    product.start_daemon("--att-packets=builtin", "--sampling-cpu-percent=0.1")

    sessions["calls"] = product.start(
        "--sys-trace",
        "--arguments",
        "--operations=hipMalloc,hipLaunchKernel,hsa_queue_create,hsa_amd_memory_async_copy",
        "--buffer=hsa,hip,policy=discard",
    )
    module = _RUNTIME.program("libmarked_module.so")
    host = _RUNTIME.program("module_host")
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
    return sessions


def record_counts(product: Product) -> dict[str, str]:
    product.programs = install_with_rocm7(product.directory / "prefix")
    product.start_daemon()
    program = product.spawn(*_on_rocm7("hsa_interactive"))
    program.expect("ready")
    sessions = {}
    for mode in ("dispatch", "device"):
        session = product.start(f"--pid={program.pid}", "--pmc=SQ_WAVES", f"--pmc-mode={mode}")
        program.tell("dispatch relu 2")
        product.ctl("session", "stop", session)
        sessions[f"{mode}_counts"] = session
    program.finish()
    product.stop_daemon()
    return sessions


def record_incidents(product: Product) -> dict[str, str]:
    """Records scratch memory, a driver's event, given names and a pause."""
    product.node.kernel_events = ["relu=scratch", "relu=throttle"]
    product.start_daemon()
    flags = "--kernel-trace", "--scratch-memory-trace", "--kfd-trace"
    sessions = {"incidents": product.start(*flags)}
    product.spawn(*_on_rocm7("hsa_incident"), "scratch", "16384", "2").finish()
    product.ctl("session", "stop", sessions["incidents"])

    sessions["names"] = product.start("--kernel-trace", "--marker-trace")
    for what in ("names", "graphs"):
        product.spawn(*_on_rocm7("hip_identities"), what).finish()
    calls = "ProfilerPause(0)", "ProfilerResume(0)", "MarkA(b'resumed')"
    product.spawn(*marking("hsa.hsa_init()", *(f"c.roctx{call}" for call in calls))).finish()
    product.ctl("session", "stop", sessions["names"])
    product.stop_daemon()
    return sessions


def record_collectives(product: Product) -> dict[str, str]:
    directory = product.directory / "job"
    directory.mkdir()
    with closing(RcclJob(directory, product.processes, installed_rccl(), nodes=1, gpus=2)) as job:
        (node,) = job.nodes
        node.state_dir = product.state_dir
        node.start_daemon()
        job.start(kernel_times=["[nr]ccl=2ms"], is_held=False)
        job.tell("create world")
        session = node.start("--kernel-trace", "--collective-trace", "--rccl-trace")
        job.tell("AllReduce world 1000", "AllGather world 64", "sync")
        node.ctl("session", "stop", session)
        node.stop_daemon()
    return {"collectives": session}


def record_gpu_fault(product: Product) -> dict[str, str]:
    """Also leaves the flight recorder's history of the process."""
    product.node.kernel_events = ["suspect=access"]
    product.start_daemon("--flight-recorder")
    crash = _RUNTIME.program("hip_incident"), "freed"
    product.spawn(*crash, inside=("prlimit", "--core=0")).wait()
    wait_until(lambda: len(product.json("session", "list")["sessions"]), "the snapshot")
    (session,) = product.json("session", "list")["sessions"]
    product.await_end(session["id"])
    product.stop_daemon()
    return {"gpu_fault": session["id"]}


# Between them they bring out every kind of record. The last also gives the rest of the state.
SCENES = (
    record_counts,
    record_incidents,
    record_collectives,
    record_basic_sessions,
    record_gpu_fault,
)


def _on_rocm7(name: str) -> Command:
    """A capture has the runtime's path, and the one in the program leads to the builder's home."""
    runtime = paths.CACHE / "rocm-7/usr/lib/x86_64-linux-gnu/libhsa-runtime64.so.1"
    return "sh", "-c", 'LD_PRELOAD=$LD_PRELOAD:$0 exec "$@"', runtime, ROCM7.program(name)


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
