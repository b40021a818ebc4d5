"""What the descriptors of proto/ say, a line for each thing that a peer or a file relies on."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2


def _enum(scope: str, enum: Any) -> Iterator[str]:
    for value in enum.value:
        yield f"{scope}.{enum.name}.{value.name} = {value.number}"


def _message(scope: str, message: Any) -> Iterator[str]:
    name = f"{scope}.{message.name}"
    yield f"{name} is a message"
    for field in message.field:
        words = [field.type_name[1:] or field.Type.Name(field.type).removeprefix("TYPE_").lower()]
        if field.label == field.LABEL_REPEATED:
            words.insert(0, "repeated")
        elif field.proto3_optional:
            words.insert(0, "optional")
        elif field.HasField("oneof_index"):
            words.append(f"in {message.oneof_decl[field.oneof_index].name}")
        yield f"{name}.{field.name} = {field.number}: {' '.join(words)}"
    for nested in message.nested_type:
        yield from _message(name, nested)
    for enum in message.enum_type:
        yield from _enum(name, enum)


def _file(file: Any) -> Iterator[str]:
    for message in file.message_type:
        yield from _message(file.package, message)
    for enum in file.enum_type:
        yield from _enum(file.package, enum)
    for service in file.service:
        for method in service.method:
            request = "stream " * method.client_streaming + method.input_type[1:]
            response = "stream " * method.server_streaming + method.output_type[1:]
            yield f"{file.package}.{service.name}.{method.name}({request}) returns {response}"


def descriptors(root: Path) -> set[str]:
    with tempfile.NamedTemporaryFile() as output:
        protos = sorted(root.rglob("*.proto"))
        subprocess.run(["protoc", f"-I{root}", f"-o{output.name}", *protos], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    return {fact for file in files for fact in _file(file)}
