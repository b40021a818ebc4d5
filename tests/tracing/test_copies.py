"""Every copy and fill has its bytes and its direction, whoever makes it."""

from collections import Counter

import pytest

from support.ground_truth import TOLERANCE_NS
from support.grpc_client import GrpcClient
from support.record_kinds import Kind
from support.runtime import ALL_RUNTIMES, on

FILL_DEVICE = 6


def record(product, runtime, *kinds):
    """Returns the records of hip_copies, by kind."""
    product.node.gpus = 2
    product.start_daemon()
    client = GrpcClient(product)
    session = client.start(kinds=[Kind.MARKER, Kind.MEMORY_COPY, *kinds])
    product.spawn(runtime.program("hip_copies")).finish()
    assert client.call("StopSession", id=session).completeness.complete
    records = [r for response in client.call("FetchRecords", id=session) for r in response.records]
    return {kind: [r for r in records if r.kind == kind] for kind in Kind}


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize("kinds", [(), (Kind.KERNEL_DISPATCH,)], ids=["alone", "with kernels"])
def test_hips_copies_have_the_bytes_and_owners_that_it_was_given(product, runtime, stubs, kinds):
    records = record(product, runtime, *kinds)
    ends = {0: "host"} | {gpu["gpu_id"]: str(gpu["index"]) for gpu in product.json("gpus")["gpus"]}
    assert len(records[Kind.MARKER]) == 50
    for asked in records[Kind.MARKER]:
        moved = Counter()
        for copy in records[Kind.MEMORY_COPY]:
            if asked.start_ns <= copy.copy.submit_ns <= asked.end_ns:
                assert copy.status == 0 and copy.end_ns <= asked.end_ns + TOLERANCE_NS
                source = "fill" if copy.operation == FILL_DEVICE else ends[copy.copy.source_gpu_id]
                moved[source, ends[copy.copy.destination_gpu_id]] += copy.copy.bytes
        source, destination, size = asked.name.split()
        assert moved == {(source, destination): int(size)}, asked.name


def test_a_copy_by_a_kernel_has_that_dispatchs_id_and_times(product, runtime, stubs):
    records = record(product, runtime, Kind.KERNEL_DISPATCH)
    kernels = {
        r.dispatch.id: (r.start_ns, r.end_ns)
        for r in records[Kind.KERNEL_DISPATCH]
        if r.name.startswith(("__amd_rocclr_copy", "__amd_rocclr_fill"))
    }
    copies = {r.copy.dispatch_id: (r.start_ns, r.end_ns) for r in records[Kind.MEMORY_COPY]}
    by_an_engine = copies.pop(0)
    assert by_an_engine and kernels and copies == kernels
