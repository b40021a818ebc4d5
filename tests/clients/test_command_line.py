"""What rocprofd and rocprofctl say, and their exit statuses."""

import os
import re
import signal
import sys

import pytest

from support import paths
from support.product import AGENT, CLIENT, DAEMON
from support.runtime import DEFAULT
from support.waiting import wait_until

EXAMPLE = paths.BIN / "rocprofd-example"
INTERACTIVE = DEFAULT.directory / "hsa_interactive"


class TestDaemon:
    @pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has a GPU")
    def test_starts_without_a_gpu_and_says_so(self, product):
        assert "found no GPU" in product.start_daemon(on_node=False).stderr
        assert "No GPU: the amdgpu driver is not loaded" in product.ctl("gpus")
        assert "has no GPU" in product.error("session", "stop", product.start(), status=3)

    def test_finds_the_gpus(self, product):
        product.node.gpus = 8
        product.start_daemon()
        gpus = product.json("gpus")["gpus"]
        assert {(gpu["name"], gpu["architecture"]) for gpu in gpus} == {
            ("Virtual gfx90a", "gfx90a")
        }
        assert len({gpu["pci_address"] for gpu in gpus}) == 8
        assert gpus[7]["uuid"] in product.ctl("gpus")

    def test_a_second_one_is_refused(self, product, processes, tmp_path):
        product.start_daemon()
        second = processes.spawn([DAEMON, "--state-dir", tmp_path / "other"], product.env)
        second.finish(1)
        assert "another rocprofd is using" in second.stderr
        product.ctl("gpus")

    def test_its_absence_is_explained(self, product):
        assert "start rocprofd, or set ROCPROFD_RUNTIME_DIR" in product.error("ps")

    def test_ps_shows_the_runtime_and_who_has_no_agent(self, product, runtime, processes):
        product.start_daemon()
        program = runtime.program("hsa_interactive")
        with_agent = product.interactive(program)
        with_agent.tell("queue")
        without = processes.spawn(product.node.command(program))
        without.expect("ready")
        listed = {process["pid"]: process for process in product.json("ps")["processes"]}
        ours = listed[with_agent.pid]
        assert (ours["agent_state"], ours["queues"]) == ("AGENT_STATE_IDLE", 2)
        assert ("rocm-7" in ours["runtime_library"]) == (runtime.version == "7")
        assert listed[without.pid]["agent_state"] == "AGENT_STATE_ABSENT"
        assert "rocprofctl exec" in product.error("session", "start", "--pid", str(without.pid))

        session = product.start()
        with_agent.tell("dispatch relu 1")
        complaint = product.error("session", "stop", session, status=3)
        assert (
            f"Process {without.pid} (hsa_interactive) used a GPU but was not recorded" in complaint
        )

    def test_ps_cuts_a_long_command_between_characters(self, product):
        product.start_daemon()
        product.spawn("bash", "-c", 'exec -a "$0" "$1"', "é" * 40, INTERACTIVE).expect("ready")
        assert f" {'é' * 28}...\n" in product.ctl("ps")


class TestNoSilentSuccess:
    def test_an_absent_process(self, product):
        product.start_daemon()
        assert "you have no process 4194305" in product.error("session", "start", "-p", "4194305")
        assert "uses no GPU" in product.error("session", "start", "--pid", str(os.getpid()))
        assert "no GPU is named '9'" in product.error("session", "start", "--gpu", "9")

    def test_a_session_without_data(self, product, runtime):
        product.start_daemon()
        capture = product.new_capture()
        start = ("session", "start", "--duration=10ms", "--wait", "-o", capture.path)
        assert "no matching process used a GPU" in product.error(*start, status=3)
        product.interactive(runtime.program("hsa_interactive"))
        assert "1 process took part, but made no kernel" in product.error(*start, status=3)
        assert "empty" in product.error("report", capture.path, status=3)

    def test_damaged_and_foreign_files(self, product):
        capture, _ = product.run(EXAMPLE)
        damaged = bytearray(capture.path.read_bytes())
        damaged[len(damaged) // 2] ^= 1
        capture.path.write_bytes(damaged)
        assert "checksum is wrong" in product.error("report", capture.path)
        assert "not a rocprofd capture" in product.error("report", EXAMPLE)
        assert "No such file" in product.error("report", product.directory / "absent")

    def test_a_process_that_came_and_went_while_the_daemon_was_frozen(self, product):
        product.start_daemon()
        session = product.start()
        product.daemon.freeze()
        product.spawn(EXAMPLE).finish()
        product.daemon.send_signal(signal.SIGCONT)
        assert "came and went" in product.error("session", "stop", session, status=3)

    def test_a_child_that_outlives_the_command(self, product):
        script = f'mkfifo "$0"; sleep 999 | {INTERACTIVE} >"$0" & read ready <"$0"'
        _, run = product.run("sh", "-c", script, product.directory / "fifo", status=3)
        assert "(hsa_interactive) was still running" in run.stderr

    def test_a_process_that_could_not_answer_at_the_start(self, product):
        product.start_daemon()
        program = product.interactive(INTERACTIVE)
        program.freeze()
        session = product.start()
        program.send_signal(signal.SIGCONT)
        assert "began to record late" in product.error("session", "stop", session, status=3)


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ("--kfd-queue-trace", "--kfd-trace records all"),
        ("--duration 10", "give a number and a unit"),
        ("--duration 0", "above 0"),
        ("--pc-sampling-interval 99999999999999999999", "is not a sampling interval"),
        ("--buffer-size 1,000", "is not a size"),
        ("--buffer-size 1KB", "must be from 4.00 KB"),
        ("--buffer-size 1MB --watermark 2MB", "above the buffer's size"),
        ("--policy newest", "choose lossless, ring or discard"),
        ("--buffer kernels", "neither a kind"),
        ("--buffer hsa --buffer hsa", "another buffer"),
        ("--kernel-include-regex (", "not valid RE2"),
        ("--kernel-iteration-range 5-2", "backwards"),
        ("--kernel-iteration-range one", "not an iteration range"),
        ("--hsa-trace --operations hsa_nonsense", "matches no HSA, HIP or RCCL function"),
        ("--operations hsa_init", "add --hsa-trace"),
        ("--arguments", "only with calls"),
        ("--kernel-trace=no --marker-trace=off --memory-copy-trace=False", "switched off"),
        ("--start-at 2001-01-01T00:00:00Z", "has passed"),
        ("-o file", "requires --wait"),
    ],
)
def test_wrong_usage(product, flags, complaint):
    product.start_daemon()
    assert complaint in product.error("session", "start", *flags.split(), status=2)
    assert product.json("session", "list")["sessions"] == []


def test_an_ignored_sigchld_hides_no_status_and_is_passed_on(product, processes, tmp_path):
    squeue = tmp_path / "squeue"
    squeue.write_text("#!/bin/sh\necho '7|'\n")
    squeue.chmod(0o755)
    ignoring = ["env", "--ignore-signal=CHLD", f"PATH={tmp_path}", CLIENT]
    client = processes.spawn([*ignoring, "ps", "--job=7"], product.env)
    client.finish(1)
    assert "is it pending?" in client.stderr
    status = processes.run([*ignoring, "exec", "--", "/bin/cat", "/proc/self/status"], product.env)
    assert int(re.search(r"SigIgn:\s*(\w+)", status)[1], 16) >> (signal.SIGCHLD - 1) & 1


class TestRun:
    @pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -9 $$", 137), ("true", 3)])
    def test_passes_on_the_commands_status(self, product, script, status):
        capture, _ = product.run("sh", "-c", script, status=status)
        assert capture.report()["kernels"] == []

    def test_an_absent_command_leaves_an_old_capture_alone(self, product):
        old = product.directory / "old.rocap"
        old.write_text("precious")
        assert "cannot run" in product.error("run", "-o", old, "--", "/no/such", status=127)
        assert old.read_text() == "precious"

    def test_a_bad_output_path_is_found_before_the_command_runs(self, product):
        client = product.client("run", "-o", "/no/such/a.rocap", "--", "echo", "ran")
        assert (client.finish(1), "cannot create" in client.stderr) == ("", True)

    def test_a_private_daemon_leaves_nothing(self, product):
        scratch = product.runtime_dir / "tmp"
        scratch.mkdir()
        capture, _ = product.run(EXAMPLE, env={"TMPDIR": scratch})
        assert len(capture.kernel_calls()) > 3
        assert list(scratch.iterdir()) == []

    def test_records_only_its_own_command_on_a_shared_daemon(self, product):
        product.start_daemon()
        bystander = product.interactive(INTERACTIVE, ["100us"])
        bystander.send("dispatch all_reduce 1000000")
        capture, _ = product.run(EXAMPLE)
        assert capture.kernel_calls() and "all_reduce" not in capture.kernel_calls()
        assert product.json("session", "list")["sessions"] == []

    def test_a_signal_goes_to_the_command_and_the_capture_is_kept(self, product, processes):
        capture = product.new_capture()
        command = product.node.command(CLIENT, "run", "-o", capture.path, "--", INTERACTIVE)
        run = processes.spawn(command, product.env)
        run.expect("ready")
        run.tell("dispatch relu 1")
        run.send_signal(signal.SIGTERM)
        wait_until(lambda: run.status is not None)
        assert run.status == 128 + signal.SIGTERM
        report = capture.report()
        assert [work["name"] for work in report["kernels"] + report["unfinished"]] == ["relu"]

    @pytest.mark.parametrize("send", [os.kill, os.killpg])
    def test_the_command_gets_each_signal_once(self, product, send):
        script = (
            "import signal as s; both = {s.SIGUSR1, s.SIGTERM}\n"
            "s.pthread_sigmask(s.SIG_BLOCK, both); print('ready')\n"
            "while True: print(s.Signals(s.sigwait(both)).name)"
        )
        run = product.client("run", "-o", "/dev/null", "--", sys.executable, "-uc", script)
        run.expect("ready")
        for number in (signal.SIGUSR1, signal.SIGTERM) * 3:
            send(run.pid, number)
            run.expect(number.name)

    def test_a_script_without_an_interpreter_line_and_an_ignored_sigchld(self, product, processes):
        script = product.directory / "script"
        script.write_text("exit 5\n")
        script.chmod(0o755)
        run = ["env", "--ignore-signal=CHLD", CLIENT, "run", "-o", "/dev/null", "--", script]
        processes.spawn(run, product.env).finish(5)


class TestEnvironment:
    def test_keeps_the_users_tools_and_preloads(self, product):
        product.env |= {"LD_PRELOAD": "libz.so.1", "HSA_TOOLS_LIB": "libtheirs.so"}
        variables = product.json("env", "--ring-wait", "5ms")
        assert variables["LD_PRELOAD"] == f"libz.so.1:{AGENT}"
        assert variables["HSA_TOOLS_LIB"] == f"{AGENT} libtheirs.so"
        assert variables["HSA_TOOLS_ROCPROFILER_V1_TOOLS"] == "1"
        assert variables["ROCPROFD_RING_WAIT_US"] == "5000"
        product.env |= variables
        assert product.json("env", "--ring-wait", "5ms") == variables

    def test_is_safe_to_eval(self, processes):
        tricky = "/tmp/it's $(echo not) `run`"
        script = f'eval "$({CLIENT} env)"; printf %s "$ROCPROFD_RUNTIME_DIR"'
        assert processes.run(["sh", "-c", script], {"ROCPROFD_RUNTIME_DIR": tricky}) == tricky

    def test_exec_passes_flags_to_the_command(self, product):
        assert product.ctl("exec", "--", "echo", "--json", "-o", "--help") == "--json -o --help\n"
