"""/metrics, and what Prometheus makes of it."""

import itertools
import json
import math
import os
import pwd
import re
import signal
import socket
import struct
import subprocess

import pytest

from support import guide, paths
from support.product import DAEMON
from support.prometheus import Prometheus, get, parse_metrics, require_prometheus, values
from support.runtime import DEFAULT
from support.waiting import wait_until

RULES = paths.REPOSITORY / "deploy" / "prometheus" / "alerts.yml"
MANUAL = guide.DOCS / "monitoring.md"
DASHBOARD = paths.REPOSITORY / "deploy" / "grafana" / "dashboard.json"
KERNEL_TIMES = ["relu=2ms", "matrix_multiply=30ms", "spin_wait=forever", "100us"]
DISPATCHES, NAMES = "--metrics-dispatches", "--metrics-kernel-names"
COUNT, SECONDS = "rocprofd_kernel_dispatches_total", "rocprofd_kernel_seconds_total"
TOP_COUNT = "rocprofd_top_kernel_dispatches_total"
AGE = "rocprofd_oldest_dispatch_age_seconds"


class Exporter:
    def __init__(self, product, *flags):
        self.product = product
        product.start_daemon("--metrics-listen=127.0.0.1:0", *flags)
        self.address = product.metrics_address

    def start_program(self, *inside, env=None):
        program = DEFAULT.program("hsa_interactive")
        process = self.product.spawn(*inside, program, kernel_times=KERNEL_TIMES, env=env)
        process.expect("ready")
        wait_until(lambda: self.product.agent_state(process.pid) in ("IDLE", "RECORDING"))
        # An agent that was slow to connect has its probes on once a session has started.
        self.product.ctl("session", "delete", self.product.start(f"--pid={process.pid}"))
        return process

    def page(self):
        status, page = get(self.address, "/metrics")
        assert status == 200
        return page

    def values(self, name, **labels):
        return values(parse_metrics(self.page()), name, **labels)

    def await_values(self, expected, name, **labels):
        wait_until(lambda: self.values(name, **labels) == expected, f"{name}{labels} = {expected}")

    def by_kernel(self):
        named = [each for each in parse_metrics(self.page()) if each.name == TOP_COUNT]
        return {each.labels["kernel"]: each.value for each in named}

    def device(self, index=0):
        devices = self.product.node.directory / "machine/root/sys/bus/pci/devices"
        return devices / self.product.json("gpus")["gpus"][index]["pci_address"]


def check_with_promtool(page):
    require_prometheus()
    subprocess.run(["promtool", "check", "metrics"], input=page.encode(), check=True)


def test_two_pods_on_one_gpu_each_get_their_own_time(product, node, cgroups):
    exporter = Exporter(product, DISPATCHES, f"--kubelet-log-dir={cgroups.kubelet_log_dir}")
    apps = {pod: exporter.start_program(*cgroups.pod(pod, "research")) for pod in ("web", "train")}
    apps["web"].tell("dispatch relu 5")
    apps["train"].tell("dispatch matrix_multiply 2")
    wait_until(lambda: len(node.dispatches()) == 7, "the device's log")
    for pod, count in (("web", 5), ("train", 2)):
        labels = {"pod": pod, "namespace": "research", "container": "main", "gpu_id": "0"}
        labels |= {"hostname": socket.gethostname(), "pod_uuid": cgroups.pod_uid(pod, "research")}
        exporter.await_values([count], COUNT, **labels)
        logged_ns = sum(each.duration_ns for each in node.dispatches() if each.pid == apps[pod].pid)
        assert exporter.values(SECONDS, **labels) == [pytest.approx(logged_ns / 1e9, rel=0.01)]
        exporter.await_values([1], "rocprofd_workload_processes", **labels)


def test_a_jobs_counters_outlive_its_processes_and_name_the_gpu_by_index(product, node, cgroups):
    node.gpus = 2
    exporter = Exporter(product, DISPATCHES)
    labels = {"job_id": "77", "job_user": pwd.getpwuid(os.getuid()).pw_name, "gpu_id": "1"}
    second_gpu = {"ROCR_VISIBLE_DEVICES": "1"}
    first = exporter.start_program(*cgroups.job(77), env=second_gpu)
    first.tell("dispatch relu 2")
    exporter.await_values([2], COUNT, **labels)
    first.tell("dispatch relu 3")
    first.finish()
    unscraped = exporter.start_program(*cgroups.job(77), env=second_gpu)
    unscraped.tell("dispatch relu 4")
    unscraped.finish()
    exporter.await_values([], "rocprofd_workload_processes")
    exporter.await_values([9], COUNT, **labels)
    assert exporter.values(COUNT) == [9]


@pytest.mark.parametrize("flags", [["--flight-recorder"], [DISPATCHES]])
def test_dispatches_and_names_are_the_operators_choice(product, flags):
    exporter = Exporter(product, *flags)
    exporter.start_program().tell("dispatch relu 2")
    exporter.await_values([1], "rocprofd_processes", agent="recording")
    exporter.await_values([2] if DISPATCHES in flags else [], COUNT)
    assert "relu" not in exporter.page()


def test_a_kernel_leaves_the_top_and_no_counter_falls(product):
    exporter = Exporter(product, DISPATCHES, NAMES, "--metrics-top-kernels=1")
    app = exporter.start_program()
    app.tell("dispatch vector_add 1")
    wait_until(lambda: exporter.by_kernel() == {"vector_add": 1, "other": 0})

    seen = [0]

    def has_been_replaced():
        app.tell("dispatch matrix_multiply 1")
        counters = exporter.by_kernel()
        assert len(counters) == 2 and counters["other"] >= seen[-1]
        seen.append(counters["other"])
        return counters.get("matrix_multiply")

    wait_until(has_been_replaced)
    exporter.await_values([len(seen)], COUNT)
    assert sum(exporter.by_kernel().values()) == len(seen) - 1


def test_an_odd_kernel_name_makes_a_valid_label(product, tmp_path):
    name = 'a"}\\n\x1b[1m{b=€'
    code = (paths.TEST_PROGRAMS / "kernels.hsaco").read_bytes()
    assert len(name.encode()) == len("matrix_multiply")
    (tmp_path / "odd.hsaco").write_bytes(code.replace(b"matrix_multiply", name.encode()))
    exporter = Exporter(product, DISPATCHES, NAMES)
    exporter.start_program().tell(f"reload {tmp_path / 'odd.hsaco'}", f"dispatch {name} 1")
    exporter.await_values([1], TOP_COUNT, kernel=name.replace("\x1b", "\\x1b"))
    check_with_promtool(exporter.page())


@pytest.mark.parametrize("flags", [[DISPATCHES], []], ids=["traced", "watched"])
def test_a_stuck_dispatch_ages_while_its_agent_vouches_for_it(product, flags):
    exporter = Exporter(product, *flags)
    app = exporter.start_program()
    app.tell("dispatch relu 1")
    exporter.await_values([0], AGE)
    exporter.await_values([1] if flags else [], COUNT)
    app.tell("submit spin_wait 1", "submit relu 2")
    exporter.await_values([3], "rocprofd_dispatches_in_flight")
    wait_until(lambda: exporter.values(AGE) > [0.5])
    app.freeze()
    exporter.await_values([0], AGE)
    app.send_signal(signal.SIGCONT)
    wait_until(lambda: exporter.values(AGE) > [2])
    app.send_signal(signal.SIGKILL)
    exporter.await_values([0], "rocprofd_dispatches_in_flight")
    assert exporter.values(AGE) == [0]


def test_drops_are_counted_and_stay_counted(product):
    exporter = Exporter(product, "--ring-size=512KB", DISPATCHES)
    app = exporter.start_program()
    session = product.start("--hsa-core-trace", "--kernel-trace")
    product.daemon.freeze()
    app.tell("calls 50000", "dispatch vector_add 30")
    product.daemon.send_signal(signal.SIGCONT)
    app.finish()
    exporter.await_values([1], "rocprofd_sessions", state="live")
    dropped = int(product.json("session", "stop", session, status=3)["completeness"]["dropped"])
    assert dropped > 30_000
    product.ctl("session", "delete", session)
    exporter.await_values([0, 0], "rocprofd_sessions")
    exporter.await_values([0], "rocprofd_processes", agent="recording")
    assert exporter.values("rocprofd_session_dropped_records_total") == [dropped]
    assert exporter.values("rocprofd_agent_dropped_records_total") == [dropped]
    (uncounted,) = exporter.values("rocprofd_uncounted_records_total")
    assert uncounted > 0 and uncounted + sum(exporter.values(COUNT)) == 30


def test_leases_and_processes_without_an_agent_show(product, node):
    exporter = Exporter(product, "--att-packets=builtin")
    app = exporter.start_program()
    trace = [f"--pid={app.pid}", "--att-mode=device", "--wait-for-lease"]
    sessions = [product.start(*trace) for _ in range(2)]
    exporter.await_values([1, 1], "rocprofd_leases", mode="thread_trace", gpu_id="0")
    assert sum(exporter.values("rocprofd_leases")) == 2
    for session in sessions:
        product.ctl("session", "delete", session)
    exporter.await_values([0, 0], "rocprofd_leases", mode="thread_trace")

    program = DEFAULT.program("hsa_interactive")
    product.processes.spawn(node.command(program)).expect("ready")
    exporter.await_values([1], "rocprofd_processes", agent="absent")
    exporter.await_values([2], "rocprofd_workload_processes")


def test_a_job_that_only_holds_vram_is_counted_as_idle(product, node, cgroups):
    exporter = Exporter(product)
    hold = node.command(DEFAULT.program("hsa_hold"), "64")
    product.processes.spawn([*cgroups.job(77), *hold]).expect("ready")
    exporter.await_values([1], "rocprofd_workload_processes", job_id="77", gpu_id="0")
    assert exporter.values("rocprofd_workload_memory_used_bytes", job_id="77") >= [64 << 20]
    product.ctl("jobs")  # It takes a sample at once.
    wait_until(lambda: exporter.values("rocprofd_workload_idle_seconds_total", job_id="77") > [0])
    assert exporter.values("rocprofd_workload_busy_seconds_total") == [0]


@pytest.mark.parametrize("arch, umc", [("gfx90a", "umc_err_count"), ("gfx942", "aca_umc")])
def test_clocks_throttling_ecc_and_xgmi_are_there_if_the_driver_gives_them(product, arch, umc):
    product.node.arch, product.node.gpus = arch, 2
    exporter = Exporter(product)
    replace(exporter.device() / "ras" / umc, "ue: 1\nce: 12\n")
    replace(exporter.device(1) / "ras" / umc, "Query currently inaccessible\n")
    exporter.await_values([12], "rocprofd_gpu_ecc_correct_total", block="umc")
    assert exporter.values("rocprofd_gpu_ecc_uncorrect_total", block="umc", gpu_id="0") == [1]
    assert exporter.values("rocprofd_gpu_clock_hertz", clock_type="system") == [1.7e9] * 2
    is_mi300 = arch == "gfx942"
    assert exporter.values("rocprofd_gpu_throttled") == ([] if is_mi300 else [0, 0])
    residency = "rocprofd_gpu_violation_residency_accumulated_total"
    assert exporter.values(residency, reason="ppt") == [0, 0] * is_mi300
    links = exporter.values("rocprofd_gpu_xgmi_link_rx_bytes_total", gpu_id="0", link_index="1")
    assert links == [0] * is_mi300


def replace(path, text=None):
    """With a plain file, or else with one whose reader waits for ever."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if text is None:
        os.mkfifo(path)
    else:
        path.write_text(text)


def test_a_hung_driver_and_slow_scrapers_hold_nothing_up(product, node):
    node.gpus = 2
    exporter = Exporter(product, DISPATCHES)
    app = exporter.start_program()
    exporter.await_values([1, 1], "rocprofd_gpu_sensors_up")
    hung = exporter.device(0)
    replace(hung / "hwmon" / "hwmon0" / "power1_average")
    host, port = exporter.address.split(":")
    with socket.create_connection((host, port)) as slow, socket.create_connection((host, port)):
        slow.sendall(b"GET /metrics HTTP/1.1\r\n")
        exporter.await_values([0, 1], "rocprofd_gpu_sensors_up")
        session = product.start()
        app.tell("dispatch relu 2")
        assert product.stop_and_fetch(session).kernel_calls() == {"relu": 2}

        replace(hung / "product_name")
        exporter.await_values([2], COUNT)
        product.stop_daemon()


def test_it_serves_only_metrics_and_says_why_it_cannot_listen(product, tmp_path):
    exporter = Exporter(product)
    for path in ("/", "/etc/passwd"):
        assert get(exporter.address, path)[0] == 404
    directories = [f"--runtime-dir={product.runtime_dir}/2", f"--state-dir={tmp_path}/2"]
    second = product.processes.spawn([DAEMON, *directories, f"--metrics-listen={exporter.address}"])
    second.finish(1)
    assert "Address already in use" in second.stderr and "--metrics-listen" in second.stderr


def test_the_alerts_fire_when_they_should():
    require_prometheus()
    cases = paths.REPOSITORY / "tests" / "daemon" / "alerts.yml"
    subprocess.run(["promtool", "check", "rules", "--lint-fatal", RULES], check=True)
    subprocess.run(["promtool", "test", "rules", cases], check=True)
    tested = set(re.findall(r"alertname: (\w+)", cases.read_text()))
    assert tested == set(re.findall(r"alert: (\w+)", RULES.read_text()))


def with_variables(query):
    """As Grafana sends it when every variable is "All"."""
    return re.sub(r"\$\w+", ".*", re.sub(r"\$__(rate_interval|range)", "1m", query))


def test_prometheus_answers_every_query_of_the_dashboard(product, cgroups, tmp_path):
    product.node.gpus = 2
    exporter = Exporter(product, DISPATCHES, NAMES, f"--kubelet-log-dir={cgroups.kubelet_log_dir}")
    prometheus = Prometheus(product.processes, tmp_path, exporter.address, RULES)
    sensors = {"gpu_busy_percent": 40, "mem_info_vram_used": 4096, "mem_info_vram_total": 8192}
    sensors |= {"hwmon/hwmon0/power1_average": 312_500_000, "hwmon/hwmon0/temp2_input": 71_000}
    for name, number in sensors.items():
        replace(exporter.device() / name, f"{number}\n")
    # The other GPU has MI300's files, with a table of metrics whose counts must keep growing.
    replace(exporter.device(1) / "ras" / "aca_umc", "ue: 0\nce: 0\nde: 0\n")
    table, looks = exporter.device(1) / "gpu_metrics", itertools.count(1)
    exporter.await_values([312.5], "rocprofd_gpu_power_watts", gpu_id="0")
    exporter.await_values([71], "rocprofd_gpu_temperature_celsius", gpu_id="0")
    job = exporter.start_program(*cgroups.job(77))
    pod = exporter.start_program(*cgroups.pod("train"))
    pod.tell("submit spin_wait 1")

    def sees_kernel_time():
        job.tell("dispatch relu 5")
        table.with_name("next").write_bytes(struct.pack("<HBB36xI300x", 344, 1, 7, next(looks)))
        table.with_name("next").rename(table)
        rate = 'rate(rocprofd_top_kernel_seconds_total{job_id="77", kernel="relu"}[1m]) > 0'
        looked = "rate(rocprofd_gpu_violation_current_accumulated_total[1m]) > 0"
        return prometheus.query(f'{rate} and on () {AGE}{{pod="train"}} > 0 and on () {looked}')

    wait_until(sees_kernel_time)
    dashboard = json.loads(DASHBOARD.read_text())
    queries = [each["expr"] for panel in dashboard["panels"] for each in panel.get("targets", [])]
    assert len(queries) >= 14
    for query in map(with_variables, queries):
        results = wait_until(lambda: prometheus.query(query), query)
        assert all(map(math.isfinite, results)), query
    wait_until(lambda: prometheus.query(*guide.blocks(MANUAL, language="promql")), "the example")
    for variable in dashboard["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert prometheus.api(f"label/{label}/values", {"match[]": with_variables(series)}), label

    def are_healthy():
        (group,) = prometheus.api("rules")["groups"]
        return {rule["health"] for rule in group["rules"]} == {"ok"}

    wait_until(are_healthy, "the rules to be evaluated")

    # The alerts and the manual refer only to metrics that exist.
    page = exporter.page()
    check_with_promtool(page)
    ours = re.compile(r"\b(?:rocprofd|process)_[a-z_]+")
    served = set(ours.findall(page))
    assert set(ours.findall(re.sub("record: .*", "", RULES.read_text()))) <= served
    assert set(ours.findall(re.sub(r"workload:\S+", "", MANUAL.read_text()))) <= served
