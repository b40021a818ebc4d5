"""The virtual GPU on unusual file systems, and in programs that load or call it unusually."""

import signal
from pathlib import Path

import pytest

from support import paths
from support.process import Command, Processes
from support.runtime import Runtime, require_root
from support.virtual_node import VirtualNode

PROCESSES = "/sys/class/kfd/kfd/proc"

# An overlay cannot lie on another, as the test's folder does in a container, so it gets a tmpfs.
MOUNT_OVERLAY = """
mount -t tmpfs tmpfs "$1" && cd "$1" && mkdir lower upper work merged && shift && "$@" &&
mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work merged && echo mounted &&
exec cat
"""


@pytest.mark.parametrize("made_in_image", [False, True])
def test_a_node_works_on_overlayfs(
    processes: Processes, runtime: Runtime, tmp_path: Path, made_in_image: bool
) -> None:
    require_root("mounting")
    mounts = tmp_path / "mounts"
    mounts.mkdir()
    prepare = VirtualNode(mounts / "lower/node") if made_in_image else None
    first_step = prepare.command("true") if prepare else ["true"]
    keeper = processes.spawn(
        ["unshare", "--mount", "sh", "-c", MOUNT_OVERLAY, "sh", mounts, *first_step]
    )
    keeper.expect("mounted")
    node = VirtualNode(mounts / "merged/node")
    node.log = tmp_path / "log.jsonl"

    def inside(*command: str | Path) -> Command:
        return ["nsenter", "--mount", f"--target={keeper.pid}", *node.command(*command)]

    assert processes.run(inside("stat", "-fc%T", node.directory)) == "overlayfs\n"
    program = processes.spawn(inside(runtime.program("hsa_interactive")))
    program.expect("ready")
    assert processes.run(inside("ls", PROCESSES)) == f"{program.pid}\n"
    program.tell("queue", "dispatch relu 2")
    assert [dispatch.kernel for dispatch in node.dispatches()] == ["relu"] * 2
    program.send_signal(signal.SIGKILL)
    program.wait()
    assert processes.run(inside("ls", PROCESSES)) == ""


def test_a_listing_outlives_descriptors_but_not_its_process(
    processes: Processes, node: VirtualNode
) -> None:
    script = (
        "import os, signal, sys; open('/dev/kfd'); os.closerange(3, 1024);"
        "os.fork() or signal.pause(); print('ready', flush=True); sys.stdin.read()"
    )
    parent = processes.spawn(node.command("/usr/bin/python3", "-c", script))
    parent.expect("ready")
    assert processes.run(node.command("ls", PROCESSES)) == f"{parent.pid}\n"
    parent.finish()
    assert processes.run(node.command("ls", PROCESSES)) == ""


def test_every_hook_works_while_the_loader_is_busy(
    processes: Processes, node: VirtualNode, runtime: Runtime
) -> None:
    plugin = paths.TEST_PROGRAMS / "libfile_calls.so"
    output = processes.run(node.command(runtime.program("module_host"), plugin, "Finish"))
    results = dict(line.split() for line in output.splitlines())
    assert {"access", "__xstat", "__lxstat", "loaded"} <= results.keys()
    assert set(results.values()) == {"ok"}, results
