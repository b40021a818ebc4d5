"""`rocprofctl top`, as frames and in a real terminal."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from support import paths
from support.example_job import JOB, RANKS
from support.hostile_kernel import HostileKernel, assert_is_text
from support.product import CLIENT
from support.runtime import DEFAULT, skip_outside_ci
from support.waiting import wait_until

EXAMPLE = paths.BIN / "rocprofd-example-job"
INTERACTIVE = DEFAULT.directory / "hsa_interactive"
TOP = ("top", "--interval", "100ms")


def await_frame(top, condition):
    """Returns the frames that a `top --json` prints, up to the first of which this is true."""
    frames = []

    def has_come():
        frames.append(json.loads(top.read_line()))
        return condition(frames[-1])

    wait_until(has_come, "a frame")
    return frames


def is_traced(frame):
    return any(process["load"] for process in frame["processes"])


def start_training(product):
    return product.spawn(
        EXAMPLE, product.directory / "meeting", "0", kernel_times=["compute=kernarg"]
    )


class Tmux:
    """A terminal with a shell in it, on a tmux server of our own."""

    def __init__(self, product):
        self._tmux = ["tmux", "-S", product.runtime_dir / "tmux", "-f", "/dev/null"]
        product.processes.spawn([*self._tmux, "-D"], product.env)
        ask = [*self._tmux, "-N", "show-options", "-s"]
        wait_until(lambda: subprocess.run(ask, capture_output=True).returncode == 0, "tmux")
        shell = "PS1='$ ' HISTFILE= exec bash --norc"
        self._run("new-session", "-d", "-x", "100", "-y", "30", shell)

    def _run(self, *arguments):
        command = [*self._tmux, "-N", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def type(self, *keys):
        self._run("send-keys", *keys)

    def start(self, *arguments, then=""):
        self.type(shlex.join(map(str, [CLIENT, *arguments])) + then, "Enter")

    def resize(self, columns, rows):
        self._run("resize-window", "-x", str(columns), "-y", str(rows))

    def show(self, variable):
        return self._run("display-message", "-p", f"#{{{variable}}}").strip()

    def await_screen(self, pattern):
        def screen():
            text = self._run("capture-pane", "-p")
            return text if re.search(pattern, text, re.M) else None

        return wait_until(screen, f"{pattern!r} on the screen")

    def close(self):
        self._run("kill-server")


@pytest.fixture
def tmux(product):
    if not shutil.which("tmux"):
        skip_outside_ci("tmux is not installed")
    terminal = Tmux(product)
    yield terminal
    terminal.close()


@pytest.mark.parametrize("flags", [(), ("--flight-recorder",), ("--metrics-dispatches",)])
def test_frames_add_up_to_what_the_device_ran(product, node, flags):
    product.start_daemon(*flags)
    program = product.interactive(INTERACTIVE, kernel_times=["relu=1ms", "vector_add=250us"])
    top = product.client("--json", *TOP)
    await_frame(top, is_traced)
    program.tell("dispatch relu 100", "dispatch vector_add 40")
    calls, times = {}, {}

    def has_all(frame):
        for kernel in frame["kernels"]:
            calls[kernel["name"]] = calls.get(kernel["name"], 0) + kernel["load"]["calls"]
            times[kernel["name"]] = times.get(kernel["name"], 0) + kernel["load"]["total_ns"]
        return sum(calls.values()) >= 140

    await_frame(top, has_all)
    assert calls == {"relu": 100, "vector_add": 40}
    for name, total in times.items():
        logged = sum(each.duration_ns for each in node.dispatches() if each.kernel == name)
        assert total == pytest.approx(logged, rel=0.01)


def test_it_traces_only_while_somebody_looks(product):
    product.start_daemon()
    program = product.interactive(INTERACTIVE)
    assert "not traced" in product.ctl(*TOP, "-n", "1", "--no-trace")
    assert product.agent_state(program.pid) == "IDLE"
    top = product.client("--json", *TOP)
    wait_until(lambda: product.agent_state(program.pid) == "RECORDING", "tracing to begin")
    top.send_signal(signal.SIGKILL)
    wait_until(lambda: product.agent_state(program.pid) == "IDLE", "tracing to end")
    program.tell("dispatch relu 10")


def test_sensors_are_read_and_a_stuck_one_holds_nothing_up(product, node):
    node.gpus = 3
    product.start_daemon("--flight-recorder")
    program = product.interactive(INTERACTIVE, kernel_times=["spin_wait=forever"])
    program.tell("submit spin_wait 1")
    _, other, hung = sorted((node.directory / "machine/root/sys/bus/pci/devices").iterdir())
    [sensors] = (other / "hwmon").iterdir()
    (sensors / "power1_average").unlink()
    (sensors / "power1_input").write_text("412500000\n")
    (sensors / "temp2_input").unlink()
    (other / "mem_info_vram_used").write_text("1073741824\n")
    (hung / "gpu_busy_percent").unlink()
    os.mkfifo(hung / "gpu_busy_percent")

    def is_settled(frame):
        return [gpu["busy_percent"] for gpu in frame["gpus"]] == [100, 0, None]

    busy, idle, stuck = await_frame(product.client("--json", *TOP), is_settled)[-1]["gpus"]
    assert (busy["power_watts"], busy["temperature_celsius"], busy["processes"]) == (90, 45, 1)
    assert (idle["power_watts"], idle["temperature_celsius"]) == (412.5, None)
    assert (idle["vram_used_bytes"], idle["processes"]) == (1 << 30, 0)
    assert stuck["unresponsive"]
    assert product.json("hang", "--timeout=1m", "--threshold=10m")["verdict"] == "healthy"
    product.stop_daemon()


def test_a_job_on_two_hosts_is_one_view(example_job):
    example_job.start(EXAMPLE, "0")
    top = example_job.client("--json", *TOP)
    frame = await_frame(top, lambda f: [k["processes"] for k in f["kernels"]] == [RANKS] * 3)[-1]
    assert [(p["rank"], p["job"]) for p in frame["processes"]] == [(r, JOB) for r in range(RANKS)]
    assert [gpu["processes"] for gpu in frame["gpus"]] == [1] * RANKS
    [compute] = [k["load"] for k in frame["kernels"] if k["name"].startswith("compute_gradients")]
    assert compute["total_ns"] / compute["calls"] == pytest.approx(10e6, rel=0.01)

    example_job.nodes[1].kill_daemon()
    frame = await_frame(top, lambda f: f["hosts"][1]["error"] and f["processes"])[-1]
    assert [process["rank"] for process in frame["processes"]] == [0, 1, 2, 3]
    plain = example_job.client(*TOP, "-n", "2").finish(3)
    assert plain.count(f"No answer from {example_job.hosts[1]}") == 2
    assert_is_text(plain, width=300)


def test_hostile_names_stay_text(product, tmux, tmp_path):
    product.start_daemon("--flight-recorder")
    hostile = HostileKernel(tmp_path)
    program = hostile.start(product, "1ms")
    program.tell(f"push {hostile.name_file}")
    plain, as_json = product.client(*TOP), product.client("--json", *TOP)
    tmux.start("top")

    def all_show_it():
        program.tell(f"submit {hostile.name_file}")
        return hostile.as_shown in plain.stdout and '"kernels":[{' in as_json.stdout

    wait_until(all_show_it, "the kernel")
    assert_is_text(plain.stdout, width=200)
    frame = await_frame(as_json, lambda frame: frame["kernels"])[-1]
    assert frame["kernels"][0]["name"] == hostile.as_served and as_json.stdout.isascii()
    tmux.await_screen(re.escape(r'"k\x1b[2J'))
    assert tmux.show("pane_title") != "owned"


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_fits_the_terminal_and_gives_it_back(product, tmux, tmp_path, key):
    product.start_daemon()
    program = start_training(product)
    before, after = tmp_path / "before", tmp_path / "after"
    tmux.type(f"stty -g >{before}; ")
    tmux.start(*TOP, then=f"; echo status $?; stty -g >{after}")
    tmux.await_screen(rf"^ *{program.pid} .* working(.|\n)* 10.0 ms +1  compute_gradients")
    assert (tmux.show("alternate_on"), tmux.show("cursor_flag")) == ("1", "0")

    tmux.resize(40, 10)
    small = tmux.await_screen(r"^\.\.\. and 3 more")
    assert all(heading in small for heading in ("GPU  NAME", "PID  JOB", "CALLS/S"))
    tmux.resize(100, 30)
    tmux.await_screen("apply_gradients")

    tmux.type(key)
    tmux.await_screen("^status 0$")
    assert (tmux.show("alternate_on"), tmux.show("cursor_flag")) == ("0", "1")
    assert wait_until(lambda: after.exists() and after.read_text()) == before.read_text()


def test_it_can_be_suspended_and_outlives_its_daemon(product, tmux):
    product.start_daemon()
    tmux.start(*TOP)
    tmux.await_screen("q quits")
    tmux.type("C-z")
    tmux.await_screen("Stopped")
    assert tmux.show("alternate_on") == "0"
    tmux.type("fg", "Enter")
    tmux.await_screen("q quits")
    product.kill_daemon()
    tmux.await_screen("^No answer from the daemon")
    product.start_daemon()
    tmux.await_screen("Virtual gfx90a")


def test_wrong_usage_and_an_absent_daemon_are_explained(product):
    assert "--interval must be from 100ms" in product.error("top", "-d", "1ms", status=2)
    assert "rocprofd" in product.error("top")
