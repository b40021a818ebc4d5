"""The gRPC API, through Python stubs that are generated as docs/api.md says."""

import importlib
import shutil
import subprocess
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import symbol_database

from support.product import Product
from support.waiting import TIMEOUT_SECONDS

# Each channel gets a socket of its own, and a window that stays small enough for a test to fill.
CHANNEL_OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.http2.bdp_probe", 0)]


def generate_stubs(proto_root: Path, stubs: Path) -> None:
    stubs.mkdir(exist_ok=True)
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={stubs}", f"--grpc_out={stubs}"]
    protos = map(str, proto_root.rglob("*.proto"))
    subprocess.run(["protoc", f"-I{proto_root}", plugin, *outputs, *protos], check=True)


def _local_channel(product: Product) -> grpc.Channel:
    return grpc.insecure_channel(f"unix:{product.runtime_dir}/client.sock", CHANNEL_OPTIONS)


class GrpcClient:
    """One connection. The stubs must be on sys.path."""

    def __init__(self, daemon: Product | grpc.Channel) -> None:
        self.channel = daemon if isinstance(daemon, grpc.Channel) else _local_channel(daemon)
        self._messages = importlib.import_module("rocprofd.v1.profiler_pb2")
        services = importlib.import_module("rocprofd.v1.profiler_pb2_grpc")
        self._stub = services.ProfilerStub(self.channel)

    def methods(self) -> Any:
        return self._messages.DESCRIPTOR.services_by_name["Profiler"].methods

    def call(self, method: str, **fields: Any) -> Any:
        """Returns the response, or an iterator of them."""
        [request_type] = [each.input_type for each in self.methods() if each.name == method]
        request = symbol_database.Default().GetPrototype(request_type)(**fields)
        return getattr(self._stub, method)(request, timeout=TIMEOUT_SECONDS)

    def call_unless_gone(self, method: str, **fields: Any) -> None:
        """Makes a call about a session that another client may have deleted."""
        try:
            self.call(method, **fields)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise

    def start(self, *buffers: Any, **trace: Any) -> str:
        return str(self.call("StartSession", config={"buffers": buffers, "trace": trace}).id)
