"""`hang` on eight ranks of the real RCCL: two nodes that Slurm names, ssh, and no session."""

import json
import re
import signal
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from support.cgroups import Cgroups
from support.network import Sshd
from support.process import Processes
from support.product import CLIENT
from support.rccl_job import RcclJob, installed_rccl
from support.slurm import allocate_nodes
from support.waiting import wait_until

NODES = ("n01", "n02")
AGE = r"for [\d.]+ s\."


def odd_ranks(stall):
    return [party["rank"] for party in stall["odd"]]


class Site:
    """What a user on a login node has."""

    def __init__(self, job, job_id, env, processes):
        self.job, self._id, self._env, self._processes = job, job_id, env, processes

    def hang(self, *flags, threshold="1s"):
        command = [CLIENT, "hang", "--job", self._id, f"--threshold={threshold}", "--timeout=1m"]
        client = self._processes.spawn([*command, *flags], self._env)
        client.wait()
        return client

    def answer(self):
        client = self.hang("--json")
        assert client.stdout, client.stderr
        (job,) = json.loads(client.stdout)["jobs"]
        return job

    def await_stalls(self, *expected):
        """Each is a cause, the odd ranks and the number of those that wait. Returns the text."""

        def outline(stall):
            return stall["cause"], odd_ranks(stall), len(stall["waiting"])

        def is_found():
            self.last = self.answer()
            return list(map(outline, self.last["collectives"])) == list(expected)

        try:
            wait_until(is_found, f"the stalls {expected}")
        finally:
            print(text := self.hang().stdout)
        assert self.last["verdict"] == "hung"
        return text


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        cgroups = stack.enter_context(closing(Cgroups()))
        public = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        processes = stack.enter_context(closing(Processes()))
        job = RcclJob(tmp_path_factory.mktemp("job"), processes, installed_rccl(), nodes=2, gpus=4)
        stack.callback(job.close)
        servers = []
        for name, node in zip(NODES, job.nodes):
            node.start_daemon()
            (public / name).mkdir()
            servers.append(stack.enter_context(closing(Sshd(public / name, node.runtime_dir))))
        servers[0].lead_to(NODES[1], servers[1])
        job_id, slurm = allocate_nodes(public / "slurm", processes, NODES)
        job.start(inside=cgroups.job(int(job_id)))
        job.tell("create world", "create other")
        # RCCL connects its ranks at their first operation.
        job.tell("AllReduce world 1", "AllReduce other 1")
        job.finish_collectives(2)
        yield Site(job, job_id, servers[0].env | slurm, processes)


# The ranks take long to start, so one test leads them through all of these in turn.


def an_idle_job_and_a_working_one_raise_no_alarm(site):
    job = site.job
    wait_until(lambda: site.answer()["verdict"] == "idle", "the job to be idle")
    job.tell("AllReduce world 1")
    job.finish_collectives()
    client = site.hang(threshold="1h")
    assert (client.status, "is healthy" in client.stdout) == (0, True), client.stdout


def a_rank_never_calls_while_others_work_on_the_side(site):
    job = site.job
    job.tell("AllReduce world 1048576", to=job.all_but(5))
    site.await_stalls(("never_called", [5], 7))
    job.tell("side_copy", "side_kernel relu")
    text = site.await_stalls(("never_called", [5], 7))
    sentences = rf"7 ranks are in AllReduce #3 \(4.00 MB\) {AGE} Rank 5 never called it; its last"
    assert re.search(sentences + " was #2.", text), text
    assert f"n02, pid {job.ranks[5].pid}" in text and "read" in text, text

    # Its checkpoint explains the wait, for as long as it is written.
    job.send("save", to=[5])
    wait_until(lambda: site.answer()["verdict"] == "healthy", "the checkpoint")
    (job.directory / "saved").touch()
    job.await_answers(of=[5])
    job.tell("group", "AllReduce world 1048576", to=[5])
    assert "Rank 5 called it, but never ended the group." in site.await_stalls(
        ("never_called", [5], 7)
    )
    job.tell("end_group", to=[5])


def all_are_inside(site):
    text = site.await_stalls(("all_inside", [], 8))
    assert re.search(rf"All 8 ranks are in AllReduce #3 \(4.00 MB\) {AGE} All its kernels", text)
    site.job.finish_collectives()


def a_minority_calls_something_else(site):
    job = site.job
    job.tell("AllReduce world 256", to=job.all_but(2, 6))
    job.tell("AllReduce world 512", to=[2])
    job.tell("AllGather world 32", to=[6])
    text = site.await_stalls(("mismatch", [2, 6], 6))
    assert "6 ranks are in AllReduce #4 (1.00 KB)" in text, text
    assert "Rank 2 called AllReduce #4 (2.00 KB) instead." in text, text
    assert "Rank 6 called AllGather #4 (1.00 KB) instead." in text, text
    job.finish_collectives()


def a_kernel_waits_behind_other_work(site):
    job = site.job
    job.tell("kernel spin_wait", to=[3])
    job.tell(*40 * ["AllReduce world 8"])
    text = site.await_stalls(("behind", [3], 7))
    assert "AllReduce #5 (32 B)" in text, text
    assert "Rank 3 called it, but its kernel waits behind spin_wait." in text, text
    job.release(kernel="spin_wait")
    job.finish_collectives(40)


def two_communicators_are_used_in_different_orders(site):
    job = site.job
    job.tell("AllReduce world 8", "AllReduce other 16", to=job.all_but(0))
    job.tell("AllReduce other 16", to=[0])
    text = site.await_stalls(("ordering", [0], 7), ("ordering", job.all_but(0), 1))
    assert "in different orders" in text and "Rank 0 is in AllReduce #2 (64 B) on comm" in text
    job.tell("AllReduce world 8", to=[0])
    job.finish_collectives(2)


def a_receive_has_no_send(site):
    job = site.job
    job.send("Send world 8 4", to=[1])
    job.tell("Recv world 8 1", to=[4])
    job.await_answers(of=[1])
    site.await_stalls(("all_inside", [], 2))
    # Any kernels will do to fill the rendezvous.
    job.tell("AllReduce other 1", to=job.all_but(1, 4))
    job.finish_collectives()
    job.tell("Recv world 8 1", to=[4])
    text = site.await_stalls(("never_called", [1], 1))
    assert re.search(rf"Rank 4 is in Recv #2 \(32 B\) {AGE} Rank 1 never called its Send", text)
    job.tell("Broadcast world 1", to=job.all_but(4))
    job.finish_collectives()


def a_rank_never_joins_and_then_dies(site):
    job = site.job
    job.send("create third", to=job.all_but(7))

    def cause():
        stalls = [each for each in site.answer()["collectives"] if each["call"] is None]
        return [(each["cause"], odd_ranks(each)) for each in stalls]

    wait_until(lambda: cause() == [("never_called", [7])], "the wait for rank 7")
    assert "Rank 7 never joined it." in site.hang().stdout
    job.ranks[7].send_signal(signal.SIGKILL)
    wait_until(lambda: cause() == [("unknown_ranks", [7])], "the death of rank 7")
    client = site.hang()
    assert "is hung" in client.stdout and "Rank 7 died." in client.stdout, client.stdout


def test_each_cause_is_named(site):
    an_idle_job_and_a_working_one_raise_no_alarm(site)
    a_rank_never_calls_while_others_work_on_the_side(site)
    all_are_inside(site)
    a_minority_calls_something_else(site)
    a_kernel_waits_behind_other_work(site)
    two_communicators_are_used_in_different_orders(site)
    a_receive_has_no_send(site)
    a_rank_never_joins_and_then_dies(site)


@pytest.mark.parametrize("read_index", ["early", "late"])
def test_the_operation_is_found_wherever_the_read_index_stands(tmp_path, processes, read_index):
    with closing(RcclJob(tmp_path, processes, installed_rccl(), nodes=1, gpus=2)) as job:
        (product,) = job.nodes
        product.node.read_index = read_index
        product.start_daemon()
        job.start()
        job.tell("create world", "AllReduce world 1", "kernel relu", "AllReduce world 2")
        job.tell("AllReduce world 3", "AllReduce world 4", "kernel relu", to=[0])
        job.release(2)

        def outline():
            client = product.client("--json", "hang", "--threshold=1s", "--timeout=1m")
            client.wait()
            stalls = json.loads(client.stdout)["jobs"][0]["collectives"]
            return [(s["cause"], s["call"]["sequence"], odd_ranks(s)) for s in stalls]

        wait_until(lambda: outline() == [("never_called", 3, [1])], "the wait for rank 1")
        job.tell("AllReduce world 3", "AllReduce world 4", to=[1])
        wait_until(lambda: [each[0] for each in outline()] == ["all_inside"], "both ranks")
