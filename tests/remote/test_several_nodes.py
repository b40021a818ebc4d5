"""Several nodes: one session, one capture and one clock."""

import json
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from support.certificates import Authority
from support.perfetto_trace import PerfettoTrace
from support.planted_kernel import PlantedKernel
from support.product import CLIENT, DAEMON, READY, Product
from support.remedies import advised_fetch
from support.runtime import DEFAULT, require_root
from support.thread_traces import logged_streams
from support.virtual_node import VirtualNode
from support.waiting import wait_until

SECOND = 10**9
LONG_WAIT = ("--connect-timeout", "60s")


def program(name="hsa_interactive"):
    return DEFAULT.program(name)


class NamedNode(VirtualNode):
    """Its commands see its name, and a boot clock that is `lead` seconds ahead of ours."""

    def __init__(self, directory, name, lead):
        super().__init__(directory)
        self.name, self.lead = name, lead

    def command(self, *command, kernel_times=(), rendezvous=()):
        named = ["sh", "-c", 'echo "$0" >/proc/sys/kernel/hostname && exec "$@"', self.name]
        on_node = super().command(*command, kernel_times=kernel_times, rendezvous=rendezvous)
        return ["unshare", "--uts", "--time", f"--boottime={self.lead}", *named, *on_node]


class Cluster:
    def __init__(self, product):
        self.product = product  # The workstation, which has no daemon.
        self.nodes = []

    def add(self, name, lead=0):
        directory = self.product.directory / f"node{len(self.nodes)}"
        directory.mkdir()
        node = NamedNode(directory / "node", name, lead)
        self.nodes.append(Product(directory, node, self.product.processes))
        return self.nodes[-1]

    def start(self, *leads, flags=()):
        for lead in leads:
            self.add(f"n{len(self.nodes) + 1}", lead).start_daemon(*flags)
        return self.nodes

    @property
    def hosts(self):
        return [f"unix:{node.runtime_dir}/client.sock" for node in self.nodes]

    def client(self, *arguments):
        return self.product.client(*LONG_WAIT, "--host", ",".join(self.hosts), *arguments)

    def ctl(self, *arguments, status=0):
        return self.client(*arguments).finish(status)

    def json(self, *arguments, status=0):
        return json.loads(self.ctl("--json", *arguments, status=status))

    def fetch(self, session, status=0):
        capture = self.product.new_capture()
        self.ctl("session", "fetch", session, "-o", capture.path, status=status)
        return capture


@pytest.fixture
def cluster(product):
    require_root("making a node's namespaces")
    made = Cluster(product)
    yield made
    for node in made.nodes:
        node.close()


def kernel_times(capture, shift=0, owner=None):
    rows = [row for row in capture.rows("kernel_trace") if owner in (None, row["pid"])]
    return [int(row[f"{end}_Timestamp"]) + shift for row in rows for end in ("Start", "End")]


def test_merges_nodes_with_different_clocks(cluster):
    nodes = cluster.start(1000, 30 * 86400, 0)
    apps = [n.interactive(program(), ["1ms"], {"RANK": str(i)}) for i, n in enumerate(nodes)]
    started = cluster.json("session", "start", "--sys-trace")
    session = started["id"]
    for count, app in enumerate(apps, 1):
        app.tell(f"dispatch relu {count}")
    cluster.ctl("session", "stop", session)
    merged = cluster.fetch(session)
    report = merged.report()

    # The nodes share a wall clock, so the moments that they were told can be compared.
    told = [int(node.show(session)["config"]["start_unix_ns"]) for node in nodes]
    assert max(told) - min(told) <= sum(int(node["clock_error_ns"]) for node in started["nodes"])
    for node, app, account in zip(nodes, apps, report["nodes"], strict=True):
        assert (account["hostname"], account["session_id"]) == (node.node.name, session)
        offset, bound = int(account["clock_offset_ns"]), int(account["clock_error_ns"])
        assert abs(offset - (30 * 86400 - node.node.lead) * SECOND) <= bound < 10 * SECOND
        own = kernel_times(node.fetch(session), offset)
        assert own and kernel_times(merged, owner=f"{node.node.name}-{app.pid}") == own
    assert [(gpu["index"], gpu["hostname"], gpu["kernel_calls"]) for gpu in report["gpus"]] == [
        (0, "n1", 1), (1, "n2", 2), (2, "n3", 3)
    ]
    assert report["queue_wait"]["max_ns"] < 60 * SECOND, "times of submission move too"
    assert report["completeness"]["complete"]
    assert [process["rank"] for process in report["processes"]] == [0, 1, 2]

    product = cluster.product
    assert "ERROR BOUND" in product.ctl("report", merged.path)
    assert "ERROR BOUND" in cluster.ctl("session", "show", session)
    assert product.json("report", merged.path, "--gpu", "n2:0")["kernels"][0]["calls"] == 2
    (listed,) = cluster.json("session", "list")["sessions"]
    assert listed["id"] == session and len(listed["nodes"]) == 3
    cluster.ctl("session", "delete", session)
    assert cluster.json("session", "list")["sessions"] == []


def test_exports_keep_apart_nodes_whose_pids_and_gpus_are_the_same(cluster, tmp_path):
    site = Authority(tmp_path / "site")
    server, operator = site.issue("node", "IP:127.0.0.1"), site.issue("operator")
    config = tmp_path / "rocprofd.toml"
    config.write_text('[[client]]\nname = "operator"\nrole = "admin"\n')
    hosts, apps = [], []
    for node in (cluster.add("twin"), cluster.add("twin", 500)):
        # Each application is process 1 of a machine of its own.
        script = (
            f"{DAEMON} --state-dir {node.state_dir} --config {config} --listen 127.0.0.1:0 "
            f"--tls-cert {server.cert} --tls-key {server.key} --tls-client-ca {site.cert} & "
            f"read go; exec {CLIENT} exec -- {program()}"
        )
        machine = ["unshare", "--pid", "--fork", "--mount-proc"]
        app = node.processes.spawn([*machine, *node.node.command("sh", "-c", script)], node.env)
        wait_until(lambda: READY in app.stderr and "listening on" in app.stderr, "the daemon")
        hosts.append(app.stderr.split("listening on ")[1].split()[0])
        app.send("go")
        app.expect("ready")
        apps.append(app)

    product, capture = cluster.product, cluster.product.new_capture()
    tls = ["--tls-cert", operator.cert, "--tls-key", operator.key, "--tls-ca", site.cert]
    start = ["session", "start", "--hsa-trace", "--kernel-trace", "--wait", "-o", capture.path]
    client = product.client(*LONG_WAIT, "--host", ",".join(hosts), *tls, *start)
    client.read_line()
    for count, app in enumerate(apps, 2):
        app.tell(f"dispatch relu {count}")
    client.send_signal(signal.SIGINT)
    client.finish()
    assert "2 of 2 nodes, each within" in client.stderr

    def export(form):
        product.ctl("export", capture.path, "-f", form, "-o", tmp_path / form)
        return tmp_path / form

    processes = capture.report()["processes"]
    assert [(each["hostname"], each["pid"]) for each in processes] == [("twin#1", 1), ("twin#2", 1)]
    kernels = Counter((row["pid"], row["Agent_Id"]) for row in capture.rows("kernel_trace"))
    assert kernels == {("twin.1-1", "Agent 1"): 2, ("twin.2-1", "Agent 2"): 3}
    trace = PerfettoTrace(export("pftrace"))
    by_pid = Counter(each.track.pid for each in trace.slices if each.name == "relu")
    assert sorted(by_pid.values()) == [2, 3]
    events = json.loads(export("chrome").read_text())["traceEvents"]
    assert sorted(Counter(e["pid"] for e in events if e["name"] == "relu").values()) == [2, 3]
    with closing(sqlite3.connect(export("rocpd"))) as database:
        query = "SELECT hostname, COUNT(*) FROM kernels JOIN rocpd_info_node n ON n.id = nid"
        assert database.execute(f"{query} GROUP BY 1").fetchall() == [("twin#1", 2), ("twin#2", 3)]
    assert "twin#2" in export("html").read_text()


def test_merges_samples_and_their_code(cluster, tmp_path):
    kernels = []
    for lead in (0, 700):
        node = cluster.add(f"n{lead}", lead)
        kernels.append(PlantedKernel(tmp_path, f"planted{lead}"))
        node.node.pc_weights.append(kernels[-1].rule)
        node.start_daemon("--sampling-cpu-percent=20")
        app = node.interactive(program("hsa_busy"), ["5ms"])
        app.tell(f"run {kernels[-1].path} {kernels[-1].name}")
    session = cluster.ctl("session", "start", "--pc-sampling").strip()
    wait_until(lambda: all(node.samples(session) > 2000 for node in cluster.nodes), "samples")
    cluster.ctl("session", "stop", session)
    annotated = cluster.product.json("annotate", cluster.fetch(session).path)["kernels"]
    by_name = {kernel["name"]: kernel for kernel in annotated}
    for kernel in kernels:
        kernel.assert_found_in(by_name[kernel.name])


def test_merges_thread_traces(cluster, tmp_path):
    nodes = cluster.start(0, 700, flags=["--att-packets=builtin"])
    apps = [node.interactive(program(), ["5ms"]) for node in nodes]
    session = cluster.ctl("session", "start", "--att").strip()
    for app in apps:
        app.tell("dispatch relu 1")
    cluster.ctl("session", "stop", session)
    folder = tmp_path / "viewer"
    cluster.product.ctl("export", cluster.fetch(session).path, "-f", "att", "-o", folder)
    for node in nodes:
        (written,) = logged_streams(node.node)
        (exported,) = folder.glob(f"{node.node.name}-*.att")
        assert written.is_in(exported) and list(folder.glob(f"{node.node.name}-*.out"))


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_dead_node_gives_the_others_data_its_name_and_status_3(cluster, when):
    nodes = cluster.start(0, 900, 0)
    apps = [node.interactive(program()) for node in nodes]
    if when == "before":
        nodes[1].kill_daemon()
    capture = cluster.product.new_capture()
    client = cluster.client("session", "start", "--wait", "-o", capture.path)
    client.read_line()
    for app in apps:
        app.tell("dispatch relu 2")
    if when == "during":
        nodes[1].kill_daemon()
    client.send_signal(signal.SIGINT)
    client.finish(3)

    missing = f"Node {cluster.hosts[1]} is missing"
    report = cluster.product.json("report", capture.path, status=3)
    assert missing in client.stderr and missing in report["completeness"]["problems"][0]
    assert [bool(node["error"]) for node in report["nodes"]] == [False, True, False]
    assert {gpu["hostname"]: gpu["kernel_calls"] for gpu in report["gpus"]} == {"n1": 2, "n3": 2}
    if when == "during":
        nodes[1].start_daemon()
        part = cluster.product.new_capture()
        cluster.product.ctl(*advised_fetch(client.stderr, part.path), status=3)
        assert part.report()["hostname"] == "n2"


def test_a_node_that_is_restarted_during_a_wait_keeps_its_part(cluster):
    nodes = cluster.start(0, 0)
    apps = [node.interactive(program()) for node in nodes]
    capture = cluster.product.new_capture()
    client = cluster.client("session", "start", "--wait", "-o", capture.path)
    client.read_line()
    for app in apps:
        app.tell("dispatch relu 2")
    nodes[1].stop_daemon()
    nodes[1].start_daemon()
    apps[0].tell("exit 7")
    apps[0].finish(7)
    client.send_signal(signal.SIGINT)
    client.finish(3)
    assert capture.kernel_calls() == {"relu": 4}
    completeness = capture.completeness()
    assert completeness["problems"] == ["n2: The session was cut short: the daemon was shut down."]
    death = f"n1: Process {apps[0].pid} (hsa_interactive) exited with status 7."
    assert completeness["deaths"] == [death]


def test_lists_what_the_living_nodes_have(cluster, tmp_path):
    nodes = cluster.start(0, 0, 0)
    app = nodes[2].interactive(program())
    first, dead, last = cluster.hosts
    nodes[1].kill_daemon()
    listed = cluster.json("ps", status=3)
    assert [(p["hostname"], p["pid"]) for p in listed["processes"]] == [(last, app.pid)]
    assert [node["host"] for node in listed["nodes"] if node["error"]] == [dead]
    assert [gpu["hostname"] for gpu in cluster.json("gpus", status=3)["gpus"]] == [first, last]
    assert {c["hostname"] for c in cluster.json("doctor", status=3)["checks"]} == {first, last}

    file = tmp_path / "hosts"
    file.write_bytes(f"\ufeff{first}\r\n\r\n# {dead}\r\n  {last} # spare\r\n{first}".encode())
    _, *rows = cluster.product.ctl(*LONG_WAIT, "--host", f"@{file}", "gpus").splitlines()
    assert [row.split()[0] for row in rows] == [first, last]

    for node in (nodes[0], nodes[2]):
        node.daemon.freeze()
    error = cluster.product.error("--host", f"@{file}", "--connect-timeout=100ms", "gpus")
    assert error.count("does not answer") == 2 and "all 2 hosts failed" in error


def test_a_repeated_start_or_daemon_counts_once(cluster):
    nodes = cluster.start(0, 0)
    app = nodes[0].interactive(program())
    (session,) = {cluster.ctl("session", "start", "--request-id=step 9").strip() for _ in range(2)}
    app.tell("dispatch relu 2")
    alias = cluster.hosts[0].replace("/client.sock", "/./client.sock")
    capture = cluster.product.new_capture()
    hosts = "--host=" + ",".join([*cluster.hosts, alias])
    cluster.product.ctl(*LONG_WAIT, hosts, "session", "fetch", session, "-o", capture.path)
    assert capture.kernel_calls() == {"relu": 2} and len(capture.report()["nodes"]) == 2


def test_a_host_beyond_the_downloads_that_run_at_once_gets_its_turn(cluster):
    app = cluster.start(0, 0)[1].interactive(program())
    session = cluster.ctl("session", "start").strip()
    app.tell("dispatch relu 2")
    first, last = cluster.hosts
    aliases = [first.replace("/client.sock", "/." * dots + "/client.sock") for dots in range(16)]
    capture = cluster.product.new_capture()
    hosts = "--host=" + ",".join([*aliases, last])
    cluster.product.ctl(*LONG_WAIT, hosts, "session", "fetch", session, "-o", capture.path)
    assert capture.kernel_calls() == {"relu": 2}


def test_one_nodes_part_is_not_resumed_from_another(cluster):
    first, second = cluster.start(0, 0)
    first.interactive(program())
    session = cluster.ctl("session", "start").strip()
    part = first.fetch(session, status=3).path
    refusal = second.error("session", "fetch", session, "--resume", "-o", part)
    assert "another node's part" in refusal


def test_a_job_names_its_nodes(cluster, tmp_path):
    """With squeue's and sacct's answers as Slurm 22.05 gives them."""
    sockets = cluster.product.runtime_dir
    for number, node in enumerate(cluster.start(0, 0), 1):
        (sockets / f"n0{number}").symlink_to(node.runtime_dir)
    squeue = tmp_path / "bin" / "squeue"
    squeue.parent.mkdir()
    squeue.write_text(
        """#!/bin/sh
        case "$*" in
          *=120_4) echo '124|n[01-02]|120_4|RUNNING' ;;
          *=120) echo '124|n01|120_4|RUNNING'; echo '120||120_[5-9]|PENDING' ;;
          *=7) echo '7||7|PENDING' ;;
          *=8) echo '8|localhost|8|RUNNING' ;;
          *) echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1 ;;
        esac"""
    )
    sacct = squeue.with_name("sacct")
    sacct.write_text(
        """#!/bin/sh
        case "$*" in
          *=120) echo '121|n02|120_1|FAILED'; echo '120|None assigned|120_[5-9]|PENDING' ;;
          *=30*) echo '30|n01|30+0|COMPLETED'; echo '31|n02|30+1|CANCELLED by 0' ;;
        esac"""
    )
    for program in (squeue, sacct):
        program.chmod(0o755)
    product = cluster.product
    product.env["PATH"] = squeue.parent
    start = [*LONG_WAIT, "--host", f"unix:{sockets}/{{}}/client.sock", "session", "start", "--job"]
    session = product.json(*start, "120_4")
    assert session["config"]["selector"]["job"] == "124"
    assert [node["host"] for node in session["nodes"]] == ["n01", "n02"]
    array = product.client("--json", *start, "120")
    assert json.loads(array.finish())["config"]["selector"]["job"] == "124,121"
    assert "yet to start will not be recorded" in array.stderr
    for ended in ("120", "30"):
        listed = product.json(*start[:-3], "jobs", "--job", ended)
        assert [node["host"] for node in listed["nodes"]] == ["n01", "n02"]
    assert "pending" in product.error(*start, "7")
    assert "knows no job 9" in product.error(*start, "9")
    assert "not a Slurm job's id" in product.error(*start, "1,2", status=2)

    # This node is reached by its socket, whether Slurm names it or there is no Slurm.
    local = cluster.nodes[0]
    local.env["PATH"] = squeue.parent
    assert local.json("gpus", "--job", "8")["hostname"] == "n1"
    squeue.unlink()
    assert local.json("gpus", "--job", "9")["hostname"] == "n1"
    assert "has no Slurm" in product.error(*start, "9", status=2)


def test_a_job_on_two_nodes_is_one_row(cluster, cgroups):
    for node in cluster.start(0, 1000, flags=["--flight-recorder"]):
        node.interactive(program(), inside=cgroups.job(77)).tell("dispatch relu 3")

    def summary():
        jobs = json.loads(cluster.ctl("--json", "jobs", "--since=12h"))["jobs"]
        return jobs if jobs and jobs[0]["kernels"] and jobs[0]["kernels"][0]["calls"] == 6 else None

    (job,) = wait_until(summary)
    assert (job["gpus"], [part["host"] for part in job["hosts"]]) == (2, ["n1", "n2"])
    assert job["held_gpu_hours"] == pytest.approx(sum(p["held_gpu_hours"] for p in job["hosts"]))
    verdict = cluster.ctl("hang", "--timeout=60s", "--threshold=1h")
    for node, part in zip(cluster.nodes, job["hosts"]):
        assert f"pid {part['pid']} on unix:{node.runtime_dir}" in verdict


def test_a_snapshot_merges_the_pasts_of_all_nodes(cluster):
    nodes = cluster.start(0, 1000, flags=["--flight-recorder"])
    living, killed = (node.interactive(program(), ["spin_wait=forever"]) for node in nodes)
    living.tell("dispatch relu 3")
    killed.tell("submit spin_wait 1")
    killed.send_signal(signal.SIGKILL)
    killed.wait()

    capture = cluster.product.new_capture()
    cluster.ctl("snapshot", "--last", "10min", "-o", capture.path)
    report = capture.report()
    assert capture.kernel_calls() == {"relu": 3}
    assert [event["name"] for event in report["unfinished"]] == ["spin_wait"]
    assert report["duration_ns"] < 500 * SECOND
    assert [node.json("session", "list")["sessions"] for node in nodes] == [[], []]
