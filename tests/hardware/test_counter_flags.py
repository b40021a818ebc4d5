"""--pmc, --roofline, rocprofv3's input files and `rocprofctl counters`, from flags to report."""

import json
import re
import shlex

import pytest
from pytest import approx

from support.counting import Counting, install_with_rocm7
from support.made_capture import rocprofctl
from support.product import CLIENT
from support.runtime import ROCM7
from support.waiting import wait_until

EXTRA = """
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: TCC_HIT3
    description: Hits in one channel
    definitions:
    - architectures: [gfx90a, gfx942]
      expression: reduce(select(TCC_HIT,[DIMENSION_INSTANCE=[3]]),sum)
"""
JOBS = """
jobs:
  - pmc: [SQ_WAVES, GRBM_COUNT]
    kernel_include_regex: relu
    kernel_iteration_range: "[1-4]"
    kernel_trace: true
  - pmc:
      - FETCH_SIZE
    kernel_include_regex: ".*_add"
    kernel_iteration_range: "[1-4]"
    truncate_kernels: true
    output_format: [json]
"""


def record(product, flags, *commands, kernel_times=()):
    """Runs hsa_interactive, which gets these commands."""
    program = ROCM7.require().program("hsa_interactive")
    script = f"printf '%s\\n' {shlex.join(commands)} | {program}"
    return product.run("sh", "-c", script, flags=flags, kernel_times=kernel_times)[0]


def asked(product, *flags):
    """What the daemon was asked for, and what the client said."""
    run = ["run", "--json", "-o", product.directory / "empty.rocap", *flags, "echo"]
    client = product.processes.spawn(product.node.command(CLIENT, *run), product.env)
    client.finish(3)
    trace = json.loads(client.stdout)["config"]["trace"]
    groups = [" ".join(group["names"]) for group in trace["counting"]["request"].get("groups", [])]
    return trace, groups, client.stderr


@pytest.mark.parametrize("architecture", ["gfx90a", "gfx942", "gfx950"])
def test_a_bandwidth_bound_and_a_compute_bound_kernel_are_called_so(product, architecture):
    Counting(product).use(architecture)
    # The virtual GPU's peaks, in a kernel's 2 ms: its CUs at 1.7 GHz, and 4096 bits at 1.6 GHz.
    cus, flops_per_cycle, transfers, reads = {
        "gfx90a": (8, 1024, 2, "TCC_EA_RDREQ:{1}"),
        "gfx942": (32, 2048, 4, "TCC_EA0_RDREQ:{0},TCC_BUBBLE:{0}"),
        "gfx950": (32, 4096, 4, "TCC_EA0_RDREQ_128B:{0}"),
    }[architecture]
    flops = cus * flops_per_cycle * 3_400_000 * 3 // 4
    traffic = 512 * transfers * 3_200_000 * 3 // 4
    product.node.counts += [
        "vector_add=SQ_INSTS_VALU_ADD_F32:1024," + reads.format(traffic // 128, traffic // 64),
        f"matrix_multiply=SQ_INSTS_VALU_MFMA_MOPS_F16:{flops // 512}," + reads.format(1024, 2048),
    ]
    commands = ["dispatch vector_add 3", "dispatch matrix_multiply 3"]
    capture = record(product, ["--roofline"], *commands, kernel_times=[".*=2ms"])

    kernels = {kernel["name"]: kernel for kernel in capture.report()["counters"]["kernels"]}
    add, multiply = kernels["vector_add"], kernels["matrix_multiply"]
    assert (add["values"]["HBM_BYTES"], add["values"]["FLOPS"]) == (traffic, 65536)
    assert (multiply["values"]["HBM_BYTES"], multiply["values"]["FLOPS"]) == (131072, flops)
    assert add["roofline"]["hbm_share"] == approx(0.75, rel=0.01)
    assert multiply["roofline"]["flops_share"] == approx(0.75, rel=0.01)
    text = product.ctl("report", capture.path)
    assert "vector_add is bandwidth-bound" in text and "matrix_multiply is compute-bound" in text


def test_names_formulas_and_a_users_definitions_reach_the_csv(product):
    Counting(product).use("gfx942")
    product.node.counts.append("relu=TCC_HIT:1280,SQ_INSTS:7/wave")
    (product.directory / "extra.yaml").write_text(EXTRA)
    flags = ["--pmc", "tcc_hit,TCC_HIT3", "PER_WAVE=SQ_INSTS_sum/SQ_WAVES_sum"]
    capture = record(product, [*flags, "-E", product.directory / "extra.yaml"], "dispatch relu 1")
    rows = capture.rows("counter_collection")
    assert {row["Counter_Name"]: float(row["Counter_Value"]) for row in rows} == {
        "TCC_HIT": 1280,
        "TCC_HIT3": 80,
        "PER_WAVE": 7,
    }


def test_a_whole_gpu_is_reported_over_time(product):
    counting = Counting(product)
    counting.use("gfx942")
    product.programs = install_with_rocm7(product.directory / "prefix")
    product.node.counts.append("relu=TCC_HIT:384,TCC_MISS:128")
    counting.start_daemon()
    program = counting.start_program()
    session = product.start("--pmc", "L2CacheHit", "TCC_HIT", "--pmc-interval", "10ms")
    wait_until(lambda: int(product.show(session)["completeness"].get("delivered", 0)), "a reading")
    program.tell("dispatch relu 5")
    capture = product.stop_and_fetch(session)
    (gpu,) = capture.report()["counters"]["gpus"]
    assert gpu["values"]["L2CacheHit"]["mean"] == approx(75)
    assert gpu["values"]["TCC_HIT"]["mean"] * gpu["counted_ns"] / 1e9 == approx(5 * 384)


def test_the_counts_of_an_interrupted_session_can_be_read(product):
    counting = Counting(product)
    counting.use("gfx942")
    counting.start_daemon()
    program = counting.start_program()
    session = product.start("--pid", str(program.pid), "--pmc", "SQ_WAVES")
    program.tell("dispatch relu 1")
    wait_until(lambda: int(product.show(session)["completeness"].get("delivered", 0)) == 2)
    product.ctl("session", "flush", session)
    product.fetch(session)  # It reads them from the disk, so they have been written.
    product.kill_daemon()
    counting.start_daemon()
    (relu,) = product.fetch(session, status=3).report()["counters"]["kernels"]
    assert relu["values"] == {"SQ_WAVES": 4}


def test_a_misspelt_name_gets_a_suggestion_before_anything_runs(product):
    _, client = product.run("echo", "ran", flags=["--pmc", "SQ_WAVSE"], status=2)
    assert client.stdout == "" and "did you mean SQ_WAVES?" in client.stderr


class TestInputFiles:
    def test_each_line_of_text_is_a_pass(self, product):
        path = product.directory / "counters.txt"
        lines = ["\ufeff# mine", "pmc : SQ_WAVES, GRBM_COUNT # two", "", "pmc: FETCH_SIZE", "gpu:"]
        path.write_text("\r\n".join([*lines, "range: 0:1"]))
        _, groups, said = asked(product, "-i", path)
        assert groups == ["SQ_WAVES GRBM_COUNT", "FETCH_SIZE"]
        assert "line 6: 'range:' is ignored" in said and "gpu:" not in said

    def test_the_jobs_of_yaml_become_one_run(self, product):
        path = product.directory / "counters.yml"
        path.write_text(JOBS)
        trace, groups, said = asked(product, "-i", path)
        assert groups == ["SQ_WAVES GRBM_COUNT", "FETCH_SIZE"]
        assert trace["kernel_include_regex"] == "(relu)|(.*_add)"
        assert trace["kernel_iterations"] == [{"first": "1", "last": "4"}]
        assert "the jobs differ in kernel_include_regex" in said
        assert "truncate_kernels is ignored" in said and "the format json is left out" in said

    def test_flags_hold_over_json(self, product):
        path = product.directory / "counters.json"
        job = {"pmc_groups": [["SQ_WAVES"], ["SQ_INSTS"]], "pmc_group_interval": 4}
        job |= {"kernel_include_regex": "relu", "output_file": "ignored"}
        path.write_text(json.dumps({"jobs": [job]}, indent="\t"))
        flags = ["--kernel-include-regex=gemm", "--pmc", "TCC_HIT", "TCC_MISS"]
        trace, groups, _ = asked(product, "-i", path, *flags)
        assert (groups, trace["kernel_include_regex"]) == (["SQ_WAVES", "SQ_INSTS"], "gemm")
        assert trace["counting"]["turn_length"] == 4
        assert trace["counting"]["request"]["names"] == ["TCC_HIT", "TCC_MISS"]

    @pytest.mark.parametrize(
        "name, text, complaint",
        [
            ("a.txt", "pmc: A\nSQ_WAVES", "line 2: expected a line like 'pmc:"),
            ("a.txt", "# nothing", "names no counter"),
            ("a.yaml", "pmc: [A]", "line 1: expected a list named 'jobs'"),
            ("a.yaml", "jobs:\n- pmc: [[A]]", "line 2: expected a value"),
            ("a.yaml", "jobs:\n- pmcs: [A]", "did you mean pmc?"),
            ("a.yaml", "jobs:\n- input: a.yaml", "no key 'input'"),
            ("a.yaml", "jobs:\n- roofline: maybe", "roofline must be true or false"),
            ("a.json", '{"jobs": [{"pmc": ["A"', "line 1"),
            ("a.json", "[" * 5000, "line 1"),
        ],
        ids=range(9),
    )
    def test_a_bad_one_is_refused_with_its_name(self, tmp_path, name, text, complaint):
        (tmp_path / name).write_text(text)
        said = rocprofctl("run", "-i", tmp_path / name, "--", "true", status=2).stderr
        assert name in said and complaint in said


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ("--pmc-interval 1s", "say what to count"),
        ("--pmc SQ_WAVES/2", "a formula needs a name"),
        ("--pmc 'X=2 *'", "expected a name or a number at the end"),
        ("--pmc ,", "names no counter"),
        ("-i absent.txt", "absent.txt"),
        ("--pmc X -E absent.yaml", "absent.yaml"),
    ],
)
def test_wrong_usage(flags, complaint):
    assert complaint in rocprofctl("run", *shlex.split(flags), "--", "true", status=2).stderr


class TestListing:
    def test_has_the_nodes_dimensions_and_rocms_definitions(self, product):
        product.node.arch = "gfx942"
        (product.directory / "counter_defs.yaml").write_text(EXTRA)
        product.env["ROCPROFILER_METRICS_PATH"] = str(product.directory)
        product.start_daemon()
        text = product.ctl("counters", "--gpu", "0", "tcc_hit")
        assert re.search(r"TCC_HIT +TCC +17 +8x16x1 ", text) and "SQ_WAVES" not in text
        assert "Hits in one channel" in text and "= reduce(select(TCC_HIT" in text
        assert product.ctl("--list-avail") == product.ctl("run", "-L") == product.ctl("counters")
        assert "did you mean FETCH_SIZE?" in product.error("counters", "FETCH_SIEZ")
        assert "no GPU is named '9'" in product.error("counters", "--gpu", "9")

    def test_needs_no_daemon_to_be_running(self, product):
        client = product.processes.spawn(product.node.command(CLIENT, "-L"), product.env)
        assert "gfx90a, GPU 0" in client.finish()

    def test_of_an_architecture_needs_no_gpu(self):
        assert "TCC_EA0_RDREQ_128B" in rocprofctl("counters", "--gpu", "GFX950").stdout
        assert "gfx942" in rocprofctl("counters", "--gpu", "gfx1100", status=2).stderr
