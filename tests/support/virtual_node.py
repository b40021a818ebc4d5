"""A machine with virtual GPUs, which the commands of a test share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support import paths
from support.process import Command

LAUNCHER = paths.BIN / "rocprofd-vgpu"
PRELOAD = paths.LIB / "librocprofd-vgpu.so"


@dataclass(frozen=True)
class LoggedDispatch:
    """One line of the device's log."""

    pid: int
    gpu_id: int
    queue_id: int
    kernel: str
    start_ns: int
    end_ns: int
    grid: tuple[int, int, int]
    workgroup: tuple[int, int, int]
    internal: bool

    @property
    def duration_ns(self) -> int:
        return self.end_ns - self.start_ns

    @staticmethod
    def parse(line: str) -> "LoggedDispatch":
        fields = json.loads(line)
        for shape in ("grid", "workgroup"):
            fields[shape] = tuple(fields[shape])
        return LoggedDispatch(**fields)


class VirtualNode:
    """Builds command lines for one node, and reads its log. Set `gpus` and `arch` first."""

    def __init__(self, directory: Path, gpus: int = 1) -> None:
        self.directory = directory
        self.gpus = gpus
        self.arch = "gfx90a"
        self.small_bar = False
        self.ring_in_vram = False
        self.read_index = "running"
        self.doorbell_ahead = "refuse"
        self.counts: list[str] = []
        self.pc_weights: list[str] = []
        self.kernel_events: list[str] = []
        self.fabric: Path | None = None
        self.log = directory.with_name(f"{directory.name}.jsonl")

    def command(
        self, *command: str | Path, kernel_times: Sequence[str] = (), rendezvous: Sequence[str] = ()
    ) -> Command:
        """The launcher execs `command`, so the process that is started has the command's pid."""
        flags = [f"--gpus={self.gpus}", f"--node={self.directory}", f"--log={self.log}"]
        flags += [f"--arch={self.arch}"] + ["--small-bar"] * self.small_bar
        flags += ["--ring-in-vram"] * self.ring_in_vram
        flags += [f"--read-index={self.read_index}", f"--doorbell-ahead={self.doorbell_ahead}"]
        flags += [f"--fabric={self.fabric}"] if self.fabric else []
        flags += [f"--pc-weights={rule}" for rule in self.pc_weights]
        flags += [f"--counts={rule}" for rule in self.counts]
        flags += [f"--kernel-event={rule}" for rule in self.kernel_events]
        flags += [f"--kernel-time={rule}" for rule in kernel_times]
        flags += [f"--rendezvous={rule}" for rule in rendezvous]
        return [LAUNCHER, *flags, "--", *command]

    def dispatches(self, include_internal: bool = False) -> list[LoggedDispatch]:
        """The kernels that have finished, in that order."""
        text = self.log.read_text() if self.log.exists() else ""
        whole_lines = text.split("\n")[:-1]
        logged = map(LoggedDispatch.parse, whole_lines)
        return [dispatch for dispatch in logged if include_internal or not dispatch.internal]
