"""A machine with virtual GPUs, which the commands of a test share.

docs/virtual-gpu.md says what is modelled. Tests also rely on the following.

Kernels and queues
- Times are rounded to a tick of 40 ns. A rule can lengthen HIP's copy kernels, but not ROCr's.
- The device polls its doorbells, at most 1 ms apart, so it may see only the second of two rings.
- With `--read-index late`, the index passes a packet at least 1 ms after its end.
- ROCr 5.2.3 ignores `--ring-in-vram`, and knows neither gfx942 nor gfx950.
- A killed process still counts in the rendezvous that it joined, so break a node only once.
- The address of a `--kernel-event` is the kernel's first argument. A fault stops its queue for
  good. The driver's lines go into a queue of 8 KB, and `page-storm` makes 2,000 faults at once.

Files, which libc's open, fopen, opendir, stat, access and readlink see by absolute path, and
chdir, glob and realpath do not
- DIR/machine/root holds the node's sysfs and debugfs. Write to gpu_busy_percent or
  mem_info_vram_used there to fix its value. hwmon always says 90 W and 45 degrees.
- /sys/class/kfd/kfd/proc/PID has pasid, vram_GPU_ID and queues/ until the process execs or dies.
- Remove amdgpu_gprwave, amdgpu_wave or amdgpu_regs2 to play an older kernel, or flock one to play
  a stuck driver. DIR/machine/shared/gfxoff-GPU_ID counts the GFXOFF holds.
- Each access to the register BAR is trapped with SIGSEGV and SIGTRAP.

Waves, traces and counters
- A wave's PC is drawn evenly from up to 32 of its kernel's instructions, or by `--pc-weights`.
- Every 50 ms each process gets another VMID, often the one that its neighbour had.
- The sampling ioctl reports version 1.4. Of 64 stochastic snapshots, 2 fail, 4 find no
  instruction, 16 find the wave issuing and 8 losing arbitration. The others find it stalled.
- A thread trace gives every wave a start and an end, and those on the target CU a made-up
  instruction every 256 cycles of a 1700 MHz clock.
- A kernel's counts arrive when it ends. SQ_WAVES, GRBM_GUI_ACTIVE and GRBM_COUNT follow from the
  launch. The SQ block counts only enabled queues, unless somebody holds the profiler's lock.

Memory
- A process may allocate 16 GiB on each GPU. A shared buffer keeps a descriptor open in each
  process, and its IPC handle works only for the same user and PID namespace. What another thread
  stores in it during its first export may be lost.

What aborts the process, and what is forgiven
- Any address in a packet or command that is not mapped on that GPU aborts. What a kernel's own
  code would touch is forgiven.
- Touching coarse-grained memory that the device wrote, before a fence of system scope or an
  ACQUIRE_MEM, aborts. Parts of pages, over 16 such writes and a missing acquire are forgiven.
- An invalid packet aborts, as does a change between its doorbell and the read index passing it.
  A header that is written before its body but ahead of the doorbell is forgiven.
- A doorbell at or beyond the write index aborts, as does work that lies unrung for 3 s.
- A read of a wave without FORCE_READ, an unknown register and any write to SQ_CMD abort, as do new
  settings for an engine whose trace is on, even a dead process's.
"""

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
