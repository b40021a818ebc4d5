"""Makes a program load the agent together with the libraries of tests/programs/stand_ins."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from support import paths
from support.ground_truth import TOLERANCE_NS
from support.product import AGENT, Capture

_FOLDER = paths.TEST_PROGRAMS / "stand_ins"
ROCM10 = _FOLDER / "librocm10.so"
ROCM10_QUEUE_USERS = _FOLDER / "librocm10_queue_users.so"
SDK = _FOLDER / "librocprofiler-sdk.so.1"
ROCPROFV3 = _FOLDER / "librocprofiler-sdk-tool.so"
REGISTERING_RUNTIME = _FOLDER / "libregistering_runtime.so"

# For each place that the SDK can have, the order of HSA_TOOLS_LIB that puts it there.
_ORDERS = {
    "registered": (REGISTERING_RUNTIME, AGENT),  # As with AMD's builds of the runtime.
    "last": (AGENT, SDK),
    "below": (SDK, AGENT),  # The agent has no way to come before it.
}

Variables = dict[str, str | Path]
Times = tuple[int, int]


def _tools(*libraries: Path) -> Variables:
    return {"HSA_TOOLS_LIB": " ".join(map(str, libraries))}


def rocm10(queues: str | None = None, table: str | None = None) -> Variables:
    """With `queues`, which is "described" or "counted", any program gets its queues that way."""
    variables = _tools(ROCM10, AGENT)
    if queues:
        variables |= {"LD_PRELOAD": ROCM10_QUEUE_USERS, "STAND_IN_QUEUES": queues}
    if table:
        variables["STAND_IN_AMD_TABLE"] = table
    return variables


@dataclass(frozen=True)
class Sdk:
    """One set-up of the stand-in for rocprofiler-sdk."""

    queues: str
    state: str
    place: str
    records: Path

    def variables(self, *tools_before: Path) -> Variables:
        return _tools(*tools_before, *_ORDERS[self.place]) | {
            "STAND_IN_SDK_QUEUES": self.queues,
            "STAND_IN_SDK_STATE": self.state,
            "STAND_IN_SDK_RECORDS": self.records,
        }

    def times(self, kind: str) -> list[Times]:
        """The times of each "dispatch" or "copy" that the SDK saw. Fails if it never loaded."""
        lines = map(str.split, self.records.read_text().splitlines())
        return [(int(start), int(end)) for each, start, end in lines if each == kind]


def times_in(capture: Capture, name: str) -> list[Times]:
    return [(int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in capture.rows(name)]


def _are_close(left: Times, right: Times) -> bool:
    return all(abs(one - other) <= TOLERANCE_NS for one, other in zip(left, right))


def assert_among(some: Sequence[Times], everything: Sequence[Times]) -> None:
    """Requires each of `some` to have a match of its own in `everything`."""
    unmatched = sorted(everything)
    for times in sorted(some):
        match = next((each for each in unmatched if _are_close(each, times)), None)
        assert match, f"nothing ran from {times[0]} to {times[1]}"
        unmatched.remove(match)


def assert_same_times(seen: Sequence[Times], truth: Sequence[Times]) -> None:
    assert len(seen) == len(truth), f"{len(seen)} records of {len(truth)}"
    assert_among(seen, truth)
