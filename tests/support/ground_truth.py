"""Compares a capture with the virtual GPU's log of what it really ran."""

import bisect
import subprocess
from collections.abc import Collection, Iterable, Sequence

from support.product import Capture, Json
from support.virtual_node import LoggedDispatch

TOLERANCE_NS = 1000


def demangled(symbols: Iterable[str]) -> dict[str, str]:
    unique = sorted(set(symbols))
    command = ["c++filt", "--no-recurse-limit", "--no-verbose"]
    output = subprocess.run(command, input="\n".join(unique), capture_output=True, text=True)
    return dict(zip(unique, output.stdout.splitlines(), strict=True))


def assert_equals_log(
    capture: Capture, logged: Sequence[LoggedDispatch], sharing_signals: Collection[str] = ()
) -> None:
    """Requires every dispatch exactly once, with its name, GPU, queue, shape and times.

    Kernels whose dispatches share a signal may be untimed, and then have only the first three.
    """
    assert logged, "the device ran nothing"
    gpu_ids = {f"Agent {row['Node_Id']}": int(row["Gpu_Id"]) for row in capture.rows("agent_info")}
    names = demangled(dispatch.kernel for dispatch in logged)
    untimed = capture.rows("unfinished_trace")
    wrong = [r for r in untimed if r["Status"] != "untimed" or r["Name"] not in sharing_signals]
    assert wrong == []
    rows = capture.rows("kernel_trace") + untimed
    assert len(rows) == len(logged)
    assert len({(row["pid"], row["Dispatch_Id"]) for row in rows}) == len(rows)

    rows.sort(key=lambda r: (int(r["pid"]), int(r["Queue_Id"]), int(r["Dispatch_Id"])))
    for row, truth in zip(rows, sorted(logged, key=lambda d: (d.pid, d.queue_id))):
        if "Status" in row:
            place = int(row["pid"]), gpu_ids[row["Agent_Id"]], int(row["Queue_Id"]), row["Name"]
            assert place == (truth.pid, truth.gpu_id, truth.queue_id, names[truth.kernel])
            continue
        assert (
            int(row["pid"]),
            gpu_ids[row["Agent_Id"]],
            int(row["Queue_Id"]),
            row["Kernel_Name"],
            tuple(int(row[f"Grid_Size_{axis}"]) for axis in "XYZ"),
            tuple(int(row[f"Workgroup_Size_{axis}"]) for axis in "XYZ"),
        ) == (
            truth.pid,
            truth.gpu_id,
            truth.queue_id,
            names[truth.kernel],
            truth.grid,
            truth.workgroup,
        )
        assert abs(int(row["Start_Timestamp"]) - truth.start_ns) <= TOLERANCE_NS, (row, truth)
        assert abs(int(row["End_Timestamp"]) - truth.end_ns) <= TOLERANCE_NS, (row, truth)


def assert_steps_equal_log(steps: Json, logged: Sequence[LoggedDispatch]) -> None:
    """Each step of one process lasts from the end of one logged kernel to that of another."""
    ends = sorted(dispatch.end_ns for dispatch in logged)

    def place_of(ns: int) -> int:
        place = bisect.bisect_left(ends, ns - TOLERANCE_NS)
        assert ends[place] <= ns + TOLERANCE_NS
        return place

    first, *others = steps["each"]
    previous = place_of(int(first["start_ns"]) + first["duration_ns"])
    for step in others:
        place = place_of(int(step["start_ns"]) + step["duration_ns"])
        assert abs(step["duration_ns"] - (ends[place] - ends[previous])) <= 2 * TOLERANCE_NS
        previous = place
