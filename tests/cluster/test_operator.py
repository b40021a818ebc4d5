"""The operator's guide, as it is written, on three nodes under systemd and Slurm."""

import json
from pathlib import Path

from cluster.nodes import ROOTS
from cluster.site import GUIDE, Job, Site, errors_of, follow
from support import guide
from support.prometheus import parse_metrics, values
from support.waiting import wait_until

RELEASE = ROOTS / "0.1.0"
AGENT = "/usr/lib/librocprofd-agent.so"


def set_up(site: Site, packages: Path, page: Path) -> None:
    for node in site.gpu_nodes:
        node.receive("/root", *packages.glob("*.deb"))
        follow(node, "Install", page)
        follow(node, "Turn on metrics", page)
    for node in site.nodes:
        follow(node, "Give Slurm's jobs the agent", page)


def profile_and_check(site: Site, job: Job) -> None:
    wait_until(lambda: site.agent_states(job) == ["RECORDING"] * 2, "the job's agents")
    script = "\n".join(guide.blocks(GUIDE, "Profile a job")).replace("4711", job.id)
    profile = site.head.spawn(script)
    while profile.status is None:
        job.dispatch("relu", 50)
    assert "relu" in profile.finish()
    report = json.loads(site.head.run("rocprofctl --json report job.rocap"))
    assert {each["hostname"] for each in report["gpus"]} == {"gpu1", "gpu2"}

    metrics = parse_metrics(follow(site.head, "Check a node"))
    (seconds,) = values(metrics, "rocprofd_kernel_seconds_total", job_id=job.id, job_user="alice")
    assert seconds > 0.1
    wait_until(lambda: "alice" in follow(site.head, "See who left GPUs idle"), "the job's summary")


def check_that_no_task_fails(site: Site) -> None:
    def preloads(node: str, variables: str = "") -> str:
        export = f"--export=ALL,{variables}" if variables else ""
        task = site.srun(f"--nodelist={node} {export} sh -c 'echo \"$LD_PRELOAD\"'")
        task.finish()
        assert errors_of(task) == []
        return task.stdout.strip()

    assert preloads("gpu2") == AGENT
    assert preloads("gpu2", "ROCPROFD_AGENT=off") == ""
    assert preloads("cpu1") == ""


def test_a_new_site_profiles_a_job_and_purges_under_it(site: Site, packages: Path) -> None:
    set_up(site, packages, GUIDE)
    check_that_no_task_fails(site)
    job = site.start_job()
    profile_and_check(site, job)

    site.gpu_nodes[1].run("apt purge -y rocprofd rocprofd-client")
    assert not site.gpu_nodes[1].file("/var/lib/rocprofd").exists()
    job.finish_unharmed()
    site.start_job().finish_unharmed()


def test_an_upgrade_from_the_first_release_harms_no_job(site: Site, packages: Path) -> None:
    set_up(site, RELEASE, RELEASE / "operator.md")
    old_jobs = [site.start_job(), site.start_job()]
    wait_until(lambda: site.agent_states(old_jobs[0]) == ["RECORDING"] * 2, "the old agents")
    session = site.head.run(f"rocprofctl session start --job {old_jobs[0].id}").strip()
    old_jobs[0].dispatch("vector_add", 7)

    for node in site.gpu_nodes:
        node.run("rm ./*.deb")
        node.receive("/root", *packages.glob("*.deb"))
        upgrade = node.spawn("\n".join(guide.blocks(GUIDE, "Upgrade")))
        while upgrade.status is None:
            for job in old_jobs:
                job.dispatch("relu", 20)
        upgrade.finish()
    for node in site.nodes:
        follow(node, "After 0.1.0")
    for node in site.nodes:
        follow(node, "Give Slurm's jobs the agent")

    wait_until(lambda: site.agent_states(old_jobs[0]) == ["PASSIVE"] * 2, "the old agents")
    # The old daemons ended the session, and the new ones have it.
    site.head.spawn(f"rocprofctl --host gpu1,gpu2 session fetch {session} -o old.rocap").wait()
    report = json.loads(site.head.run("rocprofctl --json report old.rocap || [ $? = 3 ]"))
    assert {each["name"]: each["calls"] for each in report["kernels"]}["vector_add"] == 14

    check_that_no_task_fails(site)
    new_job = site.start_job()
    profile_and_check(site, new_job)
    for job in (*old_jobs, new_job):
        job.finish_unharmed()
