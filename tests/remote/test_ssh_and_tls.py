"""One remote node: through the real sshd, and by mutual TLS."""

import itertools
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support import guide
from support.c_api import Driver
from support.certificates import Authority
from support.network import PASSWORD, BreakingLink, Sshd
from support.planted_kernel import PlantedKernel
from support.product import CLIENT
from support.public_build import ALICE
from support.remedies import advised_fetch
from support.runtime import DEFAULT, skip_outside_ci
from support.thread_traces import logged_streams
from support.tls_daemon import listening_port, serve_tls, tls_variables
from support.virtual_node import PRELOAD
from support.waiting import wait_until

LONG_WAIT = ("--connect-timeout", "60s")
KB = 1 << 10


def program(name):
    return DEFAULT.program(name)


class Laptop:
    """A client that has no daemon of its own."""

    def __init__(self, product, env):
        self.processes = product.processes
        self.env = {"ROCPROFD_RUNTIME_DIR": product.runtime_dir / "no-daemon", **env}

    def client(self, *arguments):
        return self.processes.spawn([CLIENT, *LONG_WAIT, *arguments], self.env)

    def json(self, *arguments):
        return json.loads(self.client("--json", *arguments).finish())

    def error(self, *arguments, status=1):
        client = self.client(*arguments)
        client.finish(status)
        return client.stderr

    def on_terminal(self, *arguments):
        line = "exec " + shlex.join(map(str, [CLIENT, *LONG_WAIT, *arguments]))
        return self.processes.spawn(["script", "-qefc", line, "/dev/null"], self.env)


@pytest.fixture
def sshd(product, public_build):
    if os.geteuid() != 0 or not Path("/usr/sbin/sshd").exists():
        skip_outside_ci("this needs root and openssh-server")
    server = Sshd(public_build.directory, product.runtime_dir)
    yield server
    server.close()


@pytest.fixture
def laptop(product, sshd):
    return Laptop(product, sshd.env)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "site")


def holding(product, certificate, authority):
    return Laptop(product, tls_variables(certificate, authority))


def large_session(product):
    """Returns a session of over 3 MB, which takes several responses, and its capture."""
    command = [CLIENT, "exec", "--ring-wait=10s", "--", program("hsa_interactive")]
    app = product.spawn(*command)
    app.expect("ready")
    session = product.start(f"--pid={app.pid}", "--hsa-trace")
    calls = 0
    while int(product.show(session)["buffers"][0]["stored_bytes"]) < 3200 * KB:
        app.tell("calls 1000000")
        calls += 1_000_000
    # A stop waits only so long for the daemon to catch up.
    wait_until(
        lambda: int(product.show(session)["completeness"]["produced"]) > calls - 20_000,
        "the daemon",
    )
    product.ctl("session", "stop", session)
    return session, product.fetch(session).path.read_bytes()


def test_the_client_needs_no_rocm():
    libraries = subprocess.run(["ldd", CLIENT], capture_output=True, text=True, check=True).stdout
    assert "libgrpc" in libraries
    assert not re.search(r"hsa|hip|comgr|libdrm|pciaccess", re.sub(r"=>.*", "", libraries))


def test_many_logins_through_a_jump_host_take_turns(product, sshd, laptop):
    product.start_daemon()
    bastion = sshd.start_jump_host(product.processes)
    sshd.configure("n*", "ProxyJump bastion")
    answer = laptop.json("--host", "n[01-24]", "gpus")
    assert [node["error"] for node in answer["nodes"]] == [""] * 24
    assert "MaxStartups" not in bastion.stderr

    bastion.send_signal(signal.SIGTERM)
    bastion.wait()
    said = laptop.error("--host", "ssh://me@n01", "gpus")
    assert "through the jump host bastion" in said and "Connection refused" in said
    assert "`ssh -l me n01`" in said


def test_a_login_that_is_dropped_is_tried_again(product, sshd, laptop):
    product.start_daemon()
    link = BreakingLink(sshd.port, cuts=2)
    sshd.configure("busy", f"Port {link.port}")
    answer = laptop.json("--host", "busy,box", "gpus")
    link.close()
    assert [node["error"] for node in answer["nodes"]] == ["", ""]
    assert link.connections == 3


def test_a_node_that_slurm_guards_says_how_to_get_in(sshd, laptop):
    denial = "Access denied by pam_slurm_adopt: you have no active jobs on this node"
    sshd.configure("n05", f"ProxyCommand sh -c 'echo {denial} >&2'")
    assert "`salloc --nodelist=n05`" in laptop.error("--host", "n05,me@n05", "gpus")


def test_a_refusal_names_its_host_and_its_hint_reaches_that(product, laptop):
    product.start_daemon()
    said = laptop.error("--host", "me@box", "session", "show", "0123")
    assert "on box, you have no session" in said
    (hint,) = re.findall("`rocprofctl (.*)`", said)
    assert laptop.json(*shlex.split(hint)) == {"sessions": []}


def test_a_job_may_inherit_a_remote_host(product):
    assert "its own node" in product.error("--host", "ssh://box", "env", status=2)
    product.env["ROCPROFD_HOST"] = "{}:7000"
    assert product.json("env")["ROCPROFD_RUNTIME_DIR"] == str(product.runtime_dir)


def test_ssh_keeps_the_users_identity(product, laptop, public_build):
    public_build.publish(CLIENT)
    product.start_daemon()
    session = laptop.json("--host", "ssh://alice@box", "session", "start")
    assert session["owner_uid"] == ALICE
    assert laptop.json("--host", "bob@box", "session", "list")["sessions"] == []
    assert "no session" in laptop.error("--host", "bob@box", "session", "stop", session["id"])
    assert product.show(session["id"])["state"] == "SESSION_STATE_RUNNING"


def test_ssh_says_what_is_wrong(product, laptop, sshd):
    assert "on box, no daemon answers at" in laptop.error("--host", "ssh://box", "ps")
    assert "Permission denied" in laptop.error("--host", "ssh://nobody@box,ssh://noone@box", "ps")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"ssh://box:{closed.getsockname()[1]}"
        assert "Connection refused" in laptop.error("--host", host, "ps")
    laptop.env["ROCPROFD_REMOTE_PROGRAM"] = "/no/such/rocprofctl"
    assert "ROCPROFD_REMOTE_PROGRAM" in laptop.error("--host", "ssh://box", "ps")

    logins = sshd.logins
    for host in ("ssh://-V", "ssh://-v@box", "ssh://box;true", "ssh://`true`"):
        assert "is not a host" in laptop.error("--host", host, "ps", status=2)
    assert sshd.logins == logins


def test_ssh_passes_over_what_a_login_script_prints(product, laptop, sshd):
    product.start_daemon()
    noisy = sshd.home / "noisy login"
    noisy.write_text('#!/bin/sh\nprintf "Welcome\\nto box"\nexec rocprofctl "$@"\n')
    noisy.chmod(0o755)
    laptop.env["ROCPROFD_REMOTE_PROGRAM"] = noisy
    host = f"ssh://box{product.runtime_dir}/client.sock"
    assert laptop.json("--host", host, "gpus")["gpus"] == product.json("gpus")["gpus"]


def test_ssh_can_ask_for_a_password(product, laptop, sshd):
    product.start_daemon()
    sshd.configure("box", "PubkeyAuthentication no")
    client = laptop.on_terminal("--host", "ssh://me@box", "gpus")
    wait_until(lambda: "password:" in client.stdout, "the prompt")
    client.send(PASSWORD)
    wait_until(lambda: client.status is not None, "the answer")
    assert "Virtual gfx90a" in client.finish()


def test_the_c_api_reaches_a_remote_host(product, sshd):
    product.start_daemon()
    product.env |= sshd.env
    Driver(product).call("connect", host="ssh://box")
    assert sshd.logins == 1


@pytest.mark.parametrize("has_daemon", [True, False])
def test_run_passes_arguments_streams_and_status(product, laptop, sshd, has_daemon):
    if has_daemon:
        product.start_daemon()
    words = ["a b", "it's", "$HOME;`true`", "*", "", "\\!\n", "--json"]
    script = f'printf "[%s]" "$@"; pwd; echo oops >&2; {program("hsa_interactive")}'
    capture = product.new_capture()
    command = product.node.command("sh", "-c", script, "sh", *words)
    client = laptop.client("--host", "ssh://box", "run", "-o", capture.path, "--", *command)
    client.send("dispatch relu 3\nexit 7")
    assert client.finish(7).startswith("".join(f"[{word}]" for word in words) + f"{sshd.home}\n")
    assert "oops\n" in client.stderr
    assert capture.kernel_calls() == {"relu": 3}
    if has_daemon:
        assert product.json("session", "list")["sessions"] == []
    wait_until(lambda: not list(sshd.home.glob("rocprofd-*")), "the private daemon's end")


@pytest.mark.parametrize("how", ["to the group", "to the client", "by a key"])
def test_run_passes_on_an_interrupt(product, laptop, how):
    product.start_daemon()
    capture = product.new_capture()
    command = product.node.command(program("hsa_interactive"))
    start = laptop.on_terminal if how == "by a key" else laptop.client
    client = start("--host", "ssh://box", "run", "-o", capture.path, "--", *command)
    wait_until(lambda: "ready" in client.stdout, "the command")
    client.send("dispatch relu 2")
    wait_until(lambda: re.search(r"^ok", client.stdout, re.M), "its kernels")
    [session] = product.json("session", "list")["sessions"]
    product.ctl("session", "flush", session["id"])  # Or the signal may come before their ends do.
    if how == "by a key":
        client.send("\x03")
    else:
        os.kill(-client.pid if how == "to the group" else client.pid, signal.SIGINT)
    wait_until(lambda: client.status is not None, "the end")  # With its input still open.
    client.finish(128 + signal.SIGINT)
    assert capture.kernel_calls() == {"relu": 2}


def test_a_killed_client_leaves_no_command_behind(product, laptop):
    product.start_daemon()
    command = ["sh", "-c", "trap 'touch hung-up; exit' HUP; echo $PWD; sleep 600 & wait"]
    client = laptop.client("--host", "box", "run", "-o", product.new_capture().path, "--", *command)
    home = Path(client.read_line())
    client.send_signal(signal.SIGKILL)
    wait_until((home / "hung-up").exists, "the hang-up")


def start_run_over(link, product, laptop, *before):
    """Returns the client and its capture, once the command has run two kernels."""
    capture = product.new_capture()
    command = product.node.command(*before, program("hsa_interactive"))
    host = f"ssh://box:{link.port}"
    client = laptop.client("--host", host, "run", "-o", capture.path, "--", *command)
    client.expect("ready")
    client.tell("dispatch relu 2")
    return client, capture


def dispatches_in(capture):
    report = capture.report()
    return sum(kernel["calls"] for kernel in report["kernels"]) + len(report["unfinished"])


@pytest.mark.parametrize("how", ["the link breaks", "all are signalled"])
def test_a_private_daemons_capture_outlasts_a_lost_link(product, laptop, sshd, how, request):
    link = BreakingLink(sshd.port)
    request.addfinalizer(link.close)
    client, capture = start_run_over(link, product, laptop)
    if how == "the link breaks":
        link.cut()
    else:
        os.killpg(client.pid, signal.SIGTERM)
    wait_until(lambda: client.status is not None, "the end")
    assert client.status != 0 and "reconnecting" in client.stderr
    assert dispatches_in(capture) == 2
    wait_until(lambda: not list(sshd.home.glob("rocprofd-*")), "the private daemon's end")


def test_a_private_daemons_session_can_be_fetched_later(product, laptop, sshd):
    command = product.node.command(program("hsa_interactive"))
    client = laptop.client("--host", "box", "run", "-o", "/dev/full", "--", *command)
    client.send("dispatch relu 2")
    client.finish(1)
    capture = product.new_capture()
    fetch = advised_fetch(client.stderr, capture.path)
    laptop.client(*fetch).finish()
    assert capture.kernel_calls() == {"relu": 2}
    laptop.client(*fetch[:3], "delete", fetch[4]).finish()
    wait_until(lambda: not list(sshd.home.glob("rocprofd-*")), "the private daemon's end")


def test_a_remote_program_with_a_clean_environment_is_missed(product, laptop, sshd):
    product.start_daemon()
    clean = ["env", "-u", "ROCPROFD_TAG", "-u", "HSA_TOOLS_LIB", f"LD_PRELOAD={PRELOAD}"]
    client, _ = start_run_over(sshd, product, laptop, *clean)
    (session,) = product.json("session", "list")["sessions"]
    wait_until(lambda: product.show(session["id"])["completeness"]["problems"], "the daemon")
    client.finish(3)
    assert "(hsa_interactive) used a GPU but was not recorded" in client.stderr


GEMM = """#!{python}
import json, subprocess

def ask(*words):
    return json.loads(subprocess.check_output(["rocprofctl", "--json", "session", *words]))

def lacks_samples():
    (session,) = ask("list")["sessions"]
    accounts = ask("show", session["id"])["completeness"]["processes"]
    counts = [count for account in accounts for count in account["counts"]]
    samples = sum(int(c["delivered"]) for c in counts if c["kind"] == "KIND_PC_SAMPLE")
    return "pc_sampling" in session and samples < 500

app = subprocess.Popen({command}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
app.stdin.write(b"reload {code}\\ndispatch gemm 1\\n")
for _ in range(3):
    app.stdout.readline()
while lacks_samples():
    app.stdin.write(b"dispatch gemm 20\\n")
    app.stdout.readline()
app.stdin.close()
exit(app.wait())
"""


def test_the_kernel_engineers_guide(product, laptop, sshd, node, tmp_path):
    kernel = PlantedKernel(tmp_path, "gemm")
    node.pc_weights.append(kernel.rule)
    product.start_daemon("--att-packets=builtin", "--sampling-cpu-percent=50")
    command = list(map(str, node.command(program("hsa_interactive"), kernel_times=["5ms"])))
    gemm = sshd.home / "gemm"
    gemm.write_text(GEMM.format(python=sys.executable, command=command, code=kernel.path))
    gemm.chmod(0o755)

    page = guide.blocks(guide.DOCS / "guides" / "kernel-engineer.md")
    output = guide.start(product.processes, page, tmp_path, laptop.env).finish()
    assert kernel.spots[0].instruction in output and f"gemm.cl:{kernel.spots[0].line}" in output
    (written,) = logged_streams(node)
    (exported,) = (tmp_path / "gemm-trace").glob("*.att")
    assert written.is_in(exported)


def test_the_manuals_certificate_set_up(product, tmp_path):
    def texts(section):
        return guide.blocks(guide.DOCS / "remote.md", section)

    processes, address = product.processes, {"DNS:n01.example": "IP:127.0.0.1"}
    guide.start(processes, texts("Set up certificates"), tmp_path, replace=address).finish()
    here = {"0.0.0.0:7000": f"127.0.0.1:0 --state-dir {product.state_dir}", '"alice"': f'"{ALICE}"'}
    daemon = guide.start(
        processes, texts("Start the daemon"), tmp_path, product.env, here, product.node.command()
    )
    there = {"n01.example:7000": f"127.0.0.1:{listening_port(daemon)}"}
    output = guide.start(processes, texts("Connect"), tmp_path, replace=there).finish()
    assert "Virtual gfx90a" in output and f'"owner_uid": {ALICE}' in output


def test_explains_each_bad_certificate(product, authority, tmp_path):
    port = serve_tls(product, authority)
    other = Authority(tmp_path / "elsewhere")
    good = authority.issue("operator")

    def error(laptop, *flags, name="127.0.0.1"):
        (line,) = laptop.error("--host", f"{name}:{port}", *flags, "ps").splitlines()
        return line

    operator = holding(product, good, authority)
    assert operator.json("--host", f"127.0.0.1:{port}", "ps") == {"processes": []}
    assert "needs your certificate; give --tls-cert" in error(Laptop(product, {}))
    old = authority.issue("old", expired=True)
    assert f"{old.cert} expired on" in error(holding(product, old, authority))
    foreign = error(holding(product, other.issue("operator"), authority))
    assert "refused your certificate, /CN=operator, which /CN=elsewhere signed" in foreign
    assert "stranger" in error(holding(product, authority.issue("stranger"), authority))
    assert "is not the key of" in error(operator, "--tls-key", old.key)
    assert "holds no certificate" in error(operator, "--tls-cert", good.key)
    assert "--tls-ca must be the authority" in error(operator, "--tls-ca", other.cert)
    run = ["run", "-o", tmp_path / "x", "--", "true"]
    assert "ssh://" in operator.error("--host", f"127.0.0.1:{port}", *run, status=2)
    product.kill_daemon()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        assert "Connection refused" in error(operator)
        ipv6 = "[::ffff:127.0.0.1]"
        assert f"no daemon answers at {ipv6}:{port} " in error(operator, name=ipv6)


def test_explains_a_daemons_certificate_for_another_name(product, authority):
    port = serve_tls(product, authority, name="DNS:n01.example")
    laptop = holding(product, authority.issue("operator"), authority)
    assert "call the node by a name that it has" in laptop.error(f"--host=127.0.0.1:{port}", "ps")


def test_a_broken_handshake_is_tried_again(product, authority, request):
    link = BreakingLink(serve_tls(product, authority), cuts=1)
    request.addfinalizer(link.close)
    laptop = holding(product, authority.issue("operator"), authority)
    assert laptop.json("--host", f"127.0.0.1:{link.port}", "ps") == {"processes": []}
    assert link.cuts_left == 0


def test_a_link_that_keeps_breaking_is_not_blamed_on_the_certificate(product, authority, request):
    class EveryOtherBreaks(BreakingLink):
        is_spared = itertools.cycle([False, True])  # The client's checks get through.

        def _serve(self, connection):
            if next(self.is_spared):
                super()._serve(connection)
            else:
                connection.close()

    link = EveryOtherBreaks(serve_tls(product, authority))
    request.addfinalizer(link.close)
    laptop = holding(product, authority.issue("operator"), authority)
    error = laptop.error("--host", f"127.0.0.1:{link.port}", "ps")
    assert "the link is broken" in error and "certificate" not in error


@pytest.mark.parametrize("transport", ["ssh", "tls"])
def test_a_download_resumes_by_itself(product, authority, transport, request):
    port = serve_tls(product, authority)
    session, whole = large_session(product)
    if transport == "ssh":
        laptop, port = request.getfixturevalue("laptop"), request.getfixturevalue("sshd").port
    else:
        laptop = holding(product, authority.issue("operator"), authority)
    link = BreakingLink(port, budget=1400 * KB, cuts=2)
    request.addfinalizer(link.close)
    host = f"ssh://box:{link.port}" if transport == "ssh" else f"127.0.0.1:{link.port}"
    path = product.new_capture().path
    client = laptop.on_terminal("--host", host, "session", "fetch", session, "-o", path)
    wait_until(lambda: client.status is not None, "the download")
    shown = client.finish()
    assert link.cuts_left == 0 and "reconnecting" in shown
    assert re.search(r"fetched [\d.]+ .?B of [\d.]+ MB \(\d+%\)", shown)
    assert path.read_bytes() == whole


@pytest.mark.parametrize("has_duration", [True, False])
def test_a_wait_outlasts_a_broken_link(product, authority, has_duration, request):
    link = BreakingLink(serve_tls(product, authority))
    request.addfinalizer(link.close)
    app = product.interactive(program("hsa_interactive"))
    capture = product.new_capture()
    flags = ["--wait", "-o", capture.path] + ["--duration=1h"] * has_duration
    laptop = holding(product, authority.issue("operator"), authority)
    client = laptop.client("--host", f"127.0.0.1:{link.port}", "session", "start", *flags)
    session = client.read_line()
    app.tell("dispatch relu 2")
    link.cut()
    if has_duration:
        wait_until(lambda: link.connections > 1, "a new connection")
        app.tell("dispatch relu 3")
        product.ctl("session", "stop", session)
    client.finish(0 if has_duration else 3)
    assert capture.kernel_calls() == {"relu": 5 if has_duration else 2}
    assert ("ended early" in client.stderr) != has_duration
    assert capture.completeness()["complete"] == has_duration
