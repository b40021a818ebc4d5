"""What a killed program or daemon leaves in a GPU is undone at once, and only once."""

import os
import re
import signal
import struct
from pathlib import Path

import pytest

from support import code_objects, paths
from support.process import children_of, run
from support.product import CLIENT, DAEMON
from support.runtime import ROCM6, ROCM7, SYSTEM
from support.sampling_lab import ALLOW_ALL, DEBUGFS, Lab
from support.thread_traces import is_tracing, logged_streams
from support.waiting import wait_until

SWITCHED_OFF = "rocprofd-cleanup: switched off the thread trace"
BROADCAST = 0xE0000000


def notes_of(product):
    return list((product.state_dir / "cleanup").iterdir())


def cleaners_of(product):
    return children_of(product.daemon, "rocprofd-cleanup")


def await_no_cleanup(product):
    wait_until(lambda: not notes_of(product) and not cleaners_of(product), "its end")


def kill_the_daemon_and_its_children(product):
    """Kills them as the kernel kills a cgroup, so that neither sees the other die."""
    product.daemon.freeze()
    (child,) = cleaners_of(product)
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not cleaners_of(product), "the child to die")
    product.kill_daemon()


def clean_up(product, status=0):
    command = product.node.command(DAEMON, "--state-dir", product.state_dir, "--clean-up")
    process = product.processes.spawn(command, product.env)
    process.finish(status)
    return process.stderr


class TestThreadTrace:
    @staticmethod
    def begin(product, *flags, runtime=ROCM7):
        program = product.interactive(runtime.require().program("hsa_interactive"))
        session = product.start(f"-p{program.pid}", "--att-mode=device", *flags)
        wait_until(lambda: is_tracing(product.node), "the trace to start")
        return program, session

    @staticmethod
    def await_off(product):
        wait_until(lambda: not is_tracing(product.node), "the hardware to be off")

    @pytest.mark.parametrize("flags", [(), ("--att-activity=8", "--att-shader-engine-mask=3")])
    def test_a_killed_programs_trace_is_switched_off(self, product, flags):
        product.start_daemon()
        victim, session = self.begin(product, *flags)
        victim.send_signal(signal.SIGKILL)
        self.await_off(product)
        problems = " ".join(product.await_end(session)["completeness"]["problems"])
        assert "began 1 thread trace that it never delivered" in problems
        await_no_cleanup(product)
        assert product.daemon.stderr.count(SWITCHED_OFF) == 1
        assert "libhsa" not in Path(f"/proc/{product.daemon.pid}/maps").read_text()

    def test_every_xcc_is_switched_off(self, product, node, tmp_path):
        """The system's runtime predates gfx942, so the daemon is shown a newer one."""
        node.arch = "gfx942"
        libraries = run("ldd", ROCM6.require().program("hsa_interactive"))
        folder = re.search(r"(/\S+)/libhsa-runtime64", libraries)[1]
        for name in ("libhsa-runtime64.so.1", "libstdc++.so.6"):
            (tmp_path / name).symlink_to(Path(folder, name))
        product.start_daemon(under=["env", f"LD_LIBRARY_PATH={tmp_path}"])
        kernels = code_objects.compile_test_kernels(tmp_path, "gfx942")
        product.env["ROCPROFD_TEST_KERNELS"] = kernels
        victim, _ = self.begin(product, "--att-shader-engine-mask=0x8009")
        victim.send_signal(signal.SIGKILL)
        self.await_off(product)

    def test_the_next_trace_waits_for_the_cleanup_and_sampling_is_kept_out(self, product):
        product.start_daemon()
        survivor = product.interactive(SYSTEM.program("hsa_interactive"))
        victim, session = self.begin(product)
        (child,) = cleaners_of(product)
        os.kill(child, signal.SIGSTOP)
        try:
            victim.send_signal(signal.SIGKILL)
            product.await_end(session)
            sampling = ("session", "start", f"-p{survivor.pid}", "--pc-sampling")
            wait_until(lambda: "cleanup after a thread trace" in product.error(*sampling))
            session = product.start(f"-p{survivor.pid}", "--att", "--att-serialize-timeout=60s")
            survivor.send("dispatch relu 1")
            product.ctl("session", "flush", session)
            assert is_tracing(product.node) and product.node.dispatches() == []
        finally:
            os.kill(child, signal.SIGCONT)
        survivor.expect("ok")
        assert product.await_end(session)["completeness"]["complete"]
        assert logged_streams(product.node)[-1].kernels == ["relu"]

    def test_a_trace_that_ends_well_needs_none(self, product):
        product.start_daemon()
        _, session = self.begin(product)
        product.ctl("session", "stop", session)
        await_no_cleanup(product)
        assert "rocprofd-cleanup" not in product.daemon.stderr

    def test_a_stopped_program_loses_the_hardware_with_its_lease(self, product):
        product.start_daemon("--att-max-lease=3s")
        frozen, _ = self.begin(product, runtime=SYSTEM)
        frozen.freeze()
        self.await_off(product)
        frozen.send_signal(signal.SIGCONT)
        frozen.tell("dispatch relu 1")
        frozen.finish()

    def test_the_daemon_and_its_process_group_may_die_with_the_program(self, product):
        product.start_daemon()
        victim, _ = self.begin(product)
        product.daemon.freeze()
        victim.send_signal(signal.SIGKILL)
        victim.wait()
        (child,) = cleaners_of(product)
        os.kill(child, signal.SIGTERM)  # As systemd does to what is left of a service.
        assert is_tracing(product.node)
        os.killpg(product.daemon.pid, signal.SIGKILL)
        self.await_off(product)
        await_no_cleanup(product)

    @pytest.mark.parametrize("heir", ["daemon", "--clean-up"])
    def test_if_all_are_killed_the_next_start_does_it(self, product, heir):
        product.start_daemon()
        victim, _ = self.begin(product)
        assert "cleans up by itself" in clean_up(product, status=1)
        victim.freeze()
        kill_the_daemon_and_its_children(product)
        victim.send_signal(signal.SIGKILL)
        victim.wait()
        assert is_tracing(product.node)
        log = product.start_daemon().stderr if heir == "daemon" else clean_up(product)
        assert SWITCHED_OFF in log and not is_tracing(product.node) and not notes_of(product)

    def test_run_cleans_up_after_its_command_with_a_private_daemon(self, product):
        program = SYSTEM.program("hsa_interactive")
        announce = ["sh", "-c", 'echo $$ && exec "$0"', program]
        record = [CLIENT, "run", "--att-mode=device", "-o", product.new_capture().path, "--"]
        client = product.processes.spawn(product.node.command(*record, *announce), product.env)
        pid = int(client.read_line())
        client.expect("ready")
        client.tell("dispatch relu 1")
        assert is_tracing(product.node)
        os.kill(pid, signal.SIGKILL)
        client.wait()
        self.await_off(product)

    def test_a_failure_is_logged_and_the_next_trace_resets_the_hardware(self, product, tmp_path):
        (tmp_path / "libhsa-runtime64.so.1").symlink_to(paths.LIB / "librocprofd.so")
        product.start_daemon(under=["env", f"LD_LIBRARY_PATH={tmp_path}"])
        victim, session = self.begin(product)
        victim.send_signal(signal.SIGKILL)
        product.await_end(session)
        await_no_cleanup(product)
        assert "a thread trace may stay on in GPU" in product.daemon.stderr
        survivor = product.interactive(SYSTEM.program("hsa_interactive"))
        assert is_tracing(product.node)
        session = product.start(f"-p{survivor.pid}", "--att")
        survivor.tell("dispatch relu 1")
        assert product.await_end(session)["completeness"]["complete"]
        assert not is_tracing(product.node)


class TestGfxoff:
    """The virtual GPU aborts whoever releases a hold that nobody has."""

    @pytest.fixture
    def sampling(self, product):
        """A session on a GPU that the daemon takes for a gfx90c, which powers its shaders down."""
        lab = Lab(product)
        kernel = lab.kernel()
        lab.start_daemon()
        lab.run(kernel)
        properties = lab.file("sys/class/kfd/kfd/topology/nodes/1/properties")
        properties.write_text(properties.read_text().replace("version 90010", "version 90012"))
        lab.file(f"{DEBUGFS}/amdgpu_gfxoff").chmod(0o600)
        session = product.start("--pc-sampling-method=debugfs")
        lab.await_samples(session, 1)
        assert self.holds(product) == 1
        return session

    @staticmethod
    def holds(product):
        (count,) = (product.node.directory / "machine" / "shared").glob("gfxoff-*")
        return struct.unpack("i", count.read_bytes())[0]

    def check_released_once(self, product):
        await_no_cleanup(product)
        assert self.holds(product) == 0
        if product.daemon.status is not None:
            assert clean_up(product) == "" and self.holds(product) == 0

    def test_the_end_of_the_session_releases_the_hold(self, product, sampling):
        product.ctl("session", "stop", sampling)
        wait_until(lambda: self.holds(product) != 1, "the release")
        self.check_released_once(product)

    def test_a_killed_daemons_hold_is_released(self, product, sampling):
        product.kill_daemon()
        self.check_released_once(product)

    def test_a_killed_child_is_replaced(self, product, sampling):
        (child,) = cleaners_of(product)
        os.kill(child, signal.SIGKILL)
        wait_until(lambda: set(cleaners_of(product)) - {child}, "another")
        assert self.holds(product) == 1
        product.kill_daemon()
        self.check_released_once(product)

    def test_if_all_are_killed_the_next_start_releases_it(self, product, sampling):
        kill_the_daemon_and_its_children(product)
        assert self.holds(product) == 1
        product.start_daemon()
        assert self.holds(product) == 0 and not notes_of(product)

    @pytest.mark.parametrize("change", ["reload", "boot"])
    def test_a_hold_that_went_with_the_driver_is_not_released(self, product, sampling, change):
        kill_the_daemon_and_its_children(product)
        if change == "reload":
            file = Lab(product).file(f"{DEBUGFS}/amdgpu_gfxoff")
            file.rename(file.with_name("old"))
            file.touch()
        else:
            (note,) = notes_of(product)
            note.write_text("earlier-" + note.read_text())
        assert clean_up(product) == ""
        assert self.holds(product) == 1 and not notes_of(product)


def test_a_damaged_note_fails_the_cleanup_once_and_stops_no_daemon(product):
    note = product.state_dir / "cleanup" / "damaged"
    note.parent.mkdir(parents=True)
    text = Path("/proc/sys/kernel/random/boot_id").read_text().strip() + " 1 47"
    note.write_text(text)
    assert "the note is damaged" in clean_up(product, status=1)
    assert clean_up(product) == ""
    note.write_text(text)
    assert "could not undo all" in product.start_daemon().stderr


def test_the_bank_that_a_killed_daemon_had_selected_is_deselected(product):
    lab = Lab(product)
    kernel = lab.kernel()
    product.start_daemon("--sampling-cpu-percent=100", *ALLOW_ALL)
    lab.run(kernel)
    lab.await_samples(product.start("--pc-sampling-method=pci_bar"), 1)
    script = f"""import os, sys
registers = os.open("/{DEBUGFS}/amdgpu_regs2", os.O_RDONLY)
for _ in sys.stdin:
    print(int.from_bytes(os.pread(registers, 4, 4 * 0xC200), "little"), flush=True)"""
    reader = product.processes.spawn(product.node.command("/usr/bin/python3", "-c", script))

    def selection():
        reader.send("")
        return int(reader.read_line())

    def is_caught_in_mid_slot():
        product.daemon.freeze()
        if selection() != BROADCAST:
            return True
        product.daemon.send_signal(signal.SIGCONT)
        return False

    wait_until(is_caught_in_mid_slot, "a selected bank")
    product.kill_daemon()
    await_no_cleanup(product)
    assert selection() == BROADCAST
