"""`rocprofctl jobs`, and how the daemon tells which job or pod a process is of."""

import json
import re
import signal

import pytest

from support.machine import ROOT
from support.public_build import ALICE, BOB
from support.runtime import DEFAULT
from support.waiting import wait_until

MB = 1 << 20
HOUR_NS = 3600 * 10**9
SHIPPED = "--flight-recorder"
SLUID = "sEKNKTV3WPV500"


def interactive():
    return DEFAULT.program("hsa_interactive")


def without_agent(product, *command, inside=(), kernel_times=()):
    on_node = product.node.command(*command, kernel_times=kernel_times)
    process = product.processes.spawn([*inside, *on_node])
    process.expect("ready")
    return process


def await_job(product, condition, *flags):
    def found():
        return next(filter(condition, product.json("jobs", *flags)["jobs"]), None)

    return wait_until(found, "the job's summary")


def test_a_job_adds_up_its_processes_and_tells_how_it_ended(product, node, cgroups):
    node.gpus = 2
    product.start_daemon(SHIPPED)
    times = ["relu=20ms", "vector_add=1ms"]
    first, second = (
        product.interactive(interactive(), times, {"ROCR_VISIBLE_DEVICES": gpu}, cgroups.job(77))
        for gpu in "01"
    )
    first.tell("dispatch relu 5", "dispatch vector_add 2")
    second.tell("dispatch relu 3")
    assert await_job(product, lambda job: job["running"] == 2)["state"] == "running"
    second.tell("exit 3")
    second.wait()
    first.finish()

    job = await_job(product, lambda job: job["succeeded"] + job["failed"] == 2)
    assert (job["kind"], job["job"], job["state"], job["gpus"]) == ("job", "77", "failed", 2)
    assert job["hosts"][0]["gpus"] == [0, 1]
    assert (job["first_failure"]["pid"], job["first_failure"]["exit_status"]) == (second.pid, 3)
    assert [(k["name"], k["calls"]) for k in job["kernels"]] == [("relu", 8), ("vector_add", 2)]
    logged_ns = sum(each.duration_ns for each in node.dispatches(include_internal=True))
    assert job["busy_gpu_hours"] * HOUR_NS == pytest.approx(logged_ns, rel=0.1)
    assert job["held_gpu_hours"] == pytest.approx(job["busy_gpu_hours"] + job["idle_gpu_hours"])
    assert job["energy_joules"] == pytest.approx(90 * 3600 * job["held_gpu_hours"], rel=0.01)
    assert not job["busy_is_sampled"] and not job["shared_gpu"]
    assert re.search(r"^job 77 .* exit 3 +hsa_interactive +relu$", product.ctl("jobs"), re.M)
    assert product.json("jobs", "--since=1ms")["jobs"] == []
    assert "--since takes" in product.error("jobs", "--since=soon", status=2)


@pytest.mark.parametrize("flags", [[SHIPPED], []])
def test_without_agents_the_hoarder_ranks_above_the_worker(product, cgroups, flags):
    product.start_daemon(f"--kubelet-log-dir={cgroups.kubelet_log_dir}", *flags)
    worker = without_agent(product, interactive(), kernel_times=["spin_wait=forever"])
    worker.tell("submit spin_wait 1")
    holder = without_agent(product, DEFAULT.program("hsa_hold"), "64", inside=cgroups.pod("nb"))

    def ranked():
        jobs = product.json("jobs")["jobs"]
        return jobs if len(jobs) == 2 and (jobs[1]["busy_share"] or 0) > 0.5 else None

    idle, busy = wait_until(ranked)
    assert (idle["kind"], idle["pod"]["name"], idle["busy_share"]) == ("pod", "nb", 0)
    assert 64 * MB <= idle["peak_vram_bytes"] < 70 * MB
    assert (busy["kind"], busy["hosts"][0]["pid"]) == ("process", worker.pid)
    assert busy["busy_is_sampled"] and busy["shared_gpu"] and idle["energy_joules"] > 0
    assert [job["kind"] for job in product.json("jobs", "--pod=default/nb")["jobs"]] == ["pod"]

    frame = product.json("top", "--frames=1", "--interval=100ms")
    (row,) = (each for each in frame["processes"] if each["pid"] == holder.pid)
    assert (row["gpu"], row["vram_bytes"]) == (0, idle["peak_vram_bytes"])
    assert frame["gpus"][0]["processes"] == 2

    worker.send_signal(signal.SIGKILL)
    ended = await_job(product, lambda job: job["state"] != "running")
    assert ended["first_failure"]["signal"] == signal.SIGKILL


def test_summaries_outlast_the_daemon(product, cgroups):
    product.start_daemon(SHIPPED)
    done, going, vanishing = (
        product.interactive(interactive(), inside=cgroups.job(job)) for job in (1, 2, 3)
    )
    for process in (done, going, vanishing):
        process.tell("dispatch relu 2")
    done.finish()
    before = await_job(product, lambda job: job["state"] == "done")
    product.stop_daemon()
    vanishing.finish()
    (product.state_dir / "jobs" / "damaged").write_text("\xff")
    product.start_daemon(SHIPPED)
    wait_until(lambda: product.agent_state(going.pid) == "RECORDING")
    product.ctl("session", "delete", product.start(f"--pid={going.pid}"))
    going.tell("dispatch relu 3")
    going.finish()
    after = await_job(product, lambda job: job["job"] == "2" and job["state"] == "done")
    assert (after["processes"], after["kernels"][0]["calls"]) == (1, 5)
    assert after["unobserved_ns"] > 0

    product.kill_daemon()
    product.start_daemon(SHIPPED)
    jobs = {job["job"]: job for job in product.json("jobs")["jobs"]}
    assert (jobs["1"], jobs["2"], jobs["3"]["running"]) == (before, after, 0)


def test_tenants_see_their_own(machine):
    machine.product.start_daemon(SHIPPED)
    hers, his = machine.start_program(ALICE), machine.start_program(BOB, agent=False)

    def pids(user):
        jobs = json.loads(machine.ctl(user, "--json", "jobs"))["jobs"]
        return {job["hosts"][0]["pid"] for job in jobs}

    wait_until(lambda: pids(ROOT) == {hers.pid, his.pid})
    assert (pids(ALICE), pids(BOB)) == ({hers.pid}, {his.pid})


def title(job):
    return ["bash", "-c", f'echo ready; exec -a "slurmstepd: [{job}.0]" cat']


def test_a_cgroup_that_is_named_by_sluid_gives_the_jobs_number(product, cgroups):
    step = f"hpc.slice/slurmstepd.scope/{SLUID}/step_0"
    product.start_daemon()
    # A task may give itself any title.
    for place, job in ((f"{step}/user/task_0", 666), (f"{step}/slurm", 4711)):
        stepd = product.processes.spawn([*cgroups.at(place), *title(job)])
        stepd.expect("ready")
        stepd.send("ok")
        stepd.expect("ok")
    task = product.interactive(interactive(), inside=cgroups.at(f"{step}/user/task_0"))
    (listed,) = product.json("ps")["processes"]
    assert (listed["job"], listed["job_sluid"]) == ("4711", SLUID)
    product.env["PATH"] = product.directory  # It has no Slurm.
    for name in ("4711", SLUID.lower()):
        assert len(product.json("ps", "--job", name)["processes"]) == 1
        session = product.start("--job", name)
        task.tell("dispatch relu 2")
        assert product.stop_and_fetch(session).kernel_calls() == {"relu": 2}
    assert "placement" not in product.ctl("doctor")


def test_doctor_says_whose_job_or_pod_cannot_be_told(product, cgroups):
    product.start_daemon(f"--kubelet-log-dir={product.directory}")
    nameless = cgroups.at(f"system.slice/slurmstepd.scope/{SLUID}/step_0/user/task_0")
    remedies = {
        "proctrack/cgroup": product.interactive(interactive(), env={"SLURM_JOB_ID": "5"}),
        "CgroupJobIdPaths=yes": product.interactive(interactive(), inside=nameless),
        "cgroup-root": product.interactive(interactive(), inside=cgroups.at("odd/kubepods/x")),
        "--kubelet-log-dir": product.interactive(interactive(), inside=cgroups.pod("train")),
    }
    checks = product.json("doctor")["checks"]
    details = [check["detail"] for check in checks if check["name"] == "placement"]
    for remedy, process in remedies.items():
        assert any(remedy in each and f"process {process.pid} " in each for each in details)
