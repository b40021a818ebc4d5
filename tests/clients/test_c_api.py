"""librocprofd.so, against a real daemon and real programs."""

import signal

import pytest

from support.c_api import Driver, Status, records_of
from support.record_kinds import Kind
from support.runtime import DEFAULT
from support.waiting import wait_until

KB = 1 << 10
MB = 1 << 20
RING, DISCARD = 1, 2
RECORD_ARGUMENTS = 1
CALL = "hsa_queue_load_read_index_relaxed"
CALL_BYTES = 40
KERNELS = {"kinds": Kind.KERNEL_DISPATCH.bit}
CALLS = {"kinds": Kind.HSA_CALL.bit}
# No test records this much, so only a flush or a stop delivers.
UNTIL_FLUSHED = {"watermark_bytes": 64 * MB}
# The client does not depend on the runtime, so one is enough.
RUNTIME = DEFAULT


@pytest.fixture
def api(product):
    product.start_daemon()
    driver = Driver(product)
    driver.call("connect")
    return driver


@pytest.fixture
def app(product, api):
    return product.interactive(RUNTIME.program("hsa_interactive"))


def assert_match_the_device(records, node):
    logged = node.dispatches()
    assert [(r["name"], r["pid"], r["gpu_id"]) for r in records] == [
        (dispatch.kernel, dispatch.pid, dispatch.gpu_id) for dispatch in logged
    ]
    assert [record["end_ns"] - record["start_ns"] for record in records] == pytest.approx(
        [dispatch.duration_ns for dispatch in logged], rel=0.01, abs=100
    )


def stall_the_callback(api, app):
    """Blocks the callback, so that the daemon soon has nowhere to send records."""
    api.call("hold", buffer=0, held=True)
    app.tell("calls 1")
    api.await_batches()


def test_kernels_arrive_unasked_with_the_devices_times(api, app, node):
    api.start(KERNELS, pids=[app.pid])
    app.tell("dispatch relu 3", "dispatch vector_add 2")
    wait_until(lambda: api.count() == 5, "the kernels")
    assert not api.completeness()["ended"]
    api.call("session_stop", session=0)
    assert_match_the_device(api.records(), node)
    assert api.completeness() == {
        "ended": True,
        "complete": True,
        "produced": 5,
        "delivered": 5,
        "dropped": 0,
        "evicted": 0,
        "problems": "",
        "empty_reason": "",
        "deaths": "",
        "gpu_faults": "",
    }


def test_a_death_is_told(api, app):
    api.start(KERNELS)
    app.tell("exit 7")
    app.finish(7)
    api.call("session_stop", session=0)
    assert api.completeness()["deaths"].endswith("(hsa_interactive) exited with status 7.\n")


def test_a_batch_comes_at_each_watermark_flush_and_stop(api, app):
    api.start(CALLS | {"watermark_bytes": 100 * CALL_BYTES}, operations=[CALL])
    for total in (100, 200):
        app.tell("calls 99")
        wait_until(lambda: api.completeness()["delivered"] == total - 1, "the daemon to have them")
        assert api.count() == total - 100
        app.tell("calls 1")
        wait_until(lambda: api.count() == total, "the batch")
    app.tell("calls 7")
    api.call("buffer_flush", buffer=0)
    assert api.count() == 207
    api.call("buffer_flush", buffer=0)
    app.tell("calls 3")
    api.call("session_stop", session=0)
    api.call("session_stop", session=0)
    api.call("buffer_flush", buffer=0)
    assert [batch["count"] for batch in api.batches()] == [100, 100, 7, 3]


def test_each_buffer_gets_its_kinds_and_is_flushed_alone(api, app):
    symbols = {"kinds": Kind.KERNEL_SYMBOL.bit}
    both = Kind.HSA_CALL.bit | Kind.KERNEL_DISPATCH.bit
    api.start(CALLS | UNTIL_FLUSHED, symbols | UNTIL_FLUSHED, kinds=both, operations=[CALL])
    app.tell("calls 2", "dispatch relu 1")
    api.call("buffer_flush", buffer=0)
    assert api.names(0) == [CALL] * 2
    assert Kind.KERNEL_DISPATCH not in {record["kind"] for record in api.records(1)}
    api.call("buffer_flush", buffer=1)
    rest = [(record["kind"], record["name"]) for record in api.records(1)]
    assert rest == [(Kind.KERNEL_SYMBOL, "relu"), (Kind.KERNEL_DISPATCH, "relu")]


def test_options_choose_who_and_what(api, app, product):
    other = product.interactive(RUNTIME.program("hsa_interactive"))
    choices = [
        ({"pids": [other.pid]}, ["all_reduce"]),
        ({"name_regex": "hsa_inter", "gpus": ["0"], "kernel_include_regex": "^re"}, ["relu"] * 5),
        ({"name_regex": "no such program"}, []),
        ({"pids": [app.pid], "kernel_exclude_regex": "relu"}, ["vector_add"]),
        ({"kernel_ranges": [2, 2, 4, 0]}, ["relu"] * 3),
        ({"delay_ns": 3600 * 10**9}, []),
    ]
    for options, _ in choices:
        api.start(KERNELS, **options)
    app.tell("dispatch relu 5", "dispatch vector_add 1")
    other.tell("dispatch all_reduce 1")
    for i, (options, names) in enumerate(choices):
        api.call("session_stop", session=i)
        assert api.names(i) == names, options
    assert "start time" in api.completeness(5)["empty_reason"]


def test_wait_ends_with_the_duration_or_the_process(api, app):
    api.start(KERNELS, duration_ns=1_000_000)
    api.call("session_wait", session=0)
    assert api.completeness(0)["ended"]
    api.start(KERNELS | UNTIL_FLUSHED, pids=[app.pid])
    app.tell("dispatch relu 2", "exit 0")
    api.call("session_wait", session=1)
    assert api.names(1) == ["relu"] * 2


def test_a_request_id_starts_one_session(api):
    first = api.start(KERNELS, request_id="once")
    assert api.start(KERNELS, request_id="once") == first
    session = api.create(CALLS, request_id="once")
    assert first in api.error("session_start", Status.ALREADY_EXISTS, session=session)


def test_a_calls_arguments_have_names_types_and_values(api, app):
    api.start(CALLS, operations=["hsa_queue_create"], flags=RECORD_ARGUMENTS)
    api.start(CALLS, operations=["hsa_queue_create"])
    app.tell("queue")
    api.call("buffer_flush", buffer=0)
    api.call("buffer_flush", buffer=1)
    [call] = api.records(0)
    agent, size, *_ = call["arguments"]
    assert (agent["name"], agent["type"]) == ("agent", "hsa_agent_t")
    assert agent["value"] == hex(agent["raw"]) != "0x0"
    assert (size["name"], size["type"], size["value"]) == ("size", "uint32_t", str(size["raw"]))
    assert [record["arguments"] for record in api.records(1)] == [[]]


def test_a_small_buffer_streams_many_times_its_size(api, app, product):
    session = api.start(
        CALLS | {"capacity_bytes": 16 * KB, "policy": DISCARD, "counts_only": True},
        operations=[CALL],
    )
    for _ in range(60):
        app.tell("calls 500")
        api.call("buffer_flush", buffer=0)
    wait_until(lambda: int(product.show(session)["buffers"][0]["stored_bytes"]) == 0, "it to empty")
    api.call("session_stop", session=0)
    assert api.count() == 30_000
    assert api.completeness()["complete"]


@pytest.mark.parametrize("policy, loss", [(DISCARD, "dropped"), (RING, "evicted")])
def test_a_slow_callback_is_told_of_every_loss(api, app, policy, loss):
    small = {"capacity_bytes": 4 * KB, "policy": policy, "counts_only": True}
    api.start(CALLS | small, operations=[CALL])
    stall_the_callback(api, app)
    app.tell("calls 150000")
    # A flush waits only so long for the daemon to catch up.
    wait_until(lambda: api.completeness()["produced"] > 130_000, "the daemon")
    api.call("hold", buffer=0, held=False)
    api.call("buffer_flush", buffer=0)
    last = api.batches()[-1]
    assert last[loss] > 0
    assert api.count() + last["dropped"] + last["evicted"] == 150_001
    api.call("session_stop", session=0)
    account = api.completeness()
    assert (account["produced"], account[loss]) == (150_001, last[loss])
    assert account["complete"] == (policy == RING) == ("dropped" not in account["problems"])


def test_a_large_batch_comes_whole_in_parts(api, app):
    api.start(CALLS | UNTIL_FLUSHED | {"counts_only": True}, operations=[CALL])
    for total in (150_000, 300_000):  # In steps that the agent's ring has room for.
        app.tell("calls 150000")
        wait_until(lambda: api.completeness()["delivered"] > total - 20_000, "the daemon")
    api.call("buffer_flush", buffer=0)
    assert api.count() == 300_000
    assert len(api.batches()) > 1


def test_destroying_a_buffer_discards_what_was_not_flushed(api, app):
    api.start(KERNELS | UNTIL_FLUSHED, CALLS, operations=[CALL])
    app.tell("dispatch relu 1")
    api.call("buffer_flush", buffer=0)
    app.tell("dispatch vector_add 1")
    api.call("buffer_destroy", buffer=0)
    app.tell("dispatch all_reduce 1", "calls 2")
    api.call("session_stop", session=0)
    assert (api.names(0), api.names(1)) == (["relu"], [CALL] * 2)


def test_a_destroyed_session_leaves_nothing(api, app, product):
    api.start(KERNELS | UNTIL_FLUSHED)
    api.call("disconnect")
    app.tell("dispatch relu 1")
    api.call("session_destroy", session=0)
    assert api.batches() == []
    assert product.json("session", "list")["sessions"] == []
    wait_until(lambda: not any((product.state_dir / "sessions").iterdir()), "its files to go")
    wait_until(lambda: product.agent_state(app.pid) == "IDLE", "the agent to stop recording")


def test_a_dead_clients_session_ends(api, product):
    session = api.start(KERNELS)
    api.process.send_signal(signal.SIGKILL)
    assert product.await_end(session)["stop_reason"] == "STOP_REASON_CLIENT_GONE"


def test_a_dead_daemon_is_reported_and_its_successor_is_used(api, product):
    api.start(KERNELS)
    product.kill_daemon()
    assert "lost the daemon" in api.error("buffer_flush", Status.UNAVAILABLE, buffer=0)
    for call in ("session_wait", "session_stop", "session_destroy"):
        assert "lost the daemon" in api.error(call, Status.UNAVAILABLE, session=0)
    product.start_daemon()
    assert api.start(KERNELS)


def test_a_callback_cannot_wait_for_itself(api, app):
    api.start(KERNELS)
    waiting = [{"call": f"buffer_{verb}", "buffer": 0} for verb in ("flush", "destroy")]
    waiting += [{"call": f"session_{verb}", "session": 0} for verb in ("stop", "wait", "destroy")]
    looking = {"call": "session_get_completeness", "session": 0}
    api.call("nest", buffer=0, requests=[*waiting, looking])
    app.tell("dispatch relu 1")
    api.call("session_stop", session=0)
    [batch] = api.batches()
    *refused, allowed = batch["nested"]
    assert [answer["status"] for answer in refused] == [Status.IN_CALLBACK] * len(waiting)
    assert "use another thread" in refused[0]["error"]
    assert allowed["completeness"]["delivered"] == 1


def test_older_and_newer_structs_work(api, app):
    up_to_pid_count = 24
    api.start(KERNELS, size=up_to_pid_count, pids=[app.pid], name_regex="(lies beyond the size")
    app.tell("dispatch relu 1")
    api.call("session_stop", session=0)
    assert api.names() == ["relu"]
    up_to_produced = 24
    account = api.call("session_get_completeness", session=0, size=up_to_produced)["completeness"]
    assert (account["produced"], account["delivered"], account["problems"]) == (1, 0, None)
    assert "does not know" in api.error("session_create", Status.UNSUPPORTED, extension=1)
    assert "sizeof" in api.error("session_create", Status.INVALID_ARGUMENT, size=0)


def test_mistakes_are_named(api, product):
    absent = f"unix:{product.runtime_dir}/absent"
    assert "flags" in api.error("session_create", Status.UNSUPPORTED, flags=1 << 63)
    session = api.create()
    assert "no buffer" in api.error("session_start", Status.FAILED_PRECONDITION, session=session)
    api.call("buffer_create", session=session)
    assert "not been started" in api.error("buffer_flush", Status.FAILED_PRECONDITION, buffer=0)
    api.call("buffer_destroy", buffer=0)
    refusal = api.error("buffer_create", Status.INVALID_ARGUMENT, session=session, policy=9)
    assert "no policy 9" in refusal
    api.call("buffer_create", session=session)
    api.call("session_start", session=session)
    assert "only once" in api.error("session_start", Status.FAILED_PRECONDITION, session=session)
    assert "has started" in api.error("buffer_create", Status.FAILED_PRECONDITION, session=session)
    session = api.create(KERNELS, kernel_include_regex="(")
    assert "RE2" in api.error("session_start", Status.INVALID_ARGUMENT, session=session)
    assert "no daemon answers" in api.error("connect", Status.UNAVAILABLE, host=absent)


def test_a_capture_is_read_through_the_same_callback(api, app, product, node):
    session = product.start("--kernel-trace", "--hsa-trace")
    app.tell("dispatch relu 3", "calls 4")
    path = product.stop_and_fetch(session).path
    product.kill_daemon()

    whole = api.call("capture_read", path=str(path))
    records = records_of(whole["batches"])
    assert whole["completeness"]["complete"]
    assert whole["completeness"]["delivered"] == len(records)
    assert [record["name"] for record in records].count(CALL) == 4
    kernels = api.call("capture_read", path=str(path), **KERNELS)
    assert_match_the_device(records_of(kernels["batches"]), node)
    code = api.call("capture_read", path=str(path), kinds=Kind.CODE_OBJECT.bit)
    assert any("://" in record["name"] for record in records_of(code["batches"]))

    data = path.read_bytes()
    path.write_bytes(data[:-1])
    cut = api.call("capture_read", path=str(path))
    assert records_of(cut["batches"]) == records
    assert not cut["completeness"]["complete"] and "cut off" in cut["completeness"]["problems"]
    path.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert "damaged" in api.error("capture_read", Status.DATA_LOSS, path=str(path))
    path.unlink()
    assert str(path) in api.error("capture_read", Status.NOT_FOUND, path=str(path))
