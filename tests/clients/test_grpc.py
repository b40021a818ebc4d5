"""The gRPC API, as a client in another language sees it."""

import importlib
import itertools
import signal

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from support.grpc_client import GrpcClient
from support.record_kinds import Kind
from support.runtime import DEFAULT
from support.waiting import wait_until

CALL = "hsa_queue_load_read_index_relaxed"
CALL_BYTES = 40
CALLS = {"kinds": [Kind.HSA_CALL], "operations": [CALL]}
BOTH = {"kinds": [Kind.HSA_CALL, Kind.KERNEL_DISPATCH], "operations": [CALL]}
AT_ONCE = {"watermark_bytes": 0}
# No test records this much, so only a flush or a stop delivers.
UNTIL_FLUSHED = {"watermark_bytes": 64 << 20}

pytestmark = pytest.mark.usefixtures("stubs")


@pytest.fixture
def client(product):
    product.start_daemon()
    client = GrpcClient(product)
    with client.channel:
        yield client


@pytest.fixture
def app(product, client):
    return product.interactive(DEFAULT.program("hsa_interactive"))


def events_of(responses):
    return [record for response in responses for record in response.records if record.kind < 32]


def names_of(responses):
    return [record.name for record in events_of(responses)]


def subscribe(client, session, **fields):
    """Returns the stream, once the daemon has answered with the capture's start."""
    stream = client.call("FetchRecords", id=session, follow=True, **fields)
    assert names_of([next(stream)]) == []
    return stream


def next_batch(stream):
    """The names in the next response that has any events."""
    return next(names for response in stream if (names := names_of([response])))


def await_stored(client, session, count):
    def stored():
        return client.call("GetSession", id=session).completeness.delivered == count

    wait_until(stored, f"{count} stored records")


def test_health_and_reflection_answer(client):
    standard = importlib.import_module("standard_services_pb2")
    check = client.channel.unary_unary(
        "/grpc.health.v1.Health/Check",
        standard.HealthRequest.SerializeToString,
        standard.HealthResponse.FromString,
    )
    for service in ("", "rocprofd.v1.Profiler"):
        assert check(standard.HealthRequest(service=service)).status == 1  # SERVING

    reflect = client.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
        standard.ReflectionRequest.SerializeToString,
        standard.ReflectionResponse.FromString,
    )
    questions = [
        standard.ReflectionRequest(list_services=""),
        standard.ReflectionRequest(file_containing_symbol="rocprofd.v1.Profiler"),
    ]
    listed, described = reflect(iter(questions))
    assert "rocprofd.v1.Profiler" in [service.name for service in listed.listing.services]
    [service] = FileDescriptorProto.FromString(described.files.descriptors[0]).service
    assert "FetchRecords" in [method.name for method in service.method]


def test_a_subscriber_gets_nothing_until_the_watermark(client, app):
    session = client.start({"watermark_bytes": 100 * CALL_BYTES}, **CALLS)
    stream = subscribe(client, session)
    app.tell("calls 99")
    await_stored(client, session, 99)
    app.tell("calls 1")
    assert next_batch(stream) == [CALL] * 100


def test_watermark_zero_delivers_each_record(client, app):
    stream = subscribe(client, client.start(AT_ONCE, **BOTH))
    for command, name in (("calls 1", CALL), ("dispatch relu 1", "relu"), ("calls 1", CALL)):
        app.tell(command)
        assert next_batch(stream) == [name]


def test_a_subscriber_and_a_flush_count_the_drops(client, app):
    session = client.start({"size_bytes": 4096, "policy": "POLICY_DISCARD"}, **CALLS)
    stream = subscribe(client, session)
    app.tell("calls 20000")
    [dropped] = client.call("FlushSession", id=session).dropped
    assert dropped > 0
    responses = []
    while not responses or responses[-1].dropped < dropped:
        responses.append(next(stream))
    client.call("StopSession", id=session)
    responses += stream
    assert len(events_of(responses)) + dropped == 20_000
    assert responses[-1].dropped == responses[-1].session.completeness.dropped == dropped


def test_flush_delivers_and_destroy_discards(client, app):
    kernels = {"kinds": [Kind.KERNEL_DISPATCH]}
    session = client.start(kernels | UNTIL_FLUSHED, UNTIL_FLUSHED, **BOTH)
    first, second = (subscribe(client, session, buffer=i) for i in range(2))
    app.tell("dispatch relu 2", "calls 3")
    offset = client.call("FlushSession", id=session, buffer=0).offsets[0]
    flushed = next(response for response in first if response.next_offset >= offset)
    assert names_of([flushed]) == ["relu"] * 2

    app.tell("dispatch vector_add 1")
    await_stored(client, session, 6)
    assert client.call("DestroyBuffer", id=session, buffer=0).buffers[0].destroyed
    rest = list(first)
    assert (names_of(rest), rest[-1].dropped) == ([], 1)

    app.tell("calls 1")
    client.call("StopSession", id=session)
    assert next_batch(second) == [CALL] * 4


def test_fetch_records_resumes_after_any_response(client, app):
    session = client.start(**BOTH)
    app.tell("dispatch relu 2")
    client.call("FlushSession", id=session)
    app.tell("calls 30000", "dispatch vector_add 2")  # A block of calls takes several responses.
    client.call("StopSession", id=session)
    whole = events_of(client.call("FetchRecords", id=session))
    assert len(whole) == 30_004

    pieces = []
    while not pieces or not pieces[-1].HasField("session"):
        offset = pieces[-1].next_offset if pieces else 0
        stream = client.call("FetchRecords", id=session, offset=offset)
        pieces.append(next(r for r in stream if r.records or r.HasField("session")))
        stream.cancel()
        assert len(events_of(pieces)) <= len(whole), "records came twice"
    assert len(pieces) > 4
    assert events_of(pieces) == whole
    assert [name for name in names_of(pieces) if name != CALL] == ["relu"] * 2 + ["vector_add"] * 2


def test_fetch_blocks_resumes_into_one_capture(client, app, product):
    session = client.start()
    data, offset = b"", 0
    for kernel in ("relu", "vector_add", "relu"):
        app.tell(f"dispatch {kernel} 2")
        *responses, last = client.call("FetchBlocks", id=session, offset=offset)
        data += b"".join(response.data for response in responses)
        offset = last.next_offset
    client.call("StopSession", id=session)
    data += b"".join(r.data for r in client.call("FetchBlocks", id=session, offset=offset))
    assert data == b"".join(r.data for r in client.call("FetchBlocks", id=session))
    capture = product.new_capture()
    capture.path.write_bytes(data)
    assert capture.kernel_calls() == {"relu": 4, "vector_add": 2}


def test_stuck_and_dead_subscribers_hold_nobody_up(client, app, product):
    session = client.start(AT_ONCE, **CALLS)
    never_read = subscribe(client, session)
    stopped, killed = (
        product.client("session", "fetch", session, "--follow", "-o", product.directory / name)
        for name in ("stopped", "killed")
    )
    for name in ("stopped", "killed"):
        wait_until(
            lambda: any(file.stat().st_size for file in product.directory.glob(f"{name}*")),
            "the subscription",
        )
    stopped.freeze()
    killed.send_signal(signal.SIGKILL)

    reader = subscribe(client, session)
    app.tell("calls 100000")  # As messages, many times the window.
    events = (record for response in reader for record in events_of([response]))
    assert sum(1 for _ in itertools.islice(events, 100_000)) == 100_000
    assert client.call("StopSession", id=session).completeness.complete
    assert list(events) == []
    assert len(events_of(never_read)) == 100_000


def test_bad_requests_get_clear_errors(client):
    session = client.start()
    code = grpc.StatusCode
    invalid_configs = {
        "not valid RE2": {"selector": {"name_regex": "("}},
        "record kind 31": {"trace": {"kinds": [31]}},
        "matches no HSA, HIP or RCCL function": {"trace": CALLS | {"operations": ["absent"]}},
        "above the buffer's size": {"buffers": [{"size_bytes": 4096, "watermark_bytes": 4097}]},
        "only one can take the rest": {"buffers": [{}, {}]},
    }
    cases = [
        ("StartSession", {"config": config}, code.INVALID_ARGUMENT, message)
        for message, config in invalid_configs.items()
    ] + [
        ("StopSession", {"id": "absent"}, code.NOT_FOUND, "no session 'absent'"),
        ("FetchRecords", {}, code.NOT_FOUND, "no session ''"),
        ("FlushSession", {"id": session, "buffer": 1}, code.INVALID_ARGUMENT, "there is no 1"),
        ("DestroyBuffer", {"id": session, "buffer": 7}, code.INVALID_ARGUMENT, "there is no 7"),
        ("FetchBlocks", {"id": session, "offset": 1 << 40}, code.OUT_OF_RANGE, "past the session"),
        ("FetchRecords", {"id": session, "offset": 1 << 40}, code.OUT_OF_RANGE, "past the session"),
    ]
    for method, fields, expected, message in cases:
        with pytest.raises(grpc.RpcError) as raised:
            list(client.call(method, **fields))
        assert raised.value.code() == expected, (method, fields)
        assert message in raised.value.details()


def test_code_objects_are_recorded_when_loaded_and_unloaded(product, client, runtime):
    created, destroyed = 1, 2
    program = product.interactive(runtime.program("hsa_interactive"))
    session = client.start()
    program.tell("dispatch relu 1", "reload", "dispatch relu 1")
    client.call("StopSession", id=session)
    records = [r for response in client.call("FetchRecords", id=session) for r in response.records]
    code = [record for record in records if record.kind == Kind.CODE_OBJECT]
    assert [(record.code_object.code_object_id, record.operation) for record in code] == [
        (1, created),
        (1, destroyed),
        (2, created),
    ]
    assert "kernels.hsaco" in code[2].name
    symbols = [record for record in records if record.kind == Kind.KERNEL_SYMBOL]
    assert [(each.name, each.kernel_symbol.code_object_id) for each in symbols] == [
        ("relu", 1),
        ("relu", 2),
    ]
