"""The C API, called through tests/programs/c_api_driver.cc."""

import enum
import json

from support import paths
from support.product import Json, Product
from support.waiting import wait_until


class Status(enum.IntEnum):
    OK = 0
    INVALID_ARGUMENT = 1
    NOT_FOUND = 2
    ALREADY_EXISTS = 3
    FAILED_PRECONDITION = 6
    UNSUPPORTED = 7
    UNAVAILABLE = 8
    DATA_LOSS = 9
    IN_CALLBACK = 10


def records_of(batches: list[Json]) -> list[Json]:
    return [record for batch in batches for record in batch["records"]]


class Driver:
    """A client process. Handles are numbered from 0, in the order of their creation."""

    def __init__(self, product: Product) -> None:
        self.process = product.processes.spawn([paths.TEST_PROGRAMS / "c_api_driver"], product.env)

    def call(self, call: str, expect: Status = Status.OK, **arguments: Json) -> Json:
        self.process.send(json.dumps({"call": call} | arguments))
        answer = json.loads(self.process.read_line())
        assert answer["status"] == expect, answer
        return answer

    def error(self, call: str, expect: Status, **arguments: Json) -> str:
        return str(self.call(call, expect, **arguments)["error"])

    def create(self, *buffers: Json, **options: Json) -> int:
        session = int(self.call("session_create", **options)["session"])
        for buffer in buffers:
            self.call("buffer_create", session=session, **buffer)
        return session

    def start(self, *buffers: Json, **options: Json) -> str:
        """Creates and starts a session, and returns its id."""
        session = self.create(*buffers, **options)
        self.call("session_start", session=session)
        return str(self.call("session_id", session=session)["id"])

    def batches(self, buffer: int = 0) -> list[Json]:
        return list(self.call("batches", buffer=buffer)["batches"])

    def await_batches(self, buffer: int = 0) -> list[Json]:
        return wait_until(lambda: self.batches(buffer), "a batch")

    def records(self, buffer: int = 0) -> list[Json]:
        return records_of(self.batches(buffer))

    def names(self, buffer: int = 0) -> list[str]:
        return [record["name"] for record in self.records(buffer)]

    def count(self, buffer: int = 0) -> int:
        return sum(batch["count"] for batch in self.batches(buffer))

    def completeness(self, session: int = 0) -> Json:
        return self.call("session_get_completeness", session=session)["completeness"]
