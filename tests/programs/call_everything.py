"""Calls every RPC, about one session and one process, and prints each answer or refusal as JSON.

Usage: call_everything.py RUNTIME_DIR SESSION PID, from a folder that has the API's stubs.
"""

import importlib
import json
import sys
from typing import Any

import grpc
from google.protobuf import symbol_database


def requests_for(method: Any, session: str, pid: int) -> list[Any]:
    kind = symbol_database.Default().GetPrototype(method.input_type)
    fields = method.input_type.fields_by_name
    selectors: list[dict[str, Any]] = [{}, {"pids": [pid]}]
    if "id" in fields:
        return [kind(id=session)]
    if "config" in fields:
        return [kind(config={"selector": each}) for each in selectors] + [
            kind(config={"selector": each, "snapshot": {}}) for each in selectors
        ]
    return [kind(selector=each) for each in selectors] if "selector" in fields else [kind()]


def answer(stub: Any, method: Any, request: Any) -> str:
    try:
        response = getattr(stub, method.name)(request)
        text = "".join(map(str, response)) if method.name.startswith("Fetch") else str(response)
    except grpc.RpcError as refusal:
        return str(refusal)
    if method.name == "StartSession":
        fetch = importlib.import_module("rocprofd.v1.profiler_pb2").FetchRequest(id=response.id)
        text += "".join(map(str, stub.FetchRecords(fetch)))
    return text


def destroys(method: Any) -> bool:
    return str(method.name).startswith(("Delete", "Destroy"))


def main(runtime_dir: str, session: str, pid: str) -> None:
    messages = importlib.import_module("rocprofd.v1.profiler_pb2")
    services = importlib.import_module("rocprofd.v1.profiler_pb2_grpc")
    stub = services.ProfilerStub(grpc.insecure_channel(f"unix:{runtime_dir}/client.sock"))
    methods = messages.DESCRIPTOR.services_by_name["Profiler"].methods
    answers = {}
    for method in sorted(methods, key=destroys):
        requests = requests_for(method, session, int(pid))
        answers[method.name] = "".join(answer(stub, method, request) for request in requests)
    print(json.dumps(answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
