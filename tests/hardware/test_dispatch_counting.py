"""Hardware counters for each dispatch, with the real aqlprofile's packets."""

import signal
from collections import Counter

import grpc
import pytest

from support import paths
from support.counting import Counting, by_place, is_counting
from support.product import CLIENT
from support.runtime import ROCM7, SYSTEM
from support.waiting import wait_until

SECOND = 10**9
WAVES = 4  # Of a dispatch of the test programs.
# Counters of each block. "cus" marks those that have only as many instances as there are CUs.
PLANTED = {
    "GRBM_GUI_ACTIVE": None,
    "SQ_INSTS_VALU": None,
    "SQ_WAVE_CYCLES": None,
    "TA_TA_BUSY": "cus",
    "TCP_TOTAL_CACHE_ACCESSES": "cus",
    "TCC_HIT": None,
    "TCC_MISS": None,
}
# The SQ block counts eight at once.
FLOATING = [
    f"SQ_INSTS_VALU_{operation}_F{bits}"
    for bits in (16, 32, 64)
    for operation in ("ADD", "MUL", "FMA", "TRANS")
]


@pytest.fixture
def counting(product, stubs):
    ROCM7.require()
    return Counting(product)


def sums(records, name):
    return [each.dispatch_counts.sum for each in records if each.name == name]


def check_countable(counting, program):
    session = counting.start(program, "SQ_WAVES", config={"wait_for_lease": True})
    wait_until(lambda: counting.product.show(session)["state"].endswith("RUNNING"), "its turn")
    counting.api.call("FlushSession", id=session)
    program.tell("dispatch relu 1")
    assert sums(counting.stop(session), "SQ_WAVES") == [WAVES]
    assert not is_counting(counting.node)


@pytest.mark.parametrize(
    "arch, xccs, cus, channels", [("gfx90a", 1, 4, 32), ("gfx942", 8, 2, 16), ("gfx950", 8, 2, 16)]
)
def test_planted_counts_come_back_for_each_dispatch_and_dimension(
    counting, node, arch, xccs, cus, channels
):
    counting.use(arch)
    # Above 32 bits, so that both registers of a counter matter.
    bases = {
        kernel: {name: (1 + k) * 10**10 + 10**6 * n for n, name in enumerate(PLANTED)}
        for k, kernel in enumerate(("relu", "vector_add"))
    }
    for kernel, planted in bases.items():
        counts = ",".join(f"{name}:{base}+place" for name, base in planted.items())
        node.counts.append(f"{kernel}={counts}")
    counting.start_daemon()
    program = counting.start_program()
    program.tell("dispatch relu 2")
    session = counting.start(program, "SQ_WAVES", *PLANTED)
    program.tell("submit relu 2", "submit vector_add 1", "queue", "dispatch relu 1")
    records = counting.stop(session)

    kernels = {r.dispatch.id: r.name for r in counting.records(session) if r.HasField("dispatch")}
    assert list(kernels.values()) == ["relu", "relu", "vector_add", "relu"]
    assert Counter((r.dispatch_counts.dispatch_id, r.name) for r in records) == Counter(
        (dispatch, name) for dispatch in kernels for name in ("SQ_WAVES", *PLANTED)
    )
    for record in records:
        counts = record.dispatch_counts
        assert counts.xccs == xccs and counts.sum == sum(counts.values)
        assert (counts.grid_x, counts.workgroup_x) == (256, 64)
        if record.name == "SQ_WAVES":
            assert counts.sum == WAVES
            continue
        base = bases[kernels[counts.dispatch_id]][record.name]
        assert counts.values == by_place(base, counts, cus if PLANTED[record.name] else None)
        if record.name == "TCC_HIT":
            assert (counts.instances, counts.engines) == (channels, 1)
    assert not is_counting(node)
    program.tell("dispatch relu 3")
    program.finish()
    assert len(node.dispatches()) == 9


def test_run_counts_from_the_first_dispatch_without_a_daemon(product, node):
    """One thread launches on each GPU in turn, and the kernels wait for each other."""
    node.gpus = 2
    node.counts.append("all_reduce=TCC_HIT:96")
    capture, _ = product.run(
        ROCM7.require().program("hsa_rendezvous"),
        "3",
        flags=["--pmc", "SQ_WAVES", "TCC_HIT"],
        rendezvous=["all_reduce=2"],
    )
    rows = capture.rows("counter_collection")
    counted = Counter((row["Counter_Name"], float(row["Counter_Value"])) for row in rows)
    assert counted == {("SQ_WAVES", WAVES): 6, ("TCC_HIT", 96): 6}
    assert not is_counting(node, 0) and not is_counting(node, 1)


def test_groups_take_turns_over_each_kernels_dispatches(counting, node):
    for k, kernel in enumerate(("relu", "vector_add")):
        counts = ",".join(f"{name}:{100 * k + n + 1}/wave" for n, name in enumerate(FLOATING))
        node.counts.append(f"{kernel}={counts}")
    counting.start_daemon()
    program = counting.start_program()
    session = counting.start(program, *FLOATING, turn_length=2)
    # If the kernels shared their turns, each would always get the same group.
    program.tell(*["dispatch relu 2", "dispatch vector_add 2"] * 2)
    records = counting.stop(session)
    groups = {r.dispatch_counts.dispatch_id: r.dispatch_counts.group for r in records}
    assert list(groups.values()) == [0, 0, 0, 0, 1, 1, 1, 1]
    for n, name in enumerate(FLOATING):
        assert sums(records, name) == [WAVES * (n + 1)] * 2 + [WAVES * (n + 101)] * 2
    (plan,) = counting.api.call("GetSession", id=session).counting.plans
    assert all(plan.definitions[r.dispatch_counts.counter_id].name == r.name for r in records)


def test_a_level_is_accumulated(counting, node):
    node.counts.append("relu=SQ_LEVEL_WAVES:4000")
    counting.start_daemon()
    program = counting.start_program()
    fine, coarse = (f"accumulate(SQ_LEVEL_WAVES,{res}_RES)" for res in ("HIGH", "LOW"))
    for name, expected in ((fine, 4000), (coarse, 1000)):
        session = counting.start(program, name, "SQ_LEVEL_WAVES", "SQ_WAVES")
        program.tell("dispatch relu 1")
        counted = {each.name: each.dispatch_counts.sum for each in counting.stop(session)}
        assert counted == {name: expected, "SQ_LEVEL_WAVES": 0, "SQ_WAVES": WAVES}
    with pytest.raises(grpc.RpcError, match="both resolutions"):
        counting.start(program, fine, coarse)


def test_only_chosen_dispatches_are_counted_and_nothing_runs_beside_them(counting, node):
    counting.start_daemon()
    program = counting.start_program("relu=20ms", "vector_add=5ms")
    chosen = {"kernel_include_regex": "relu", "kernel_iterations": [{"first": 2, "last": 3}]}
    session = counting.start(program, "SQ_WAVES", trace=chosen)
    for _ in range(4):
        program.tell("submit relu 1", "queue", "submit vector_add 1", "queue")
    wait_until(lambda: len(node.dispatches()) == 8, "all the kernels")
    records = counting.stop(session)
    assert [(r.dispatch_counts.dispatch_id, r.dispatch_counts.sum) for r in records] == [
        (3, WAVES),
        (5, WAVES),
    ]


@pytest.mark.parametrize("ring", ["early", "late", "vram"])
def test_the_packets_of_many_threads_and_of_a_graph_are_all_run_and_counted(counting, node, ring):
    """The packet that enables a queue moves those behind it."""
    node.ring_in_vram = ring == "vram"
    node.read_index = "running" if node.ring_in_vram else ring
    counting.start_daemon()
    session = counting.start(None, "SQ_WAVES", trace={"kinds": ["KIND_HIP_CALL"]})
    counting.product.spawn(ROCM7.program("hip_graph")).finish()
    counting.product.spawn(ROCM7.program("hsa_threads"), "2").finish()
    account = counting.api.call("StopSession", id=session).completeness
    records = counting.records(session)
    dispatches = {(r.pid, r.dispatch.id): r for r in records if r.HasField("dispatch")}
    assert len(dispatches) == len(node.dispatches()) > 40
    # Those that share a signal have no times.
    assert all(each.status == 0 or each.name == "vector_add" for each in dispatches.values())
    counted = [r for r in records if r.HasField("dispatch_counts")]
    given_up = sum(process.counting.given_up for process in account.processes)
    assert len(counted) + given_up == len(dispatches) and given_up < len(counted)
    for record in counted:
        launch = dispatches[record.pid, record.dispatch_counts.dispatch_id].dispatch
        assert record.dispatch_counts.sum == -(-launch.grid_x // launch.workgroup_x) * -(
            -launch.workgroup_x // 64
        )
    nodes = [each.dispatch for each in dispatches.values() if each.dispatch.graph_id]
    assert nodes and all(each.hip_correlation_id and each.graph_node for each in nodes)


def test_a_queue_whose_index_is_stored_is_left_alone(counting, node):
    counting.start_daemon()
    program = counting.product.interactive(ROCM7.program("hsa_producer"))
    session = counting.start(program, "SQ_WAVES")
    program.tell(*["launch-and-wait store table relu"] * 2)
    assert "stores a queue's write index" in counting.problems(session)
    assert len(node.dispatches()) == 2 and counting.counts(session) == []
    program.finish()


def test_kernels_that_wait_for_each_other_are_let_through(counting, node):
    counting.start_daemon()
    program = counting.start_program(rendezvous=["all_reduce=2"])
    session = counting.start(program, "SQ_WAVES", serialize_timeout_ns=SECOND)
    program.tell("submit all_reduce 1", "queue", "dispatch all_reduce 1")
    problems = counting.problems(session)
    assert "1 dispatch that include another kernel" in problems and "ran 1 dispatch" in problems
    assert [each.status for each in counting.counts(session)] == [4]
    program.finish()


def test_counting_goes_on_when_the_program_restarts_the_runtime(counting):
    counting.start_daemon()
    program = counting.start_program()
    session = counting.start(program, "SQ_WAVES")
    program.tell("dispatch relu 1", "restart", "dispatch relu 2")
    program.finish()
    assert sums(counting.stop(session), "SQ_WAVES") == [WAVES] * 3


def test_a_program_without_aqlprofile_runs_on_and_the_session_says_why(counting):
    counting.start_daemon()
    program = counting.product.interactive(SYSTEM.program("hsa_interactive"))
    session = counting.start(program, "SQ_WAVES")
    program.tell("dispatch relu 2")
    assert "install ROCm's hsa-amd-aqlprofile" in counting.problems(session, stop=False)
    assert program.finish() == "ready\nok\n" and program.stderr == ""


def test_the_c_example_counts(counting, node, processes):
    node.counts.append("relu=TCC_HIT:1000+place")
    counting.start_daemon()
    program = counting.start_program()
    command = [paths.BIN / "counters", str(program.pid), "2", "sq_waves", "TCC_HIT"]
    example = processes.spawn(command, counting.product.env)
    wait_until(lambda: "counting in session" in example.stderr, "its session")
    program.tell("dispatch relu 5")
    hits = [1000 + 100 * channel for channel in range(32)]
    assert sorted(example.finish().splitlines()) == [
        f"dispatch {dispatch} {counted}"
        for dispatch in (1, 2)
        for counted in ("SQ_WAVES sum 4 max 2", f"TCC_HIT sum {sum(hits)} max {max(hits)}")
    ]


def test_bad_requests_are_refused_with_their_cause(counting):
    counting.start_daemon("--counters-max-lease=1min")
    for names, fields, cause in [
        ([], {}, "name some counters"),
        (["SQ_WAVS"], {}, "SQ_WAVES"),
        (["SQ_WAVES"], {"turn_length": 0}, "at least 1"),
        (["SQ_WAVES"], {"interval_ns": SECOND}, "--pmc-mode device"),
        (["SQ_WAVES"], {"mode": "MODE_DEVICE", "interval_ns": 1}, "10 ms to 60 s"),
        (["SQ_WAVES"], {"mode": "MODE_DEVICE", "max_dispatches": 1}, "for dispatch mode"),
        (["SQ_WAVES"], {"serialize_timeout_ns": 0}, "1 ms to 60 s"),
        (["SQ_WAVES"], {"trace": {"thread_trace": {}}}, "cannot overlap"),
        (["SQ_WAVES"], {"config": {"duration_ns": 61 * SECOND}}, "--counters-max-lease"),
    ]:
        with pytest.raises(grpc.RpcError) as refusal:
            counting.start(None, *names, **fields)
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert cause in refusal.value.details()


def test_one_lease_covers_counters_sampling_and_thread_trace(counting, product):
    counting.start_daemon()
    program = counting.start_program()
    session = counting.start(program, "SQ_WAVES")
    for flag in ("--att", "--pc-sampling"):
        refusal = product.error("session", "start", f"-p{program.pid}", flag)
        assert f"leased for counting for each dispatch by session {session}" in refusal
    counting.problems(session)
    product.start(f"-p{program.pid}", "--att")
    for mode in ("MODE_DISPATCH", "MODE_DEVICE"):
        with pytest.raises(grpc.RpcError, match="leased for thread trace"):
            counting.start(program, "SQ_WAVES", mode=mode)


class TestTenants:
    """Each tenant is a pod."""

    @pytest.fixture(autouse=True)
    def set_up(self, counting, cgroups):
        self.product, self.cgroups = counting.product, cgroups
        counting.node.gpus = 2
        counting.start_daemon()

    def start_program(self, pod, gpu):
        program = ROCM7.program("hsa_interactive")
        env = {"ROCR_VISIBLE_DEVICES": str(gpu)}
        return self.product.interactive(program, env=env, inside=self.cgroups.pod(pod))

    def start_session(self, pod):
        command = [*self.cgroups.pod(pod), CLIENT, "session", "start", "--pmc", "SQ_WAVES"]
        return self.product.processes.spawn(command, self.product.env).finish().strip()

    def test_counting_stops_when_another_arrives_on_its_gpu(self, counting):
        ours = self.start_program("ours", gpu=0)
        session = self.start_session("ours")
        self.start_program("theirs", gpu=1)
        ours.tell("dispatch relu 2")
        wait_until(lambda: len(counting.counts(session)) == 2, "the counts")
        self.start_program("theirs", gpu=0)
        ours.tell("dispatch relu 2")
        assert "another tenant began to use GPU 0" in counting.problems(session, stop=False)
        assert len(counting.counts(session)) == 2 and not is_counting(counting.node)
        ours.finish()

    def test_a_session_that_names_no_gpu_does_without_those_of_others(self, counting):
        self.start_program("theirs", gpu=0)
        session = self.start_session("ours")
        beside, alone = (self.start_program("ours", gpu) for gpu in (0, 1))
        alone.tell("dispatch relu 1")
        beside.tell("dispatch relu 1")
        assert "another tenant is using GPU 0" in counting.problems(session)
        assert [each.pid for each in counting.counts(session)] == [alone.pid]


class TestKilling:
    @staticmethod
    def begin(counting, **config):
        """Leaves the counters on, around a kernel that waits for a second one."""
        counting.start_daemon()
        program = counting.start_program(rendezvous=["all_reduce=2"])
        session = counting.start(program, "SQ_WAVES", config=config)
        program.tell("submit all_reduce 1")
        assert is_counting(counting.node)
        return program, session

    def test_the_program(self, counting):
        victim, session = self.begin(counting)
        victim.send_signal(signal.SIGKILL)
        assert "never delivered the counts of 1 dispatch" in counting.problems(session, stop=False)
        counting.await_off()
        check_countable(counting, counting.start_program())

    def test_the_client(self, counting):
        program, _ = self.begin(counting, stop_on_disconnect=True)
        counting.api.channel.close()
        counting.await_off()
        program.tell("queue", "dispatch all_reduce 1")
        check_countable(Counting(counting.product), program)
        program.finish()

    def test_the_daemon(self, counting, product):
        program, session = self.begin(counting)
        product.kill_daemon()
        counting.await_off()
        program.tell("queue", "dispatch all_reduce 1")
        counting.start_daemon()
        assert product.show(session)["counting"]["plans"][0]["names"] == ["SQ_WAVES"]
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        check_countable(counting, program)
        program.finish()


@pytest.mark.parametrize("is_busy", [False, True])
def test_counts_beside_another_busy_process_are_marked(counting, is_busy):
    counting.start_daemon()
    neighbour, program = counting.start_program("forever"), counting.start_program()
    if is_busy:
        neighbour.tell("submit relu 1")
    session = counting.start(program, "SQ_WAVES")
    program.tell("dispatch relu 3")
    assert ("kernels of another process" in counting.problems(session)) == is_busy
    assert [record.status for record in counting.counts(session)] == [4 * is_busy] * 3
