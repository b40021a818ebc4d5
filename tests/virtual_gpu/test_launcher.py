"""rocprofd-vgpu: its flags, and how it runs its command."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.process import Processes
from support.virtual_node import LAUNCHER, PRELOAD, VirtualNode
from support.waiting import wait_until


@pytest.mark.parametrize("script, status", [("exit 9", 9), ("kill -USR1 $$", -signal.SIGUSR1)])
def test_passes_on_the_status(processes: Processes, script: str, status: int) -> None:
    assert processes.spawn([LAUNCHER, "--", "sh", "-c", script]).wait() == status


def test_forwards_signals_and_cleans_up(processes: Processes, tmp_path: Path) -> None:
    launcher = processes.spawn([LAUNCHER, "--", "cat"], {"TMPDIR": tmp_path})
    launcher.tell("ok")
    assert list(tmp_path.iterdir())
    launcher.send_signal(signal.SIGTERM)
    assert wait_until(lambda: launcher.status) == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_keeps_the_users_preload(processes: Processes) -> None:
    output = processes.run([LAUNCHER, "printenv", "LD_PRELOAD"], {"LD_PRELOAD": "libm.so.6"})
    assert output == f"libm.so.6:{PRELOAD}\n"


@pytest.mark.parametrize(
    "line, status, complaint",
    [
        ("", 2, "command is required"),
        ("--gpus 9 -- true", 2, "--gpus"),
        ("--arch gfx1 -- true", 2, "choose from: gfx90a"),
        ("--kernel-time 10 -- true", 2, "'10' is not a kernel time"),
        ("--kernel-time (=1ms -- true", 2, "not a regular expression"),
        ("--rendezvous all_reduce -- true", 2, "REGEX=PEERS"),
        ("--read-index soon -- true", 2, "'soon' is not running, early or late"),
        ("--doorbell-ahead skip -- true", 2, "'skip' is not refuse, run or wait"),
        ("--ring-in-vram --small-bar -- true", 2, "excludes"),
        ("--frobnicate -- true", 2, "--frobnicate"),
        ("--log /dev/null/log -- true", 1, "cannot open /dev/null/log"),
        ("-- no-such-command", 127, "cannot run no-such-command"),
    ],
)
def test_errors(processes: Processes, line: str, status: int, complaint: str) -> None:
    launcher = processes.spawn([LAUNCHER, *line.split()])
    assert launcher.wait() == status
    assert complaint in launcher.stderr


def test_a_node_keeps_its_gpus(processes: Processes, node: VirtualNode) -> None:
    node.gpus = 3
    processes.run(node.command("true"))
    devices = processes.run([LAUNCHER, "--node", node.directory, "ls", "/dev/dri"])
    assert devices.split() == ["renderD128", "renderD129", "renderD130"]
    node.gpus = 2
    launcher = processes.spawn(node.command("true"))
    assert launcher.wait() == 2
    assert "was made with --gpus 3" in launcher.stderr


def test_a_small_bar_node_has_no_rings_in_vram(processes: Processes, node: VirtualNode) -> None:
    node.small_bar = True
    processes.run(node.command("true"))
    node.small_bar, node.ring_in_vram = False, True
    launcher = processes.spawn(node.command("true"))
    assert launcher.wait() == 2
    assert "could not write to a ring in VRAM" in launcher.stderr


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("SQ_WAVES:1", "is not REGEX=EVENT:N"),
        ("relu=SQ_WAVS:1", "'SQ_WAVS' is not a modelled event"),
        ("relu=TCC.512:1", "'TCC.512' is not a modelled event"),
        ("relu=TCC.17:1,SQ_WAVES:1/lane", "'SQ_WAVES:1/lane' is not EVENT:N"),
    ],
)
def test_wrong_counts_are_refused(processes, rule, cause):
    launcher = processes.spawn([LAUNCHER, "--counts", rule, "--", "true"])
    assert launcher.wait() == 2 and cause in launcher.stderr


def test_a_fabric_may_have_a_relative_path(tmp_path):
    command = [LAUNCHER, "--fabric", "new/fabric", "--", "true"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=60)
    assert (tmp_path / "new/fabric").is_dir()
