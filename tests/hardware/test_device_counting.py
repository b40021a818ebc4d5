"""Hardware counters for whole GPUs, from a child of the daemon: in sessions, and for Prometheus."""

import os
import re
import signal
from pathlib import Path

import pytest

from support.counting import Counting, by_place, install_with_rocm7, is_counting
from support.process import children_of
from support.prometheus import scrape, values
from support.public_build import ALICE, BOB
from support.runtime import ROCM7
from support.waiting import wait_until

INTERVAL_NS = 20_000_000
WAVES = 4  # Of a dispatch of the test programs.
IOCTL = "ROCPROFD_VGPU_PROFILER_IOCTL"
UP = "rocprofd_gpu_counters_up"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return install_with_rocm7(tmp_path_factory.mktemp("prefix"))


@pytest.fixture
def counting(product, stubs, programs):
    product.programs = programs
    return Counting(product)


def start(counting, *names, **fields):
    return counting.start(None, *names, mode="MODE_DEVICE", interval_ns=INTERVAL_NS, **fields)


def start_without_agent(counting):
    command = counting.node.command(ROCM7.program("hsa_interactive"))
    program = counting.product.processes.spawn(command, counting.product.env)
    program.expect("ready")
    return program


def total(records, name):
    return sum(each.device_counts.sum for each in records if each.name == name)


def counter_children(daemon):
    return children_of(daemon, "rocprofd-counters")


@pytest.mark.parametrize("ioctl", ["", "packed"])
def test_all_that_a_program_without_the_agent_runs_is_counted(counting, product, node, ioctl):
    counting.use("gfx942")
    node.counts.append("relu=TCC_HIT:7+place,SQ_INSTS_VALU:5+place")
    product.env[IOCTL] = ioctl
    counting.start_daemon()
    program = start_without_agent(counting)
    program.tell("dispatch relu 3")
    session = start(counting, "SQ_WAVES", "SQ_INSTS_VALU", "TCC_HIT")
    for batch in (1, 2, 3):
        program.tell("dispatch relu 10")
        wait_until(lambda: total(counting.counts(session), "SQ_WAVES") == batch * 10 * WAVES)
    assert [each["pid"] for each in product.json("ps")["processes"]] == [program.pid]
    assert "libhsa" not in Path(f"/proc/{product.daemon.pid}/maps").read_text()
    program.tell("dispatch relu 10")
    records = counting.stop(session)

    for name, base in (("TCC_HIT", 7), ("SQ_INSTS_VALU", 5)):
        readings = [each for each in records if each.name == name]
        totals = [sum(column) for column in zip(*(r.device_counts.values for r in readings))]
        assert totals == [40 * value for value in by_place(base, readings[0].device_counts)]
        assert [r.end_ns for r in readings[:-1]] == [r.start_ns for r in readings[1:]]
    assert not is_counting(node) and counter_children(product.daemon) == []


def test_groups_take_turns_over_intervals_on_each_gpu(counting, node):
    node.gpus = 2
    counting.start_daemon()
    session = start(counting, "FLOPS")
    (plan,) = counting.api.call("GetSession", id=session).counting.plans

    def turns(gpu_id):
        counts = [r for r in counting.counts(session) if r.device_counts.gpu_id == gpu_id]
        return list({r.start_ns: r.device_counts.group for r in counts}.values())

    groups = len(plan.groups)
    assert groups > 1 and len(plan.gpu_ids) == 2
    for gpu_id in plan.gpu_ids:
        wait_until(lambda: len(turns(gpu_id)) > groups, "a round")
        assert turns(gpu_id)[:groups + 1] == [*range(groups), 0]


@pytest.mark.parametrize("ioctl, remedy", [("denied", "CAP_PERFMON"), ("absent", "amdgpu-dkms")])
def test_counts_of_waves_are_left_out_rather_than_given_as_zero(counting, node, ioctl, remedy):
    node.counts.append("relu=TCC_HIT:1000")
    counting.product.env[IOCTL] = ioctl
    counting.start_daemon()
    program = start_without_agent(counting)
    session = start(counting, "SQ_WAVES", "TCC_HIT")
    program.tell("dispatch relu 2")
    assert re.search(f"lacks the SQ block's counters: .*{remedy}", counting.problems(session))
    records = counting.counts(session)
    assert {each.name for each in records} == {"TCC_HIT"} and total(records, "TCC_HIT") == 2000


def test_a_node_without_aqlprofile_says_so(product, stubs):
    counting = Counting(product)
    counting.start_daemon()
    problems = counting.problems(start(counting, "SQ_WAVES"), stop=False)
    assert "install ROCm's hsa-amd-aqlprofile" in problems


@pytest.mark.parametrize("victim", ["child", "daemon", "client"])
def test_a_kill_leaves_the_counters_off_and_the_gpu_free(counting, product, node, victim):
    counting.start_daemon()
    program = start_without_agent(counting)
    session = start(counting, "SQ_WAVES", config={"stop_on_disconnect": True})
    assert is_counting(node)
    (child,) = counter_children(product.daemon)
    if victim == "child":
        os.kill(child, signal.SIGKILL)
        assert "died of signal 9" in counting.problems(session, stop=False)
    elif victim == "daemon":
        product.kill_daemon()
    else:
        counting.api.channel.close()
    counting.await_off()
    if victim == "daemon":
        counting.start_daemon()

    counting = Counting(product)
    session = start(counting, "SQ_WAVES", config={"wait_for_lease": True})
    wait_until(lambda: product.show(session)["state"].endswith("RUNNING"), "its turn")
    program.tell("dispatch relu 3")
    assert total(counting.stop(session), "SQ_WAVES") == 3 * WAVES
    program.finish()


def test_the_child_keeps_the_deadline_without_the_daemon(counting, product):
    counting.start_daemon("--counters-max-lease=4s")
    session = start(counting, "SQ_WAVES")
    product.daemon.freeze()
    counting.await_off()
    product.daemon.send_signal(signal.SIGCONT)
    assert "lease ended after 4.00 s" in counting.problems(session, stop=False)


class TestTenants:
    DEVICE = ("session", "start", "--pmc", "SQ_WAVES", "--pmc-mode=device", "--pmc-interval=20ms")

    def test_another_tenants_gpu_needs_the_operators_consent(self, counting, machine, product):
        product.start_daemon()
        machine.start_program(BOB)
        for request in (self.DEVICE, self.DEVICE[:4]):
            assert "another tenant is using GPU 0" in machine.ctl(ALICE, *request, status=1)
        product.kill_daemon()
        product.start_daemon("--counters-on-shared-gpus")
        machine.ctl(ALICE, "session", "stop", machine.ctl(ALICE, *self.DEVICE))

    def test_counting_stops_when_one_arrives_and_shows_nothing_of_them(
        self, counting, machine, product
    ):
        product.start_daemon()
        hers = machine.start_program(ALICE, agent=False)
        session = machine.ctl(ALICE, *self.DEVICE)
        hers.tell("dispatch relu 1")
        wait_until(lambda: total(counting.counts(session), "SQ_WAVES") == WAVES, "her counts")
        machine.start_program(BOB, agent=False).tell("dispatch relu 100")
        assert "another tenant began to use GPU 0" in counting.problems(session, stop=False)
        assert total(counting.counts(session), "SQ_WAVES") == WAVES
        assert not is_counting(product.node)


class TestMonitoring:
    FLAGS = ("--metrics-listen=127.0.0.1:0", "--metrics-counters")

    def start(self, counting):
        counting.start_daemon(*self.FLAGS, "--metrics-counters-interval=50ms")
        self.address = counting.product.metrics_address
        self.await_up(*[1] * counting.node.gpus)

    def await_up(self, *wanted):
        wait_until(lambda: values(scrape(self.address), UP) == list(wanted), f"{UP} to be {wanted}")

    def test_it_gives_flops_bandwidth_and_occupancy(self, counting, product, node):
        """In each millisecond: 128 million operations, 64 MB read and 32 MB written."""
        cycles, slots = 1_700_000, 8 * 32
        node.counts.append(
            "relu=SQ_INSTS_VALU_FMA_F32:1000000,TCC_EA_RDREQ:1000000,TCC_EA_WRREQ:1000000,"
            f"SQ_WAVE_CYCLES:{cycles * slots // 4 // 2}"
        )
        self.start(counting)
        counting.start_program("relu=1ms").send("dispatch relu 100000")
        expected = {
            "rocprofd_gpu_flops_per_second": 128e9,
            "rocprofd_gpu_memory_read_bytes_per_second": 64e9,
            "rocprofd_gpu_memory_written_bytes_per_second": 32e9,
            "rocprofd_gpu_occupancy_ratio": 0.5,
        }

        def has_settled():
            page = scrape(self.address)
            return all(values(page, k) == pytest.approx([v], rel=0.1) for k, v in expected.items())

        wait_until(has_settled, "the planted rates")

    def test_it_gives_way_to_each_kind_of_session_and_comes_back(self, counting, product, node):
        node.gpus = 2
        self.start(counting)
        program = counting.start_program()

        session = counting.start(program, "SQ_WAVES")
        program.tell("dispatch relu 2")
        self.await_up(0, 1)
        assert values(scrape(self.address), "rocprofd_gpu_flops_per_second", gpu_id="0") == []
        assert [each.dispatch_counts.sum for each in counting.stop(session)] == [WAVES] * 2
        self.await_up(1, 1)

        session = product.start(f"-p{program.pid}", "--att")
        program.tell("dispatch relu 1")
        assert product.await_end(session)["completeness"]["complete"]
        self.await_up(1, 1)

        product.stop_daemon()
        assert not is_counting(node, 0) and not is_counting(node, 1)
        assert "rocprofd-cleanup" not in product.daemon.stderr
        program.finish()

    def test_it_replaces_a_child_that_dies(self, counting, product):
        self.start(counting)
        (child,) = counter_children(product.daemon)
        os.kill(child, signal.SIGKILL)
        wait_until(lambda: "died of signal 9" in product.daemon.stderr, "the warning")
        self.await_up(0)
        self.await_up(1)
