"""The service under systemd, on Debian 12 from the .deb and on Debian 13 from the .rpm too."""

import json
from pathlib import Path

import pytest

from cluster.nodes import Cluster, Node
from cluster.site import ON_GPU, PROGRAM, add_gpu, follow, listed
from support.process import Process
from support.waiting import wait_until

CONFIGURATION = "/etc/rocprofd/rocprofd.toml"
CHECK = f"rocprofd --config {CONFIGURATION} --check-config"
# Debian's RPM database does not know of the node's glibc or shell.
RPM = "rpm --nodeps --upgrade --replacepkgs rocprofd-[0-9]*.rpm rocprofd-client-*.rpm"


def boot(cluster: Cluster, packages: Path, suite: str) -> Node:
    node = cluster.boot("gpu1", suite)
    add_gpu(node, packages)
    node.receive("/root", *packages.glob("*.deb"), *packages.glob("*.rpm"))
    return node


def start_job(node: Node) -> Process:
    job = node.spawn(f"rocprofctl exec -- {PROGRAM}")
    job.expect("ready")
    return job


def check_recording(node: Node, job: Process) -> None:
    wait_until(lambda: "AGENT_STATE_RECORDING" in [each["agent_state"] for each in listed(node)])
    session = node.run("rocprofctl session start").strip()
    job.tell("dispatch relu 3")
    node.run(f"rocprofctl session stop {session}; rocprofctl session fetch {session} -o - >a.rocap")
    report = json.loads(node.run("rocprofctl --json report a.rocap"))
    assert {each["name"]: each["calls"] for each in report["kernels"]} == {"relu": 3}


def journal(node: Node, priority: str) -> str:
    chosen = f"--priority={priority}..{priority} --output=cat _SYSTEMD_UNIT=rocprofd.service"
    return node.run(f"journalctl --sync; journalctl {chosen}")


def configure(node: Node, text: str) -> None:
    node.write(CONFIGURATION, f"flight-recorder = true\n{text}\n")


def check_reading_from_outside(node: Node) -> None:
    """The daemon's child must be allowed to become the job's user."""
    stuck = PROGRAM.replace(" -- ", " --kernel-time=spin_wait=forever -- ")
    job = node.spawn(f"useradd carol; runuser --user=carol -- {stuck}")
    job.expect("ready")
    job.tell("submit spin_wait 1")
    ask = "rocprofctl hang --threshold=200ms --timeout=1m || [ $? = 3 ]"
    wait_until(lambda: "spin_wait" in node.run(ask), "the stuck kernel's name")
    job.send("exit 0")
    job.finish()


def check_a_deleted_user_and_a_reload(node: Node) -> None:
    configure(node, "[[quota]]\nuser = 'bob'\ndisk-quota = '1GB'")
    node.run("useradd bob; systemctl restart rocprofd; userdel bob; systemctl restart rocprofd")
    assert "no user 'bob'" in journal(node, "warning")
    assert "ready in" in journal(node, "info") and "ready in" not in journal(node, "warning")

    configure(node, "retention = '1d'\ndisk-quota = '2GB'")
    node.run("systemctl reload rocprofd")
    wait_until(lambda: "of retention needs a restart" in node.show("rocprofd", "StatusText"))
    assert "of retention needs a restart" in journal(node, "warning")


def check_what_the_unit_cannot_use(node: Node) -> None:
    node.run("mkdir /srv/state; touch /root/file")
    for text, cause in [
        ("state-dir = '/srv/state'", "ReadWritePaths=/srv/state"),
        ("state-dir = '/home/state'", "ProtectHome"),
        ("state-dir = '/var/tmp/state'", "PrivateTmp"),
        ("runtime-dir = '/run/other'", "may not write"),
        ("metrics-listen = '0.0.0.0:80'", "CAP_NET_BIND_SERVICE"),
    ]:
        configure(node, text)
        assert cause in node.error(CHECK)
    configure(node, "state-dir = '/srv/state'")
    drop_in = "/etc/systemd/system/rocprofd.service.d/state.conf"
    node.write(drop_in, "[Service]\nReadWritePaths=/srv/state\n")
    node.run(f"systemctl daemon-reload; {CHECK}; systemctl restart rocprofd")
    node.run("systemctl reload rocprofd; test -d /srv/state/sessions")


def check_a_bad_file_under_a_job(node: Node, job: Process) -> None:
    configure(node, "disk-quota = 8")
    node.error("systemctl reload rocprofd")
    began = float(node.file("/proc/uptime").read_text().split()[0])
    node.error("systemctl restart rocprofd")

    # Beyond the five starts that systemd allows by default, and not in a tight loop.
    def failures() -> int:
        job.tell("dispatch relu 100")
        return journal(node, "err").count("add a unit")

    wait_until(lambda: failures() > 12)
    assert float(node.file("/proc/uptime").read_text().split()[0]) - began > 10
    assert node.show("rocprofd.socket", "ActiveState") == "active"
    start_job(node).finish()
    configure(node, "disk-quota = '8GB'")
    node.run("systemctl restart rocprofd")


@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_the_service_outlasts_an_operators_mistakes(
    cluster: Cluster, packages: Path, suite: str
) -> None:
    node = boot(cluster, packages, suite)
    follow(node, "Install")
    check_reading_from_outside(node)
    job = start_job(node)
    check_recording(node, job)
    check_a_deleted_user_and_a_reload(node)
    check_what_the_unit_cannot_use(node)
    check_a_bad_file_under_a_job(node, job)
    check_recording(node, job)

    node.run("systemctl kill --signal=KILL rocprofd")
    check_recording(node, job)
    job.finish()
    assert job.stderr == ""


def test_the_rpm_installs_upgrades_and_removes_the_service(
    cluster: Cluster, packages: Path
) -> None:
    node = boot(cluster, packages, "trixie")
    node.run(f"{RPM}; systemctl is-enabled rocprofd; systemctl is-active rocprofd")
    job = start_job(node)
    check_recording(node, job)

    configure(node, "retention = '1d'")
    daemon = node.show("rocprofd", "MainPID")
    node.run(RPM)
    assert node.show("rocprofd", "MainPID") not in (daemon, "0")
    assert "'1d'" in node.file(CONFIGURATION).read_text()
    check_recording(node, job)

    node.run("rpm --erase rocprofd rocprofd-client")
    assert node.show("rocprofd", "ActiveState") == "inactive"
    assert not node.file("/usr/lib/rocprofd").exists()
    job.tell("dispatch relu 1")
    job.finish()


def test_the_tarball_records_where_nothing_is_installed(cluster: Cluster, packages: Path) -> None:
    node = boot(cluster, packages, "trixie")
    program = PROGRAM.removeprefix(ON_GPU)
    node.run(f"echo dispatch relu 3 | {ON_GPU} /opt/gpu/bin/rocprofctl run -o a.rocap -- {program}")
    node.receive("/root", packages / "rocprofctl")
    assert "relu" in node.run("./rocprofctl report a.rocap")
