"""The systemd units, the Helm chart and Slurm, each on an installed scratch machine."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support import guide, paths
from support.certificates import Authority
from support.process import run
from support.product import DAEMON, READY
from support.prometheus import parse_metrics, values
from support.public_build import ALICE
from support.runtime import skip_outside_ci
from support.scratch_machine import ADDRESS, HOSTNAME, HSA_PROGRAM, ScratchMachine
from support.slurm import start_slurm
from support.waiting import wait_until

CHART = paths.REPOSITORY / "deploy" / "helm" / "rocprofd"
GUIDE = guide.DOCS / "guides" / "operator.md"
SERVICE = paths.REPOSITORY / "systemd" / "rocprofd.service"
ON_GPU = ("rocprofd-vgpu", "--node=/run/gpu/node", "--kernel-time=2ms", "--")
AS_ALICE = ("setpriv", f"--reuid={ALICE}", f"--regid={ALICE}", "--clear-groups")


def need(*programs):
    for program in programs:
        if not shutil.which(program, path="/usr/sbin:/usr/bin"):
            skip_outside_ci(f"{program} is not installed")


@pytest.fixture
def machine(cgroups, processes):
    """An installed machine. It sees only earlier mounts, so the cgroups are made first."""
    made = ScratchMachine(processes)
    made.install()
    made.run("mkdir", "--mode=1777", "/run/gpu")
    return made


def setting(name):
    return re.search(rf"^{name}=(.*)", SERVICE.read_text(), re.M)[1]


def capabilities():
    lines = re.findall(r"^CapabilityBoundingSet=(.*)", SERVICE.read_text(), re.M)
    return [name.removeprefix("CAP_") for name in " ".join(lines).split()]


def start_service(machine, allowed):
    """The unit's command, with the capabilities that `allowed` names."""
    bounds = ",+".join(["-all", *allowed]).lower()
    limit = ["setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set={bounds}"]
    return machine.start(*ON_GPU, *limit, *setting("ExecStart").split(), until=READY)


def listed(machine, *inside):
    return json.loads(machine.run(*inside, "rocprofctl", "--json", "ps"))["processes"]


class TestSystemd:
    def test_the_units_are_valid_and_hardened(self, machine):
        need("systemd-analyze")

        def verify():
            units = ["rocprofd.service", "rocprofd.socket"]
            analysis = machine.spawn("systemd-analyze", "verify", "--recursive-errors=no", *units)
            return analysis.wait(), analysis.stdout + analysis.stderr

        assert verify() == (0, "")
        # At most 3.3 of 10, where a service without hardening has 9.6.
        machine.run("systemd-analyze", "security", "--offline=true", "--threshold=33", SERVICE)

        drop_ins = "/etc/systemd/system/rocprofd.service.d"
        machine.run("install", "-m644", "-Dt", drop_ins, "/usr/share/rocprofd/register-writes.conf")
        assert verify() == (0, "")
        machine.write(f"{drop_ins}/misspelt.conf", "[Service]\nProtectHom=yes\n")
        assert verify()[0] != 0

    def test_every_key_of_the_shipped_configuration_is_real(self, machine):
        path = "/etc/rocprofd/rocprofd.toml"
        machine.run(*setting("ExecReload").split())
        authority = Authority(machine.file("/run/ca"))
        node = authority.issue("node")
        for file in (authority.cert, node.cert, node.key):
            shutil.copy(file, machine.file("/etc/rocprofd"))
        text, uncommented = re.subn(r"^#(?=\S)", "", machine.file(path).read_text(), flags=re.M)
        assert uncommented > 10
        machine.write(path, text)
        machine.run(*setting("ExecReload").split())

    def test_its_capabilities_are_enough_and_those_for_proc_are_needed(self, machine):
        # To say why this process has no agent, the daemon must read its maps and its environment.
        tools = "HSA_TOOLS_LIB=/absent/librocprofd-agent.so"
        machine.run(*ON_GPU, "true")
        machine.spawn(*AS_ALICE, "env", tools, *ON_GPU, HSA_PROGRAM).expect("ready")

        def is_explained():
            return "only HSA_TOOLS_LIB names the agent" in machine.run("rocprofctl", "doctor")

        for only in ("SYS_PTRACE", "DAC_READ_SEARCH"):
            daemon = start_service(machine, [only])
            assert not is_explained(), only
            machine.stop(daemon)
        start_service(machine, capabilities())
        assert is_explained()

        app = machine.spawn(*AS_ALICE, *ON_GPU, "rocprofctl", "exec", "--", HSA_PROGRAM)
        app.expect("ready")
        (pid,) = wait_until(lambda: [p["pid"] for p in listed(machine) if p["agent_version"]])
        session = machine.run(*AS_ALICE, "rocprofctl", "session", "start", f"--pid={pid}").strip()
        app.tell("dispatch relu 3")
        stop = machine.spawn(*AS_ALICE, "rocprofctl", "--json", "session", "stop", session)
        assert json.loads(stop.finish())["completeness"]["delivered"] == "3"


@pytest.fixture
def helm():
    program = paths.CACHE / "helm" / "bin" / "helm"
    if not program.exists():
        skip_outside_ci("scripts/setup has not installed helm")
    return lambda *arguments: run(program, *arguments, cwd=paths.REPOSITORY)


def as_container(container, sources):
    """A prefix that gives a command the mounts and variables that the kubelet would."""
    steps = []
    for mount in container["volumeMounts"]:
        source, target = sources[mount["name"]], mount["mountPath"]
        mode = "ro" if mount.get("readOnly") else "rw"
        steps += [f"mkdir -p {source} {target}", f"mount --bind -o {mode} {source} {target}"]
    script = " && ".join([*steps, 'exec "$@"'])
    variables = [each for each in container.get("env", []) if "value" in each]
    given = [f"{each['name']}={each['value']}" for each in variables]
    return ["unshare", "--mount", "sh", "-c", script, "sh", "env", *given]


class TestHelm:
    def test_the_chart_passes_lint_with_everything_on_and_off(self, helm):
        on = "tls.secretName=s,metrics.podMonitor.enabled=true,workloadNamespaces={a,b}"
        on += ",hostPaths.rocm=/opt/rocm"
        for settings in (on, "metrics.enabled=false"):
            helm("lint", "--strict", CHART, "--set", settings)
        kinds = [each["kind"] for each in yaml.safe_load_all(helm("template", CHART, "--set", on))]
        assert kinds.count("PersistentVolumeClaim") == 2 and "PodMonitor" in kinds

    def test_the_chart_agrees_with_the_daemon_and_its_unit(self, helm):
        _, version = subprocess.check_output([DAEMON, "--version"], text=True).split()
        assert yaml.safe_load(helm("show", "chart", CHART))["appVersion"] == version
        assert yaml.safe_load(helm("show", "values", CHART))["capabilities"] == capabilities()

    def test_its_commands_run_and_one_directory_serves_a_pod(self, helm, machine, cgroups):
        (block,) = guide.blocks(GUIDE, "On Kubernetes")
        arguments = shlex.split(block.replace("\\\n", ""))[2:]
        rendered = helm("template", *arguments, "--set", "tls.secretName=tls")
        objects = {each["kind"]: each for each in yaml.safe_load_all(rendered)}
        spec = objects["DaemonSet"]["spec"]["template"]["spec"]
        assert spec["hostPID"] and spec["hostNetwork"]

        sources = {each["name"]: each.get("hostPath", {}).get("path") for each in spec["volumes"]}
        sources |= {"config": "/run/config", "tls": "/run/tls"}
        machine.write("/run/config/rocprofd.toml", objects["ConfigMap"]["data"]["rocprofd.toml"])
        Authority(machine.file("/run/tls")).issue("tls")
        workload_pod = cgroups.pod("train", "research", "train")
        shutil.copytree(cgroups.kubelet_log_dir, machine.file("/var/log"), dirs_exist_ok=True)

        (init,), (daemon,) = spec["initContainers"], spec["containers"]
        machine.run(*as_container(init, sources), *init["command"])
        command = [word.replace("$(HOST_IP)", ADDRESS) for word in daemon["command"]]
        beside_daemon = as_container(daemon, sources)
        machine.start(*beside_daemon, *ON_GPU, *command, until=READY)
        machine.run(*beside_daemon, *daemon["livenessProbe"]["exec"]["command"])

        machine.run("rm", "/usr/lib/librocprofd-agent.so")
        workload = yaml.safe_load((CHART.parents[1] / "kubernetes" / "workload.yaml").read_text())
        (volume,), (container,) = workload["spec"]["volumes"], workload["spec"]["containers"]
        claim = objects["PersistentVolumeClaim"]["metadata"]["name"]
        assert volume["persistentVolumeClaim"]["claimName"] == claim
        shared = {volume["name"]: objects["PersistentVolume"]["spec"]["hostPath"]["path"]}
        in_pod = [*workload_pod, *as_container(container, shared)]
        machine.spawn(*in_pod, *AS_ALICE, *ON_GPU, HSA_PROGRAM).expect("ready")

        def recorded_pods():
            processes = listed(machine, *beside_daemon)
            return [p["pod"] for p in processes if p["agent_state"] == "AGENT_STATE_RECORDING"]

        (pod,) = wait_until(recorded_pods, "the flight recorder")
        assert (pod["namespace"], pod["name"], pod["container"]) == ("research", "train", "train")

        def scraped_processes():
            page = machine.run("curl", "-s", f"http://{HOSTNAME}:9477/metrics")
            return values(parse_metrics(page), "rocprofd_workload_processes", pod="train")

        assert wait_until(scraped_processes) == [1]


def test_an_operator_follows_the_guide_and_profiles_a_slurm_job(machine, cgroups):
    need("slurmctld", "slurmd", "srun", "munged", "promtool", "curl")

    def follow(section, **replace):
        script = "\n".join(guide.blocks(GUIDE, section))
        for old, new in replace.items():
            assert old in script
            script = script.replace(old, new)
        return machine.spawn("env", "--chdir=/run/gpu", "bash", "-euo", "pipefail", "-c", script)

    machine.run("useradd", f"--uid={ALICE}", "--user-group", "alice")
    start_slurm(machine, cgroups.root)
    follow("Turn on metrics", systemctl=": systemctl").finish()
    start_service(machine, capabilities())
    machine.write("/run/prometheus.yml", *guide.blocks(GUIDE, language="yaml"))
    machine.run("promtool", "check", "config", "/run/prometheus.yml")

    srun = ["runuser", "--user=alice", "--", "srun", "--chdir=/", "--ntasks=1"]
    follow("Give Slurm's jobs the agent").finish()
    wait_until(lambda: "librocprofd-agent.so" in machine.run(*srun, "env"), "the plugin")

    def start_job():
        announce = ["sh", "-c", 'echo "$SLURM_JOB_ID" && exec "$@"', "sh"]
        task = machine.spawn(*srun, *announce, *ON_GPU, HSA_PROGRAM)
        job = task.read_line()
        task.expect("ready")
        return job, task

    def jobs_with_agents():
        return {each["job"] for each in listed(machine) if each["agent_version"]}

    (job, task), (other_job, other_task) = start_job(), start_job()
    wait_until(lambda: jobs_with_agents() == {job, other_job}, "both agents")

    def running_sessions():
        sessions = json.loads(machine.run("rocprofctl", "--json", "session", "list"))["sessions"]
        return [each["id"] for each in sessions if each["state"] == "SESSION_STATE_RUNNING"]

    profile = follow("Profile a job", **{"4711": job, "10s": "1h"})
    (session,) = wait_until(running_sessions, "the session")
    machine.run("rocprofctl", "session", "flush", session)
    task.tell("dispatch relu 3")
    other_task.tell("dispatch vector_add 2")
    machine.run("rocprofctl", "session", "stop", session)
    assert "relu" in profile.finish()
    report = json.loads(machine.run("rocprofctl", "--json", "report", "/run/gpu/job.rocap"))
    assert {kernel["name"]: kernel["calls"] for kernel in report["kernels"]} == {"relu": 3}

    metrics = parse_metrics(follow("Check a node").finish())
    labels = {"hostname": HOSTNAME, "gpu_id": "0", "job_id": job, "job_user": "alice"}
    (seconds,) = values(metrics, "rocprofd_kernel_seconds_total", **labels)
    assert seconds > 0.005
    task.finish()
    other_task.finish()


def test_slurms_plugin_loads_the_agent_as_rocprofctl_does_and_fails_no_task(machine, cgroups):
    need("slurmctld", "slurmd", "srun", "munged")
    start_slurm(machine, cgroups.root)
    machine.run("sh", "-c", *guide.blocks(GUIDE, "Give Slurm's jobs the agent"))

    def in_task(given):
        variables = [f"{name}={value}" for name, value in given.items()]
        task = machine.spawn("srun", "--quiet", ",".join(["--export=PATH", *variables]), "env")
        lines = task.finish().splitlines()
        assert not re.search("ld.so|spank|plugin", task.stderr)
        return dict(line.split("=", 1) for line in lines if re.match("LD_PRE|HSA_|ASAN_", line))

    others = {"LD_PRELOAD": "libm.so.6 libdl.so.2", "HSA_TOOLS_LIB": "/opt/%s $mine.so"}
    words = [f"{name}={value}" for name, value in others.items()]
    loaded = json.loads(machine.run("env", *words, "rocprofctl", "--json", "env"))
    del loaded["ROCPROFD_RUNTIME_DIR"]
    assert in_task(others) == loaded
    # A step inherits them from its batch script.
    assert in_task(loaded) == loaded
    assert in_task(loaded | {"ROCPROFD_AGENT": "Off"}) == loaded | others

    # As in a container that has only the place for the agent, and on a node without the package.
    machine.write("/usr/lib/librocprofd-agent.so", "")
    assert in_task(loaded) == loaded | others
    machine.run("rm", "-r", "/usr/lib/rocprofd", "/usr/share/rocprofd")
    assert in_task(others) == others


@pytest.mark.parametrize("engine", ["Docker", "enroot"])
def test_the_flags_for_a_container_mount_all_that_the_agent_needs(machine, engine):
    ask = ["env", "LD_PRELOAD=libm.so.6", "rocprofctl", "env", "--container", engine]
    # An engine would refuse to start with a mount that is missing.
    assert machine.run(*ask, status=1) == ""
    start_service(machine, capabilities())
    words = machine.run(*ask).split()
    flags = list(zip(words[::2], words[1::2], strict=True))
    mounts = [re.findall(r"/[^,:]+", value) for flag, value in flags if flag == "--mount"]
    variables = [value for flag, value in flags if flag == "--env"]
    assert len(mounts) + len(variables) == len(flags) and "libm" not in str(variables)

    # The container is a root of its own, from which both are gone until they are mounted.
    machine.run("mkdir", "/run/root")
    steps = ["mount --rbind / /run/root", "cd /run/root", "mount -t tmpfs none run/rocprofd"]
    steps += ["mount --bind /dev/null usr/lib/librocprofd-agent.so"]
    steps += [f"mount --bind -o ro {source} .{target}" for source, target in mounts]
    inside = ["unshare", "--mount", "sh", "-ec", "; ".join([*steps, 'exec chroot . "$@"']), "sh"]
    machine.spawn(*inside, "env", *variables, *ON_GPU, HSA_PROGRAM).expect("ready")
    wait_until(lambda: [p for p in listed(machine) if p["agent_version"]], "the agent")
