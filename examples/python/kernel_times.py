#!/usr/bin/python3
"""Prints each kernel of a running process as it finishes, until the process ends.

It needs python3-grpcio, and stubs made from the .proto files: those in proto/ of the source, or in
PREFIX/share/rocprofd/proto of an installation.

    mkdir stubs
    protoc -I proto --python_out=stubs --grpc_out=stubs \\
        --plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin proto/rocprofd/v1/*.proto
    PYTHONPATH=stubs /usr/bin/python3 kernel_times.py PID
"""

import argparse
import os
import sys

import grpc
from rocprofd.v1 import profiler_pb2, profiler_pb2_grpc, session_pb2

WORK_DONE = 0  # A dispatch with any other status has no times.


def print_kernels(profiler: profiler_pb2_grpc.ProfilerStub, pid: int) -> bool:
    """Returns whether the recording is complete."""
    config = session_pb2.SessionConfig(
        selector=session_pb2.Selector(pids=[pid]),
        trace=session_pb2.Trace(kinds=[session_pb2.KIND_KERNEL_DISPATCH]),
        buffers=[session_pb2.BufferConfig(watermark_bytes=0, free_when_delivered=True)],
        stop_on_disconnect=True,
    )
    session = profiler.StartSession(profiler_pb2.StartSessionRequest(config=config))
    print(f"recording in session {session.id}", file=sys.stderr)
    try:
        for batch in profiler.FetchRecords(profiler_pb2.FetchRequest(id=session.id, follow=True)):
            for record in batch.records:
                if record.HasField("dispatch") and record.status == WORK_DONE:
                    duration_ns = record.end_ns - record.start_ns
                    print(f"{duration_ns:12} ns  gpu {record.dispatch.gpu_id}  {record.name}")
            sys.stdout.flush()
            if batch.HasField("session"):  # The last batch brings the final account.
                session = batch.session
    finally:
        profiler.DeleteSession(profiler_pb2.DeleteSessionRequest(id=session.id))
    for problem in session.completeness.problems:
        print(problem, file=sys.stderr)
    return bool(session.completeness.complete)


def main() -> int:
    parser = argparse.ArgumentParser(description="Prints the kernel times of a running process.")
    parser.add_argument("pid", type=int)
    pid = parser.parse_args().pid
    runtime_dir = os.environ.get("ROCPROFD_RUNTIME_DIR") or "/run/rocprofd"
    with grpc.insecure_channel(f"unix:{runtime_dir}/client.sock") as channel:
        try:
            return 0 if print_kernels(profiler_pb2_grpc.ProfilerStub(channel), pid) else 3
        except grpc.RpcError as error:
            print(error.details(), file=sys.stderr)
            return 1


if __name__ == "__main__":
    sys.exit(main())
