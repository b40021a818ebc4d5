"""Asking `rocprofctl hang` until it says what a test waits for."""

import contextlib
import json
import re
from collections.abc import Callable

from support.process import Process
from support.product import Json, Product
from support.waiting import wait_until

# A busy machine may take any time to answer.
LONG_TIMEOUT = ("--timeout", "1m")
HANG = ("hang", "--threshold", "200ms", *LONG_TIMEOUT)


def ask(product: Product, *flags: str) -> Json:
    client = product.client("--json", *HANG, *flags)
    assert client.wait() in (0, 3), client.stderr
    return json.loads(client.stdout)


def groups_of(report: Json) -> list[Json]:
    return [group for job in report["jobs"] for group in job["groups"]]


def await_equal(look: Callable[[], object], expected: object) -> None:
    """Looks until it sees `expected`, and otherwise fails with what it saw last.

    One look is not enough: on a busy machine, a healthy process too may exceed our threshold.
    """
    seen: list[object] = []

    def is_equal() -> bool:
        seen[:] = [look()]
        return seen == [expected]

    with contextlib.suppress(TimeoutError):
        wait_until(is_equal)
    assert seen == [expected], f"{seen} is not {expected}"


def await_groups(ask_again: Callable[[], Json], *expected: tuple[str, list[int]]) -> list[Json]:
    """Waits for these states and ranks, in this order, and returns the groups."""
    groups: list[Json] = []

    def states() -> object:
        groups[:] = groups_of(ask_again())
        return tuple((group["state"], group["ranks"]) for group in groups)

    await_equal(states, expected)
    return groups


def await_state(product: Product, state: str, *flags: str) -> Json:
    """Waits for the state of the node's only process, which has no rank, and returns that."""
    [group] = await_groups(lambda: ask(product, *flags), (state, []))
    return group["processes"][0]


def await_text(client: Callable[[], Process], *patterns: str, status: int = 3) -> None:
    def what_it_lacks() -> object:
        process = client()
        assert process.wait() in (0, 3), process.stderr
        found = [re.search(pattern, process.stdout, re.M) for pattern in patterns]
        return None if process.status == status and all(found) else process.stdout

    await_equal(what_it_lacks, None)
