"""The real RCCL's operations, in captures, reports and exports."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.made_capture import MS, US, MadeCapture, gpu_id, json_of, rocprofctl
from support.perfetto_trace import ask_perfetto
from support.process import Processes
from support.rccl_job import RcclJob, installed_rccl
from support.record_kinds import Kind

MB = 1 << 20
FLOAT = 4


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two ranks, whose communicators are older than any session."""
    directory = tmp_path_factory.mktemp("job")
    with closing(Processes()) as processes:
        with closing(RcclJob(directory, processes, installed_rccl(), nodes=1, gpus=2)) as made:
            made.nodes[0].start_daemon("--flight-recorder")
            made.start(kernel_times=["[nr]ccl=2ms"], is_held=False)
            yield made


def calls_of(capture, process, *columns):
    rows = [row for row in capture.rows("collective_trace") if row["pid"] == str(process.pid)]
    return [(row["Function"], *(int(row[name]) for name in columns)) for row in rows]


def test_operations_are_numbered_tied_to_their_kernels_and_exported(job, tmp_path):
    product = job.nodes[0]
    job.tell("create first", "create second", "AllReduce first 1", "AllReduce first 1", "sync")
    session = product.start()
    job.tell("AllReduce first 1000", "refused first", "AllGather first 64")
    job.tell("ReduceScatter first 32", "Broadcast second 5", "AllToAll first 8")
    job.tell("group", "AllReduce first 2", "AllReduce second 3", "AllReduce first 4", "end_group")
    for rank in (0, 1):
        exchange = [f"Send first {10 + rank} {1 - rank}", f"Recv first {11 - rank} {1 - rank}"]
        job.send("group", *exchange, "end_group", "sync", to=[rank])
    job.await_answers(5)
    capture = product.stop_and_fetch(session)

    for rank, process in enumerate(job.ranks):
        assert calls_of(capture, process, "sequence", "bytes") == [
            ("AllReduce", 3, 4000),
            ("AllGather", 4, 2 * 64 * FLOAT),
            ("ReduceScatter", 5, 2 * 32 * FLOAT),
            ("Broadcast", 1, 20),
            ("AllToAll", 6, 2 * 8 * FLOAT),
            ("AllReduce", 7, 8),
            ("AllReduce", 2, 12),
            ("AllReduce", 8, 16),
            ("Send", 1, (10 + rank) * FLOAT),
            ("Recv", 1, (11 - rank) * FLOAT),
        ]
        places = calls_of(capture, process, "rank", "ranks", "data_type")
        assert {place[1:] for place in places} == {(rank, 2, 7)}

        # A group has one kernel for each communicator. The device's log has their times.
        logged = [each for each in product.node.dispatches() if each.pid == process.pid]
        logged = [each for each in logged if "nccl" in each.kernel]
        times = calls_of(capture, process, "kernel_start_ns", "kernel_end_ns")
        for (_, start, end), place in zip(times, [0, 1, 2, 3, 4, 5, 6, 5, 7, 7], strict=True):
            assert end - start == pytest.approx(logged[place - 8].duration_ns, abs=2000)
    first, second = (calls_of(capture, process, "communicator") for process in job.ranks)
    assert first == second and len({communicator for _, communicator in first}) == 2

    is_whole = "transfer_ns + waiting_ns = kernel_end_ns - kernel_start_ns"
    query = f"SELECT name, bytes, {is_whole} AS whole FROM collectives WHERE sequence = 4"
    rows = product.json("query", capture.path, query)["rows"]
    assert rows == 2 * [{"name": "AllGather", "bytes": 512, "whole": 1}]
    product.ctl("export", capture.path, "-f", "rocpd", "-o", tmp_path / "a.db")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        assert database.execute("SELECT count(*) FROM collectives").fetchone() == (20,)

    product.ctl("export", capture.path, "-f", "chrome", "-o", tmp_path / "a.json")
    events = json.loads((tmp_path / "a.json").read_text())["traceEvents"]
    gathers = [e for e in events if e.get("args", {}).get("Collective name") == "_allgather_base"]
    sizes = [(e["cat"], e["args"]["In msg nelems"], e["args"]["Out msg nelems"]) for e in gathers]
    assert sizes == 2 * [("kernel", 64, 128)]
    drawn = [event["ts"] for event in events if event["name"] == "AllGather 512 B"]
    assert drawn == [event["ts"] for event in gathers]

    snapshot = product.snapshot()
    assert ("AllGather", 4) in calls_of(snapshot, job.ranks[0], "sequence")


def test_rccl_trace_has_only_the_programs_calls_and_never_the_unique_id(job, tmp_path):
    product = job.nodes[0]
    session = product.start("--rccl-trace", "--arguments")
    job.tell("create traced", "AllToAll traced 8", "refused traced", "sync")
    capture = product.stop_and_fetch(session)

    calls = [row for row in capture.rows("rccl_api_trace") if row["pid"] == str(job.ranks[1].pid)]
    assert [(row["Domain"], row["Function"]) for row in calls] == [
        ("RCCL_API", name) for name in ("ncclCommInitRank", "ncclAllToAll", "ncclAllReduce")
    ]
    correlation = int(calls[1]["Correlation_Id"])
    assert calls_of(capture, job.ranks[1], "Correlation_Id") == [("AllToAll", correlation)]
    assert [row["kernels"] for row in capture.report()["collectives"]] == [2]
    query = "SELECT DISTINCT name, value FROM region_args WHERE name IN ('commId', 'nranks')"
    rows = product.json("query", capture.path, query)["rows"]
    arguments = {row["name"]: row["value"] for row in rows}
    assert arguments == {"commId": "0x0", "nranks": "2"}


def planted(tmp_path, late_rank=2, **fields):
    """Four ranks, whose transfers take 2 ms. Three wait 6 ms, and compute for 3 ms of that."""
    capture = MadeCapture(tmp_path / "made.rocap", gpus=4)
    defaults = {"operation": 1, "bytes": 256 * MB, "data_type": 9, "communicator": 77, "ranks": 4}
    for rank in range(4):
        process = capture.process(100 + rank, rank)
        skew = rank * 500 * MS  # No clock is shared.
        for step in range(1, 11):
            begin, end = skew + step * 10 * MS, skew + step * 10 * MS + 8 * MS
            is_late = rank == (step % 4 if late_rank is None else late_rank)
            start = end - 2 * MS if is_late else begin
            call = {"sequence": step, "launch_id": step, "rank": rank, "gpu_id": gpu_id(rank)}
            process.add(Kind.COLLECTIVE, start - US, start, **defaults | call | fields)
            process.kernel("ncclDevKernel_Generic", start, end, gpu=rank, hip_correlation_id=step)
            process.kernel("gemm", begin - MS, begin + 2 * MS, gpu=rank, queue_id=2)
            process.kernel("relu", begin + MS, begin + 3 * MS, gpu=rank, queue_id=3)
    return capture.write(records_per_block=7)


def test_the_report_parts_waiting_from_transfer_and_names_the_late_rank(tmp_path):
    path = planted(tmp_path)
    (row,) = json_of("report", path)["collectives"]
    assert row == {
        "name": "AllReduce",
        "bytes": 256 * MB,
        "data_type": "bfloat16",
        "ranks": 4,
        "kernels": 40,
        "total_ns": 10 * (3 * 8 + 2) * MS,
        "mean_transfer_ns": 2 * MS,
        "mean_waiting_ns": 4.5 * MS,
        "lacks_ranks": False,
        "bus_gb_per_s": pytest.approx(1.5 * 256 * MB / (2 * MS)),
        "overlap_ns": 10 * 3 * 3 * MS,
        "late": {"pid": 102, "rank": 2, "share": 1},
    }
    cells = "AllReduce 256 MB bfloat16 4 40 6.50 ms 2.00 ms 4.50 ms 201.33 34.6% rank 2 (100%)"
    assert cells in " ".join(rocprofctl("report", path).stdout.split())

    (row,) = json_of("report", path, "--rank=0,1")["collectives"]
    assert row["lacks_ranks"] and row["late"] is None
    assert "waiting for them counts as transfer" in rocprofctl("report", path, "--rank=0,1").stdout

    rocprofctl("export", path, "-f", "pftrace", "-o", tmp_path / "a.pftrace")
    waiting = "extract_arg(arg_set_id, 'debug.waiting_ns')"
    query = f"SELECT dur, {waiting}, count(*) FROM slice WHERE name = 'AllReduce 256 MB' GROUP BY 1"
    (rows,) = ask_perfetto(tmp_path / "a.pftrace", [query])
    # The timeline starts a slice a nanosecond after its launch.
    assert [tuple(row) for row in rows] == [(2 * MS - 1, 0, 10), (8 * MS - 1, 6 * MS, 30)]


def test_ranks_that_take_turns_are_not_called_late(tmp_path):
    (row,) = json_of("report", planted(tmp_path, late_rank=None))["collectives"]
    assert (row["late"], row["mean_waiting_ns"]) == (None, 4.5 * MS)


@pytest.mark.parametrize(
    "operation, factor, waits_for_all", [(2, 0.75, True), (4, 1, False), (10, 1, False)]
)
def test_each_operation_has_its_own_bus_factor(tmp_path, operation, factor, waits_for_all):
    (row,) = json_of("report", planted(tmp_path, operation=operation))["collectives"]
    assert (row["mean_waiting_ns"] is not None) == waits_for_all
    time = 2 * MS if waits_for_all else 6.5 * MS
    assert row["bus_gb_per_s"] == pytest.approx(factor * 256 * MB / time)


def test_other_libraries_collectives_are_known_by_name_and_users_add_theirs(tmp_path, monkeypatch):
    known = {
        "void vllm::cross_device_reduce_2stage<__hip_bfloat16, 8>(vllm::RankData*)",
        "void aiter::cross_device_reduce_1stage<__half, 4>(aiter::RankData*)",
        "void aiter::allgather_vec<__half, 8>(aiter::RankData*)",
        "void quickreduce::allreduce_prototype_twoshot<quickreduce::CodecQ4>(half const*)",
    }
    capture = MadeCapture(tmp_path / "made.rocap")
    process = capture.process()
    for place, name in enumerate([*known, "exchange_halos", "reduce_kernel"]):
        process.kernel(name, place * MS, place * MS + US)
    path = capture.write()

    def collectives(*flags):
        return {row["name"] for row in json_of("report", path, *flags)["collectives"]}

    assert collectives() == known
    assert collectives("--collective-kernels=halo") == known | {"exchange_halos"}
    monkeypatch.setenv("ROCPROFD_COLLECTIVE_KERNELS", "halo")
    assert collectives() == known | {"exchange_halos"}
    refusal = rocprofctl("report", path, "--collective-kernels=(", status=2).stderr
    assert "not a regular expression" in refusal
