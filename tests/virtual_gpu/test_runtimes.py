"""The real ROCm runtimes on the virtual GPU."""

import csv
import gzip
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import code_objects, paths
from support.process import Process, Processes
from support.public_build import ALICE, BOB, PublicBuild
from support.runtime import ALL_RUNTIMES, ROCM6, ROCM7, SYSTEM, Runtime, on
from support.virtual_node import LAUNCHER, PRELOAD, LoggedDispatch, VirtualNode
from support.waiting import wait_until

TICK_NS = 40
KFD = "/sys/class/kfd/kfd"


class Machine:
    """Runs one runtime's programs on one node."""

    def __init__(self, processes: Processes, node: VirtualNode, runtime: Runtime) -> None:
        self.processes = processes
        self.node = node
        self.runtime = runtime

    def start(self, line: str, time: str = "", rendezvous: str = "", **env: str) -> Process:
        """`line` is a test program and its arguments; `time` has --kernel-time rules."""
        name, *arguments = line.split()
        command = self.node.command(
            self.runtime.program(name),
            *arguments,
            kernel_times=time.split(),
            rendezvous=rendezvous.split(),
        )
        process = self.processes.spawn(command, env)
        if name == "hsa_interactive":
            process.expect("ready")
        return process

    def kernels(self) -> list[str]:
        return [dispatch.kernel for dispatch in self.node.dispatches()]

    def sysfs(self, directory: str) -> dict[str, list[str]]:
        """The lines of each file below `directory`, as another process on the node finds them."""
        listing = self.node.command(paths.TEST_PROGRAMS / "list_sysfs", directory)
        files: dict[str, list[str]] = {}
        for row in self.processes.run(listing).splitlines():
            path, line = row.split("\t")
            files.setdefault(path, []).append(line)
        return files

    def gpu_processes(self) -> set[int]:
        return set(map(int, self.processes.run(self.node.command("ls", f"{KFD}/proc")).split()))


@pytest.fixture
def machine(processes: Processes, node: VirtualNode, runtime: Runtime) -> Machine:
    return Machine(processes, node, runtime)


def assert_met(generation: list[LoggedDispatch]) -> None:
    assert max(peer.start_ns for peer in generation) <= min(peer.end_ns for peer in generation)


class TestPrograms:
    def test_rocminfo_lists_eight_virtual_gpus(self, machine: Machine) -> None:
        machine.node.gpus = 8
        # The system's rocminfo gets the runtime's libraries, and the loader that goes with them.
        program = machine.runtime.program("hsa_dispatch")
        libraries = machine.processes.run([program], {"LD_TRACE_LOADED_OBJECTS": "1"})
        (hsa,) = re.findall(r"libhsa-runtime64\S* => (\S+)", libraries)
        (loader,) = re.findall(r"(/\S*ld-linux\S+) \(", libraries)
        assert Path(hsa).resolve().is_relative_to("/usr") == (machine.runtime == SYSTEM)
        rocminfo = [loader, "--library-path", Path(hsa).parent, "/usr/bin/rocminfo"]
        output = machine.processes.run(machine.node.command(*rocminfo))
        assert len(re.findall(r"Marketing Name: +Virtual gfx90a", output)) == 8
        assert len(set(re.findall(r"GPU-[0-9a-f]{16}", output))) == 8

    @pytest.mark.parametrize(
        "program, last_line, dispatches",
        [
            ("hsa_dispatch", "wrap ok", 1007),
            ("hsa_overflow", "1000 dispatches", 1000),
            ("hsa_cooperative", "shared queue ok", 1),
            ("hsa_lifecycle", "cycle 3 ok", 6),
            ("hsa_threads", "4800 dispatches", 4800),
        ],
    )
    def test_hsa(self, machine: Machine, program: str, last_line: str, dispatches: int) -> None:
        assert machine.start(program).finish().splitlines()[-1] == last_line
        assert len(machine.kernels()) == dispatches

    def test_hsa_without_interrupts(self, machine: Machine) -> None:
        assert machine.start("hsa_dispatch", HSA_ENABLE_INTERRUPT="0").finish().count("ok") == 5

    @pytest.mark.parametrize("sdma", ["0", "1"])
    def test_hsa_copies_use_only_internal_kernels(self, machine: Machine, sdma: str) -> None:
        machine.node.gpus = 2
        output = machine.start("hsa_copy", HSA_ENABLE_SDMA=sdma).finish()
        assert output.endswith("wrap ok\n")
        assert ("chosen engine ok" in output) == (machine.runtime != SYSTEM)
        assert {d.internal for d in machine.node.dispatches(include_internal=True)} == {True}

    @pytest.mark.parametrize("sdma", ["0", "1"])
    def test_hip_streams_events_and_copies(self, machine: Machine, sdma: str) -> None:
        machine.node.gpus = 2
        output = machine.start("hip_streams", time="100us", HSA_ENABLE_SDMA=sdma).finish()
        assert re.findall(r"device (\d) ok", output) == ["0", "1"]
        assert [float(ms) >= 9.9 for ms in re.findall(r"elapsed (\S+)", output)] == [True, True]
        per_gpu = Counter(d.gpu_id for d in machine.node.dispatches() if "increment" in d.kernel)
        assert list(per_gpu.values()) == [101, 101]
        assert "__amd_rocclr_fillBufferAligned" in machine.kernels()

    @on(*ALL_RUNTIMES)
    def test_hip_rectangle_fills_and_aligned_copies(self, machine: Machine) -> None:
        assert machine.start("hip_fills").finish() == "ok\n"
        assert "__amd_rocclr_fillBufferAligned2D" in machine.kernels()

    def test_hip_graph(self, machine: Machine) -> None:
        assert machine.start("hip_graph 7").finish() == "7 replays\n"
        ours = [kernel for kernel in machine.kernels() if not kernel.startswith("__amd")]
        assert ours == ["_Z7forwardPi", "_Z8backwardPi", "_Z6updatePi"] * 7

    def test_example(self, processes: Processes, node: VirtualNode) -> None:
        output = processes.run(node.command(paths.BIN / "rocprofd-example", "3"))
        assert output == "Ran 3 training steps on Virtual gfx90a\n"
        calls = Counter(d.kernel for d in node.dispatches() if d.kernel.startswith("_Z"))
        assert list(calls.values()) == [3] * 5

    @pytest.mark.parametrize("mode, children_on_gpu", [("exit", 0), ("exec", 4)])
    def test_fork(self, machine: Machine, mode: str, children_on_gpu: int) -> None:
        parent = machine.start(f"hsa_fork {mode}")
        assert parent.finish() == "child ok\n" * 4 + "parent ok\n"
        dispatches = machine.node.dispatches()
        assert all((d.pid == parent.pid) == (d.kernel != "relu") for d in dispatches)
        assert len({d.pid for d in dispatches}) == 1 + children_on_gpu
        assert dispatches[-1].kernel == "matrix_multiply"

    @pytest.mark.parametrize(
        "mistake, complaint",
        [
            ("arguments", "argument block at .* is not mapped"),
            ("signal", "completion signal at .* is not mapped"),
            ("other-gpu", "kernel object at .* is not mapped"),
            ("kernel", "is in no loaded code object"),
            ("workgroup", "workgroup is too large, for vector_add"),
            ("lds", "too much LDS"),
            ("packet", "invalid AQL packet"),
        ],
    )
    def test_a_bad_packet_is_fatal(self, machine: Machine, mistake: str, complaint: str) -> None:
        machine.node.gpus = 2
        program = machine.start(f"hsa_fault {mistake}")
        assert program.finish(-signal.SIGABRT) == ""
        assert re.search(f"rocprofd-vgpu: .*{complaint}", program.stderr)


class TestKernelTimes:
    def test_first_matching_pattern_wins(self, machine: Machine) -> None:
        program = machine.start("hsa_interactive", time="2us ^matrix=1.5ms mul=1S relu$=0")
        program.tell("dispatch matrix_multiply 1", "dispatch relu 1", "dispatch vector_add 1")
        assert [d.duration_ns for d in machine.node.dispatches()] == [1_500_000, 0, 2000]

    def test_forever_blocks_only_its_own_queue(self, machine: Machine) -> None:
        program = machine.start("hsa_interactive", time="spin_wait=forever")
        program.tell("submit spin_wait 1", "submit relu 1", "queue", "dispatch vector_add 100")
        assert machine.kernels() == ["vector_add"] * 100
        program.tell("exit 7")
        assert program.wait() == 7

    def test_rendezvous_across_eight_gpus(self, machine: Machine) -> None:
        machine.node.gpus = 8
        machine.start("hsa_rendezvous 5", rendezvous="all_reduce=8").finish()
        dispatches = machine.node.dispatches()
        assert len(dispatches) == 40
        for first in range(0, 40, 8):
            generation = dispatches[first:][:8]
            assert len({peer.gpu_id for peer in generation}) == 8
            assert_met(generation)

    def test_rendezvous_waits_for_another_process(self, machine: Machine) -> None:
        machine.node.gpus = 2
        early, late = (
            machine.start("hsa_interactive", rendezvous="all_reduce=2", ROCR_VISIBLE_DEVICES=gpu)
            for gpu in "01"
        )
        early.tell("submit all_reduce 3", "queue")
        for generation in range(3):
            early.tell("dispatch relu 10")
            assert machine.kernels().count("all_reduce") == 2 * generation
            late.tell("dispatch all_reduce 1")
            wait_until(lambda: machine.kernels().count("all_reduce") == 2 * generation + 2)
            peers = [d for d in machine.node.dispatches() if d.kernel == "all_reduce"][-2:]
            assert {peer.pid for peer in peers} == {early.pid, late.pid}
            assert peers[0].gpu_id != peers[1].gpu_id
            assert_met(peers)


class TestLog:
    def test_agrees_with_the_runtime(self, machine: Machine) -> None:
        program = machine.start("hsa_timestamps", time="1ms")
        *kernels, barrier = program.finish().splitlines()
        logged = machine.node.dispatches()
        assert kernels == [f"{d.kernel} {d.queue_id} {d.start_ns} {d.end_ns}" for d in logged]
        assert {(d.pid, d.grid, d.workgroup) for d in logged} == {
            (program.pid, (256, 1, 1), (64, 1, 1))
        }
        barrier_start, barrier_end = map(int, barrier.split()[2:])
        assert logged[-1].end_ns <= barrier_start < barrier_end

    def test_names_follow_reloads(self, machine: Machine, tmp_path: Path) -> None:
        names = ["first", "other", "third", "x" * 70_000]
        program = machine.start("hsa_interactive")
        for name in names:
            code = code_objects.assemble([code_objects.Kernel(name)], tmp_path / "code.hsaco")
            program.tell(f"reload {code}", f"dispatch {name} 1")
        assert machine.kernels() == names

    def test_replays_a_real_run(self, machine: Machine, shared_data: Path, tmp_path: Path) -> None:
        recording = shared_data / "mi350x-run"
        code = code_objects.assemble_recording(recording, tmp_path / "replay.hsaco")
        output = machine.start(f"hsa_replay {recording} {code}", time="kernarg").finish()
        assert output == "43915 dispatches on 5 queues\n"

        logged = machine.node.dispatches()
        calls = Counter(dispatch.kernel for dispatch in logged)
        assert (len(logged), len(calls), len({d.queue_id for d in logged})) == (43_915, 80, 5)
        kernels = code_objects.recorded_kernels(recording)
        assert calls[kernels[251].name] == 1310

        with gzip.open(recording / "dispatches.csv.gz", "rt") as file:
            rows = [{key: int(value) for key, value in row.items()} for row in csv.DictReader(file)]
        # Queues are made in the order of their first use.
        queue_order = list(dict.fromkeys(row["queue"] for row in rows))
        rows.sort(key=lambda row: queue_order.index(row["queue"]))
        for row, dispatch in zip(rows, sorted(logged, key=lambda d: d.queue_id)):
            assert dispatch.kernel == kernels[row["kernel_id"]].name
            assert dispatch.grid == tuple(row[f"grid_{axis}"] for axis in "xyz")
            assert dispatch.workgroup == tuple(row[f"workgroup_{axis}"] for axis in "xyz")
            assert abs(dispatch.duration_ns - row["duration_ns"]) <= TICK_NS / 2


class TestSharedNode:
    def test_another_process_sees_the_same_gpus(self, machine: Machine) -> None:
        machine.node.gpus = 8
        machine.start("hsa_rendezvous 1").finish()
        topology = machine.sysfs(f"{KFD}/topology")
        assert topology == machine.sysfs("/sys/devices/virtual/kfd/kfd/topology")
        gpu_ids = {int(topology[f"nodes/{number}/gpu_id"][0]) for number in range(1, 9)}
        assert gpu_ids == {dispatch.gpu_id for dispatch in machine.node.dispatches()}

        pci = machine.sysfs("/sys/bus/pci/devices")
        for number in range(1, 9):
            properties = dict(line.split() for line in topology[f"nodes/{number}/properties"])
            assert properties["gfx_target_version"] == "90010"
            cache = dict(line.split() for line in topology[f"nodes/{number}/caches/0/properties"])
            assert {"cache_lines_per_tag", "association", "latency"} <= cache.keys()
            bus = int(properties["location_id"]) >> 8
            assert pci[f"0000:{bus:02x}:00.0/product_name"] == ["Virtual gfx90a"]

    @on(SYSTEM)
    def test_drm_leads_to_the_same_devices(self, machine: Machine) -> None:
        """The test goes as rocm_smi does, from the topology to a render node and its card."""

        def read(*command: str) -> list[str]:
            return machine.processes.run(machine.node.command(*command)).split()

        machine.node.gpus = 2
        program = machine.start("hsa_interactive", time="forever", ROCR_VISIBLE_DEVICES="1")
        program.tell("submit relu 1")
        properties = dict(map(str.split, machine.sysfs(f"{KFD}/topology/nodes/2")["properties"]))
        render_node = f"renderD{properties['drm_render_minor']}"
        assert read("ls", f"/sys/class/drm/{render_node}/device/drm") == ["card1", render_node]
        (unique_id,) = read("cat", "/sys/class/drm/card1/device/unique_id")
        assert int(unique_id, 16) == int(properties["unique_id"])
        gauges = [f"/sys/class/drm/card{card}/device/gpu_busy_percent" for card in (0, 1)]
        wait_until(lambda: read("cat", *gauges) == ["0", "100"])

    def test_a_process_is_listed_until_it_is_killed(self, machine: Machine) -> None:
        victim, survivor = machine.start("hsa_interactive"), machine.start("hsa_interactive")
        assert machine.gpu_processes() == {victim.pid, survivor.pid}

        victim.tell("dispatch relu 1")
        gpu_id = machine.node.dispatches()[0].gpu_id
        entry = machine.sysfs(f"{KFD}/proc/{victim.pid}")
        assert int(entry[f"vram_{gpu_id}"][0]) > 0
        assert int(entry["pasid"][0]) > 0
        assert entry["queues/0/gpuid"] == [str(gpu_id)]
        victim.tell("queue")
        assert machine.sysfs(f"{KFD}/proc/{victim.pid}").keys() > entry.keys()

        victim.send_signal(signal.SIGKILL)
        victim.wait()
        machine.processes.run(machine.node.command("test", "!", "-e", f"{KFD}/proc/{victim.pid}"))
        assert machine.gpu_processes() == {survivor.pid}
        survivor.finish()
        assert machine.gpu_processes() == set()

    def test_exec_ends_the_listing(self, processes: Processes, node: VirtualNode) -> None:
        shell = processes.spawn(node.command("sh", "-c", f": </dev/kfd; ls {KFD}/proc; exec cat"))
        shell.expect(str(shell.pid))
        shell.tell("ok")
        assert processes.run(node.command("ls", f"{KFD}/proc")) == ""

    @on(SYSTEM)  # Other users may not be able to reach another's libraries and loader.
    def test_needs_no_root(self, machine: Machine, public_build: PublicBuild) -> None:
        """Under root, two other users share the node and clean up after each other."""
        users = (ALICE, BOB) if os.geteuid() == 0 else (None, None)
        program = machine.runtime.program("hsa_rendezvous")
        for built in (PRELOAD, paths.TEST_PROGRAMS / "kernels.hsaco"):
            public_build.publish(built)
        launcher, program = public_build.publish(LAUNCHER), public_build.publish(program)
        node = VirtualNode(public_build.directory / "node")

        def start(user: int | None, *command: str | Path) -> Process:
            flags = node.command(*command, rendezvous=["all_reduce=2"])[1:]
            return machine.processes.spawn([launcher, *flags], user=user)

        start(users[0], "true").finish()
        ranks = [start(user, program) for user in users]
        assert [rank.finish() for rank in ranks] == ["5 rounds on 1 GPUs\n"] * 2
        assert Counter(d.pid for d in node.dispatches()) == {rank.pid: 5 for rank in ranks}
        assert start(users[1], "ls", f"{KFD}/proc").finish() == ""


class TestPreload:
    def test_depends_on_glibc_alone(self, processes: Processes) -> None:
        needed = re.findall(r"NEEDED +(\S+)", processes.run(["objdump", "-p", PRELOAD]))
        assert "libc.so.6" in needed
        assert set(needed) <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}

    def test_is_inert_without_the_gpu(self, processes: Processes, node: VirtualNode) -> None:
        script = f"test -c /dev/kfd -a -w /dev/kfd && ls {KFD}/proc /proc/$$/task /proc/$$/fd"
        shell = processes.spawn(node.command("sh", "-c", script))
        listed = [int(word) for word in shell.finish().split() if word.isdigit()]
        assert sorted(listed) == [0, 1, 2, shell.pid]


@pytest.mark.parametrize(
    "runtime, arch",
    [(ROCM6.version, "gfx942"), (ROCM7.version, "gfx942"), (ROCM7.version, "gfx950")],
    indirect=["runtime"],
)
def test_gpus_with_eight_xccs_run_kernels_and_copies(machine, tmp_path, arch):
    machine.node.arch = arch
    kernels = code_objects.compile_test_kernels(tmp_path, arch)
    program = machine.start("hsa_interactive", ROCPROFD_TEST_KERNELS=str(kernels))
    program.tell("dispatch relu 3")
    program.finish()
    machine.start("hsa_copy", ROCPROFD_TEST_KERNELS=str(kernels)).finish()
    assert machine.kernels()[:3] == ["relu"] * 3
    assert "num_xcc 8" in machine.sysfs(f"{KFD}/topology/nodes/1")["properties"]
