"""What `report`, `diff` and the exports make of hardware counts, in captures that tests make."""

import csv
import re
import sqlite3

import pytest
from pytest import approx

from support import browser
from support import made_capture as made
from support.made_capture import MS, T0, US, json_of, rocprofctl
from support.made_counts import CUT_SHORT, NOT_ALONE, MadeCounts
from support.perfetto_trace import ask_perfetto
from support.record_kinds import Kind

# What an MI300X has and can move in 100 us.
CU_CYCLES = 304 * 210_000
HBM_BYTES = 532_480_000
TRAFFIC = [
    ["TCC_EA0_RDREQ", "TCC_EA0_RDREQ_32B", "TCC_BUBBLE", "SQ_WAVES"],
    ["TCC_EA0_WRREQ", "TCC_EA0_WRREQ_64B"],
]


def work(hbm=0.01, matrix=0.0, vector=0.0, **others):
    """The counts of 100 us at these shares of the peaks of HBM, of BF16 and of vector F32."""
    reads = int(hbm * HBM_BYTES / 128)
    return {
        "SQ_WAVES": 16384,
        "TCC_EA0_RDREQ": reads,
        "TCC_BUBBLE": reads,
        "SQ_INSTS_VALU_MFMA_MOPS_BF16": int(matrix * CU_CYCLES * 2048 / 512),
        "SQ_INSTS_VALU_FMA_F32": int(vector * CU_CYCLES),
    } | others


def kernels(path):
    return {kernel["name"]: kernel for kernel in json_of("report", path)["counters"]["kernels"]}


def rows(folder, name):
    with open(folder / name, newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def counts(tmp_path):
    return MadeCounts(tmp_path / "made.rocap")


@pytest.fixture
def traffic(tmp_path):
    """Two passes of a copy, whose waves are 0, 1, 2... in each place."""
    counts = MadeCounts(tmp_path / "made.rocap", ["SQ_WAVES", "FETCH_SIZE", "HBM_BYTES"], TRAFFIC)
    counts.process.symbol("copy", vgprs=8, sgprs=16, lds_bytes=100)
    reads = {"TCC_EA0_RDREQ": 1024, "TCC_BUBBLE": 1024, "SQ_WAVES": range(32)}
    counts.kernel("copy", 20 * US, reads | {"TCC_EA0_WRREQ": 512})
    return counts


class TestRealValues:
    """Counts that real GPUs gave for a kernel that copies 8,388,608 bytes in 16,384 waves."""

    NAMES = ["SQ_WAVES", "HBM_READ_BYTES", "HBM_WRITE_BYTES", "FETCH_SIZE", "L2CacheHit"]

    @staticmethod
    def second_dispatch(shared_data, architecture):
        table = rows(shared_data / "counters", f"vcopy_{architecture}.csv")
        numbers = [row for row in table if row["name"] != "Kernel_Name"]
        return {row["name"].removesuffix("_sum"): int(float(row["dispatch_1"])) for row in numbers}

    @pytest.mark.parametrize(
        "architecture, read, written, hits",
        [
            ("gfx90a", 8_389_504, 5_828_608, 34.7),
            ("gfx942", 8_403_136, 8_388_608, 33.3),
            ("gfx950", 8_398_336, 8_388_608, 33.8),
        ],
    )
    def test_give_its_waves_and_bytes(
        self, shared_data, tmp_path, architecture, read, written, hits
    ):
        real = self.second_dispatch(shared_data, architecture)
        if architecture == "gfx950":
            # That run did not count reads by their size. Their number tells it, and TCC_BUBBLE,
            # from which ROCm's file of 2025 takes it, does not.
            assert real["TCC_BUBBLE"] == 0
            real |= {"TCC_EA0_RDREQ_128B": real["TCC_EA0_RDREQ"], "TCC_EA0_RDREQ_64B": 0}
        counts = MadeCounts(tmp_path / "real.rocap", self.NAMES, architecture=architecture)
        counts.kernel("vecCopy", 7 * US, {name: real[name] for name in counts.counters})
        assert kernels(counts.write())["vecCopy"]["values"] == {
            "SQ_WAVES": 16384,
            "HBM_READ_BYTES": read,
            "HBM_WRITE_BYTES": written,
            "FETCH_SIZE": read / 1024,
            "L2CacheHit": approx(hits, abs=0.05),
        }

    def test_call_it_bandwidth_bound_on_an_mi300x(self, shared_data, counts):
        table = rows(shared_data / "counters", "vcopy_gfx942_rocm7.csv")
        second = [row for row in table if row["dispatch"] == "2"]
        real = {row["name"].removesuffix("_sum"): int(float(row["value"])) for row in second}
        counts.kernel("vecCopy", 6730, {name: real[name] for name in counts.counters})
        roofline = kernels(counts.write())["vecCopy"]["roofline"]
        assert roofline["bound"] == "hbm_bandwidth"
        assert roofline["hbm_bytes_per_s"] == approx(2 * 8_388_608 / 6730e-9, rel=0.001)
        assert (roofline["flops_per_s"], roofline["l1_hit_rate"]) == (0, 0.625)
        # By the counted cycles, which are twice the kernel's, it would be 19%.
        assert roofline["occupancy"] == approx(0.39, abs=0.01)


class TestRoofline:
    @pytest.mark.parametrize(
        "architecture, vector, f16, f64, hbm",
        [
            ("gfx90a", 22.63, 181.04, 45.26, 1.6384),
            ("gfx942", 81.7, 1307.4, 163.4, 5.3248),
            ("gfx950", 72.1, 2306.9, 72.1, 8),
        ],
    )
    def test_peaks_are_the_published_ones(self, tmp_path, architecture, vector, f16, f64, hbm):
        counts = MadeCounts(tmp_path / "made.rocap", architecture=architecture)
        counts.kernel("k", US, {})
        (model,) = json_of("report", counts.write())["counters"]["models"]
        matrix, memory = model["matrix_flops_per_s"], model["hbm_bytes_per_s"]
        peaks = [model["vector_flops_per_s"], matrix["F16"], matrix["F64"], memory]
        assert [peak / 1e12 for peak in peaks] == approx([vector, f16, f64, hbm], rel=0.001)

    def test_a_partition_has_its_share_of_the_memory(self, counts):
        for function, gpu in enumerate(counts.capture.gpus):
            gpu["pci_address"] = f"0000:0a:00.{function}"
        counts.kernel("k", 100 * US, work(hbm=0.3))
        assert kernels(counts.write())["k"]["roofline"]["hbm_share"] == approx(0.6)

    def test_each_kernel_gets_its_bound(self, counts):
        planted = {
            "hbm_bandwidth": work(hbm=0.8, vector=0.3),
            "matrix_compute": work(hbm=0.45, matrix=0.6),
            "vector_compute": work(SQ_ACTIVE_INST_VALU=CU_CYCLES // 2),  # On integers.
            "lds_bandwidth": work(SQ_LDS_IDX_ACTIVE=CU_CYCLES // 2),
            "l1_bandwidth": work(TCP_TOTAL_CACHE_ACCESSES=CU_CYCLES // 2),
            "l2_bandwidth": work(TCC_REQ=128 * 210_000 // 2),
            "latency": work(hbm=0.3, matrix=0.3),
            "launch_size": work(SQ_WAVES=304),
        }
        for bound, values in planted.items():
            counts.kernel(bound, 100 * US, values)
        found = kernels(counts.write())
        assert {name: each["roofline"]["bound"] for name, each in found.items()} == {
            bound: bound for bound in planted
        }

    def test_figures_and_words(self, counts):
        caches = {"TCC_HIT": 900, "TCC_MISS": 100, "SQ_WAVE_CYCLES": CU_CYCLES * 2}
        caches |= {"TCP_TOTAL_CACHE_ACCESSES": 1000, "TCP_TCC_READ_REQ": 300}
        caches |= {"SQ_LDS_IDX_ACTIVE": 1000, "SQ_LDS_BANK_CONFLICT": 200}
        counts.kernel("gemm", 100 * US, work(hbm=0.1, matrix=0.5, **caches))
        counts.kernel("copy", 99 * US, work(hbm=0.792))
        path = counts.write()
        expected = {"flops_per_s": 653.7e12, "flops_share": 0.5, "hbm_share": 0.1}
        expected |= {"flops_per_byte": 1227.7, "l1_hit_rate": 0.7, "l2_hit_rate": 0.9}
        expected |= {"occupancy": 0.25, "lds_conflicts": 0.2}
        roofline = kernels(path)["gemm"]["roofline"]
        assert {key: roofline[key] for key in expected} == approx(expected, rel=0.001)
        text = rocprofctl("report", path).stdout
        assert "gemm is compute-bound: the matrix units are 50% busy, at 654 TFLOP/s." in text
        assert "copy is bandwidth-bound: it moves 4.26 TB/s to and from HBM, 80% of the" in text
        assert re.search(r"3 +100 us +654 TFLOP/s +50.0% +532 GB/s +10.0% +1228 +matrix", text)

    def test_the_gaps_that_counting_makes_are_not_blamed_on_the_program(self, counts):
        for _ in range(100):
            counts.kernel("tiny", US, {})
        findings = json_of("report", counts.write())["findings"]
        assert [finding["kind"] for finding in findings] == ["kernel_roofline"]

    def test_too_few_dispatches_give_no_verdict(self, counts):
        counts.dispatch("once", 100 * US, work(hbm=0.9))
        path = counts.write()
        assert kernels(path)["once"]["roofline"]["bound"] is None
        assert "These counters need 3 passes" in rocprofctl("report", path).stdout

    def test_shapes_stay_apart(self, counts):
        counts.kernel("k", 100 * US, work(hbm=0.9))
        counts.kernel("k", 10 * US, work(hbm=0.001, SQ_WAVES=4), grid_x=256)
        text = rocprofctl("report", counts.write()).stdout
        assert "k with a grid of 1048576 is bandwidth-bound" in text
        assert "k with a grid of 256 is too small a launch: 4 waves for 304 CUs" in text

    def test_the_page_draws_each_kernel_on_its_roof(self, counts, tmp_path):
        counts.kernel("gemm", 101 * US, work(hbm=0.1, matrix=1.01))
        counts.kernel(made.AWKWARD_NAME, 100 * US, work(hbm=1, vector=0.05))
        counts.kernel("copy", 99 * US, work(hbm=0.9))
        rocprofctl("export", counts.write(), "-f", "html", "-o", tmp_path / "page.html")
        page = browser.render(tmp_path / "page.html")

        def numbers(tag, name, kind=None):
            found = [each for its, each in page.elements if (its, each.get("class")) == (tag, kind)]
            return [list(map(float, re.findall(r"[\d.]+", each[name]))) for each in found]

        (x1, y1, x2, y2), _, matrix = numbers("path", "d", "roof")
        (x, y), gemm = numbers("g", "transform")
        assert y == approx(y1 + (x - x1) * (y2 - y1) / (x2 - x1), abs=0.5)
        assert gemm[1] == approx(matrix[1], abs=0.5) and gemm[0] > x2
        assert "matrix BF16 1.31 PFLOP/s" in page.text and "Not drawn: 1 kernel" in page.text
        assert "script" not in [tag for tag, _ in page.elements]


class TestPasses:
    def test_a_metric_that_mixes_them_says_so(self, traffic):
        path = traffic.write()
        copy = kernels(path)["copy"]
        assert copy["values"] == {"SQ_WAVES": 496, "FETCH_SIZE": 128, "HBM_BYTES": 147456}
        assert copy["mixes_passes"] == ["HBM_BYTES"] and "roofline" not in copy
        text = rocprofctl("report", path).stdout
        assert re.search(r"SQ_WAVES +FETCH_SIZE +HBM_BYTES\* +KERNEL", text)
        assert "* mixes passes" in text

    def test_a_ratio_takes_both_sides_from_the_same_pass(self, tmp_path):
        groups = [["TCC_HIT", "TCC_MISS"], ["TCC_HIT"]]
        counts = MadeCounts(tmp_path / "made.rocap", ["L2CacheHit", "TCC_HIT"], groups)
        counts.dispatch("k", US, {"TCC_HIT": 10, "TCC_MISS": 30})
        counts.dispatch("k", US, {"TCC_HIT": 90}, group=1)
        assert kernels(counts.write())["k"]["values"] == {"L2CacheHit": 25, "TCC_HIT": 50}

    def test_those_that_are_not_whole_are_left_out_and_named(self, traffic):
        for status in NOT_ALONE, CUT_SHORT, 0, 0:
            traffic.dispatch("copy", US, {"SQ_WAVES": 10**6}, status=status)
        records = traffic.process.records[Kind.DISPATCH_COUNTS]
        records[-1]["counter_id"] = 10**6
        del records[-5]
        path = traffic.write()
        report = json_of("report", path)["counters"]
        assert report["kernels"][0]["values"]["SQ_WAVES"] == 496
        assert report["left_out"] == {"not_alone": 1, "cut_short": 1, "partial": 1, "unplanned": 1}
        assert "another kernel ran beside it" in rocprofctl("report", path).stdout

    def test_a_formula_that_uses_itself_is_an_error(self, traffic):
        traffic.plan["definitions"][1]["formula"] = "FETCH_SIZE+1"
        said = rocprofctl("report", traffic.write(), status=1).stderr
        assert "FETCH_SIZE is defined by itself" in said

    @pytest.mark.parametrize("hostname", ["node7", "node8"])
    def test_merged_captures_keep_their_own_plans(self, traffic, tmp_path, hostname):
        other = MadeCounts(tmp_path / "other.rocap", ["SQ_INSTS"])
        other.capture.node = {"hostname": hostname}
        other.capture.session["id"] = "other"
        other.process.message |= {"key": 2, "pid": 200}
        other.kernel("add", US, {"SQ_INSTS": 77})
        rocprofctl("merge", traffic.write(), other.write(), "-o", tmp_path / "both.rocap")
        found = kernels(tmp_path / "both.rocap")
        assert found["add"]["values"] == {"SQ_INSTS": 77}
        assert found["copy"]["values"]["HBM_BYTES"] == 147456


@pytest.fixture
def whole_gpu(tmp_path):
    """A GPU idles for 200 ms, and then reads 1.28 TB/s and writes 0.32 TB/s for as long."""
    counts = MadeCounts(tmp_path / "made.rocap", ["SQ_WAVES", "HBM_BYTES"], TRAFFIC)
    busy = {"TCC_EA0_RDREQ": 10**9, "TCC_BUBBLE": 10**9, "TCC_EA0_WRREQ": 10**9, "SQ_WAVES": 100}
    for turn, values in enumerate([{}, {}, busy, busy]):
        counts.interval(100 * MS, values, turn % 2)
    return counts.write()


def test_a_whole_gpu_has_rates_over_time(whole_gpu):
    (gpu,) = json_of("report", whole_gpu)["counters"]["gpus"]
    hbm = gpu["values"]["HBM_BYTES"]
    assert (hbm["mean"], hbm["min"], hbm["max"]) == approx((0.8e12, 0, 1.6e12))
    # At first, only the reads have had a turn.
    assert hbm["over_time"][15::30] == [None, 0, approx(1.28e12), approx(1.6e12)]
    assert gpu["values"]["SQ_WAVES"]["over_time"][15::30] == approx([0, 0, 1000, 1000])
    assert re.search(r"HBM_BYTES\* +800 GB/s .* ▁+.*█+\n", rocprofctl("report", whole_gpu).stdout)


def test_diff_compares_a_kernel_that_was_tuned(tmp_path):
    before, after = MadeCounts(tmp_path / "before.rocap"), MadeCounts(tmp_path / "after.rocap")
    before.kernel("gemm<16>", 100 * US, work(hbm=0.8, matrix=0.3))
    after.kernel("gemm<64>", 50 * US, work(hbm=0.1, matrix=0.3), workgroup_x=512)
    paths = before.write(), after.write()
    (change,) = json_of("diff", *paths)["counters"]
    old, new = change["before"], change["after"]
    assert (old["bound"], new["bound"]) == ("hbm_bandwidth", "matrix_compute")
    assert new["values"]["HBM_BYTES"] == approx(old["values"]["HBM_BYTES"] / 8)
    text = rocprofctl("diff", *paths).stdout
    assert re.search(r"bound by +HBM bandwidth +matrix compute", text)
    assert re.search(r"FLOP/s\* +392 TFLOP/s +784 TFLOP/s +\+100.0%", text)
    assert "FLOPS" not in text


class TestExports:
    def test_csv_has_rocprofv3s_columns(self, traffic, tmp_path):
        rocprofctl("export", traffic.write(), "-f", "csv", "-o", tmp_path / "csv")
        lines = (tmp_path / "csv/100_counter_collection.csv").read_text().splitlines()
        assert lines[0].replace('"', "") == (
            "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
            "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,"
            "SGPR_Count,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp,Pass,Status"
        )
        assert lines[1] == (
            '0,1,"Agent 2",1,100,100,1048576,1,"copy",256,512,0,8,0,16,"SQ_WAVES",496.000000,'
            f'{T0 + 5 * US},{T0 + 25 * US},0,"whole"'
        )
        values = {
            (row["Dispatch_Id"], row["Counter_Name"]): float(row["Counter_Value"])
            for row in rows(tmp_path, "csv/100_counter_collection.csv")
        }
        # No one dispatch has HBM_BYTES, so each has the counters that it adds to that.
        assert set(values) == {
            *(("1", name) for name in [*TRAFFIC[0], "FETCH_SIZE"]),
            *(("2", name) for name in TRAFFIC[1]),
        }
        assert values["1", "FETCH_SIZE"] == 128
        mixed = rows(tmp_path, "csv/100_counter_stats.csv")[-1]
        assert list(mixed.values())[-3:] == ["HBM_BYTES", "147456.000000", "1"]

    def test_rocpd_joins_values_to_their_dispatches(self, traffic, tmp_path):
        path = traffic.write()
        rocprofctl("export", path, "-f", "rocpd", "-o", tmp_path / "made.db")
        database = sqlite3.connect(tmp_path / "made.db")
        # As AMD's view does it.
        joined = database.execute(
            """SELECT k.dispatch_id, sum(e.value), i.is_derived, i.expression FROM rocpd_pmc_event e
            JOIN rocpd_info_pmc i ON i.id = e.pmc_id AND i.guid = e.guid
            JOIN rocpd_kernel_dispatch k ON k.event_id = e.event_id AND k.guid = e.guid
            WHERE i.name = 'FETCH_SIZE' AND i.agent_id = k.agent_id"""
        )
        assert joined.fetchall() == [(1, 128, 1, "HBM_READ_BYTES/1024")]
        sql = "SELECT kernel_name, value, duration FROM counters_collection WHERE block = 'SQ'"
        assert database.execute(sql).fetchall() == [("copy", 496, 20 * US)]
        sql = "SELECT value FROM counter_values WHERE counter_name = 'SQ_WAVES' AND xcc = 5"
        sql += " AND shader_engine = 2"
        assert rocprofctl("query", path, sql, "--csv").stdout.split()[1:] == ["22"]

    def test_perfetto_has_a_track_for_each_name(self, traffic, tmp_path):
        rocprofctl("export", traffic.write(), "-f", "pftrace", "-o", tmp_path / "made.pftrace")
        sql = """SELECT ts, value FROM counter JOIN counter_track track ON track.id = track_id
                 WHERE name = 'GPU 0 FETCH_SIZE' ORDER BY ts"""
        errors = "SELECT name FROM stats WHERE severity = 'error' AND value > 0"
        points = [(T0 + 5 * US, 128), (T0 + 25 * US, 0)]
        assert ask_perfetto(tmp_path / "made.pftrace", [sql, errors]) == [points, []]

    def test_a_whole_gpu_is_in_every_format(self, whole_gpu, tmp_path):
        for form, name in ("csv", "csv"), ("pftrace", "made.pftrace"), ("html", "made.html"):
            rocprofctl("export", whole_gpu, "-f", form, "-o", tmp_path / name)
        table = rows(tmp_path, "csv/gpu_counters.csv")
        waves = [float(row["Counter_Value"]) for row in table if row["Counter_Name"] == "SQ_WAVES"]
        assert waves == [0, 100]
        sql = "SELECT sum(value) AS waves FROM gpu_counters WHERE counter_name = 'SQ_WAVES'"
        assert rocprofctl("query", whole_gpu, sql, "--csv").stdout.split()[1:] == ["100"]
        sql = """SELECT max(value) FROM counter JOIN counter_track track ON track.id = track_id
                 WHERE name = 'GPU 0 HBM_BYTES/s (mixes passes)'"""
        assert ask_perfetto(tmp_path / "made.pftrace", [sql]) == [[(approx(1.6e12),)]]
        assert "max 1.60 TB/s" in (tmp_path / "made.html").read_text()
