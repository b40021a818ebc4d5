"""The commands of docs/guides/ml-engineer.md, on the example job."""

import re

from support import guide, paths
from support.waiting import wait_until

PAGE = guide.DOCS / "guides" / "ml-engineer.md"
EXAMPLE = paths.BIN / "rocprofd-example-job"


def follow(job, section, directory, replace=None):
    commands = guide.blocks(PAGE, section)
    return guide.start(job.processes, commands, directory, job.env, replace).finish()


def test_a_job_that_has_stopped(example_job, tmp_path):
    example_job.start(EXAMPLE, "0", "idle", "5")
    impatient = "hang --threshold 200ms --timeout 1m"

    def has_stalled():
        said = example_job.client(*impatient.split())
        stalled = r'"step 3" > "load_batch"\n(    .*\n)*7 ranks are in all'
        return said.wait() == 3 and re.search(stalled, said.stdout)

    wait_until(has_stalled, "the job to stall")
    said = follow(example_job, "It has stopped", tmp_path, {"hang --job": f"{impatient} --job"})
    hang, report = said.split("status 3\n")
    assert re.match(r"Job 4211 is hung.\n\nrank 5 .* is idle on the host", hang)
    assert "load_batch" in report and "compute_gradients" in report


def test_a_job_that_has_slowed(example_job, tmp_path):
    example_job.start(EXAMPLE, "10")
    for rank in example_job.ranks:
        rank.finish()
    example_job.client("snapshot", "--last", "all", "-o", tmp_path / "good.rocap").finish()
    example_job.restart()
    example_job.start(EXAMPLE, "0", "slow", "5", "0")
    example_job.await_steps(10)
    said = follow(example_job, "It has slowed", tmp_path)
    assert re.search(r"Straggler: .*rank 5.* take 30% longer", said)
    assert re.search(r"\+30(\.0)?%.*compute_gradients", said)
