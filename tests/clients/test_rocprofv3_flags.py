"""What users of rocprofv3, and rocprof-compute, type: it works here, or is refused by name."""

import csv
import json
import shlex
import socket
import sqlite3
from collections import Counter

import pytest

from support import paths
from support.made_capture import rocprofctl
from support.product import CLIENT, Capture
from support.waiting import wait_until

EXAMPLE = paths.BIN / "rocprofd-example"
HOST = socket.gethostname()
DEFAULT = "KERNEL_DISPATCH MEMORY_COPY MARKER COLLECTIVE"
RUNTIME = DEFAULT + " MEMORY_ALLOCATION SCRATCH_MEMORY HIP_CALL RCCL_CALL"


@pytest.fixture
def folder(product):
    (product.directory / "out").mkdir()
    return product.directory / "out"


def run(product, folder, line, *command, status=0, env={}):
    words = ["env", "-C", folder, CLIENT, "run", *shlex.split(line), *command]
    client = product.processes.spawn(product.node.command(*words), product.env | env)
    client.finish(status)
    return client


def files(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


def trace_of(product, folder, line):
    """What the daemon was asked for. The program is `echo`, and nothing else may run."""
    said = run(product, folder, f"--json {line}", "echo", "ran", status=3).stdout
    assert said.startswith("ran\n"), line
    return json.loads(said.removeprefix("ran\n"))["config"]["trace"]


def test_switches_choose_the_same_kinds(product, folder):
    product.start_daemon()
    for line, kinds in {
        "--hip-trace --": "HIP_CALL",
        "--hip-runtime-trace --": "HIP_CALL",
        "--hsa-trace --": "HSA_CALL",
        "--hip-trace --kernel-trace --memory-copy-trace --": "HIP_CALL KERNEL_DISPATCH MEMORY_COPY",
        "--memory-copy-trace --memory-allocation-trace --": "MEMORY_COPY MEMORY_ALLOCATION",
        "--runtime-trace --": RUNTIME,
        "--sys-trace --": RUNTIME + " HSA_CALL",
        "--kernel-trace true --": "KERNEL_DISPATCH",
        "--kernel-trace True --marker-trace 1 --hip-trace OFF --": "KERNEL_DISPATCH MARKER",
        "--kernel-trace yes": "KERNEL_DISPATCH",
        "-s --hsa-trace=no --": RUNTIME,
        "-s true --hsa-trace false --": RUNTIME,
        "-r --scratch-memory-trace=false --rccl-trace no --": (
            RUNTIME.replace("SCRATCH_MEMORY", "").replace("RCCL_CALL", "")
        ),
        "--rccl-trace --": "RCCL_CALL COLLECTIVE KERNEL_DISPATCH",
        "--hip-trace --hip-runtime-trace n --marker-trace --": "MARKER",
        "-rS --": RUNTIME,
        "--att false --stats false --": DEFAULT,
    }.items():
        chosen = trace_of(product, folder, line)["kinds"]
        assert sorted(chosen) == sorted("KIND_" + kind for kind in kinds.split()), line
    tables = trace_of(product, folder, "--hsa-trace --hsa-amd-trace false --")["hsa_tables"]
    assert tables == ["HSA_TABLE_CORE", "HSA_TABLE_IMAGE"]


def test_values_reach_their_flags(product, folder):
    product.start_daemon()
    for words, ranges in {
        "10-20 --": [(10, 20)],
        "'[1,3]' --": [(1, 1), (3, 3)],
        "'[1-2],[3-4]' --": [(1, 2), (3, 4)],
        "'[1, 2, [5-8]]' --": [(1, 1), (2, 2), (5, 8)],
        "[1, 2, [5-8]] --": [(1, 1), (2, 2), (5, 8)],
        "1 2 --": [(1, 1), (2, 2)],
        "1 4-5": [(1, 1), (4, 5)],
    }.items():
        trace = trace_of(product, folder, f"--kernel-iteration-range {words}")
        given = [(int(one["first"]), int(one["last"])) for one in trace["kernel_iterations"]]
        assert given == ranges, words
    line = "--kernel-include-regex '[a,b]' --kernel-exclude-regex='-x|y z' --"
    trace = trace_of(product, folder, line)
    assert (trace["kernel_include_regex"], trace["kernel_exclude_regex"]) == ("[a,b]", "-x|y z")
    line = "--hip-trace --operations hipMalloc hipFree,hipMemcpy --"
    assert trace_of(product, folder, line)["operations"] == ["hipMalloc", "hipFree", "hipMemcpy"]


def test_the_lines_for_sampling_and_thread_trace(product, folder):
    product.start_daemon("--allow-kfd-sampling")
    line = (
        "--pc-sampling-beta-enabled 1 --pc-sampling-method host_trap --pc-sampling-unit time "
        "--pc-sampling-interval 1000 --output-format csv --"
    )
    sampling = trace_of(product, folder, line)["pc_sampling"]
    assert (sampling["method"], sampling["interval"]) == ("METHOD_HOST_TRAP", "1000")
    line = (
        "--att true --att-target-cu 2 --att-shader-engine-mask 0x3 --att-simd-select 0xF "
        "--att-buffer-size 0x6000000 --att-serialize-all false --att-perfcounter-ctrl 3 "
        "--att-perfcounters 'SQ_INSTS_VALU:0x3 SQ_INSTS_SALU' -d att --"
    )
    trace = trace_of(product, folder, line)["thread_trace"]
    assert (trace["target_cu"], trace["buffer_bytes"]) == (2, str(0x6000000))
    assert (trace["serialize_all"], len(trace["counters"])) == (False, 2)


@pytest.mark.parametrize("command, status", [("run -o /dev/null", 3), ("exec", 0)])
def test_the_program_gets_its_words_as_typed(product, command, status):
    words = ["[1,2]", "[]", "", "{}", "%%", "--", "--help", "a b", "++"]
    said = product.ctl(*command.split(), "--", "printf", "<%s>", *words, status=status)
    assert said == "".join(f"<{word}>" for word in words)


@pytest.mark.parametrize(
    "line, named, instead",
    [
        ("--spm SQ_WAVES --", "--spm", "--pmc-mode device"),
        ("-A absolute -i pmc_perf_0.txt -d out --kernel-trace --", "-A", "leave it out"),
        ("-r --list-avail", "--list-avail", "rocprofctl counters"),
        ("--pid 12345 --runtime-trace -d ./results", "--pid", "session start --pid"),
        ("--attach 12345 --attach-duration-msec 10", "--attach", "session start --pid"),
        ("--hip-compiler-trace --", "--hip-compiler-trace", "--hip-trace"),
        ("--kfd-queue-trace true --", "--kfd-queue-trace", "--kfd-trace"),
        ("--ompt-trace parallel task --", "--ompt-trace", "--kernel-trace"),
        ("--kokkos-trace --", "--kokkos-trace", "--marker-trace"),
        ("-r --collection-period 500:2000:0 --", "--collection-period", "--delay"),
        ("-r -P 5:1:1 --", "-P", "--duration"),
        ("--selected-regions --", "--selected-regions", "roctxProfilerPause"),
        ("--kernel-trace --mangled-kernels --", "--mangled-kernels", "rocpd"),
        ("--kernel-trace -T --", "-T", "rocpd"),
        ("--marker-trace --kernel-rename --", "--kernel-rename", "--stats"),
        ("-r -D --summary-groups 'KERNEL_DISPATCH|MEMORY_COPY' --", "--summary-groups", "--stats"),
        ("-r --output-config --", "--output-config", "--json"),
        ("--hip-trace --profile-mpi-ranks 0-3,8 --", "--profile-mpi-ranks", "%rank%"),
        ("--perfetto-buffer-size=1024 --", "--perfetto-buffer-size", "--buffer-size"),
        ("--preload libasan.so --", "--preload", "LD_PRELOAD"),
        ("--att --att-library-path /opt/lib --", "--att-library-path", "--output-format att"),
        ("-r --output-format csv json --", "json", "chrome"),
        ("-r -f OTF2 --", "OTF2", "pftrace"),
        ("--kernel-include-regex gemm echo --", "'echo' is not a value of", "put -- before it"),
        ("--kernel-trace maybe --", "'maybe' is not a value of --kernel-trace", "put --"),
        ("--kernel-trace=maybe --", "--kernel-trace", "neither true nor false"),
        ("--kernel-include-regex --", "--kernel-include-regex", "needs a value"),
        ("--kernal-trace --", "--kernal-trace", "did you mean --kernel-trace?"),
        ("–-sys-trace --", "–-sys-trace", "plain hyphens"),
        ("-o %rnak%.rocap --", "%rnak%", "%rank%"),
        ("-o %env{NOT_SET}% --", "NOT_SET", "is not set"),
        ("-o /dev/null --stats --", "--stats", "must be a file"),
    ],
)
def test_the_rest_is_refused_by_name_before_anything_runs(line, named, instead):
    refused = rocprofctl("run", *shlex.split(line), "echo", "ran", status=2)
    assert refused.stdout == ""
    assert named in refused.stderr and instead in refused.stderr


@pytest.mark.parametrize(
    "line, usage, suggestion",
    [
        ("", "[OPTIONS] SUBCOMMAND", "choose one of the commands"),
        ("reprot a.rocap", "[OPTIONS] SUBCOMMAND", "`rocprofctl report`"),
        ("start", "[OPTIONS] SUBCOMMAND", "`rocprofctl session start`"),
        ("record -- app", "[OPTIONS] SUBCOMMAND", "`rocprofctl run`"),
        ("a.rocap", "[OPTIONS] SUBCOMMAND", "`rocprofctl report a.rocap`"),
        ("--hip-trace -- ./app", "[OPTIONS] SUBCOMMAND", "`rocprofctl run --hip-trace -- ./app`"),
        ("-o a.rocap run -- ./app", "[OPTIONS] SUBCOMMAND", "give -o after `run`"),
        ("zzzzzz", "[OPTIONS] SUBCOMMAND", "'zzzzzz' is not a command; choose"),
        ("session", "session [OPTIONS] SUBCOMMAND", "choose one of the commands"),
        ("session stpo 1", "session [OPTIONS] SUBCOMMAND", "`rocprofctl session stop`"),
        ("run --kernel-trace true", "run [OPTIONS] command...", "give the program to run"),
    ],
)
def test_a_wrong_or_missing_command_gets_the_help_and_a_suggestion(line, usage, suggestion):
    said = rocprofctl(*line.split(), status=2).stderr
    assert f"Usage: rocprofctl {usage}" in said
    assert suggestion in said.splitlines()[-1]


class TestOutputs:
    def test_the_default_name_has_the_programs_pid(self, product, folder):
        said = run(product, folder, "--", "sh", "-c", f"echo $$; exec {EXAMPLE}").stdout
        assert files(folder) == {f"{HOST}-{said.split()[0]}.rocap"}

    def test_rocprof_computes_line_gives_rocprofv3s_files(self, product, folder):
        line = "-d work/out --kernel-trace --output-format csv --kernel-iteration-range [1,3-4] --"
        run(product, folder, line, EXAMPLE)
        (trace,) = folder.glob(f"work/out/{HOST}/*_kernel_trace.csv")
        pid = trace.name.split("_")[0]
        assert f"work/out/{HOST}-{pid}.rocap" in files(folder)
        with trace.open() as text:
            calls = Counter(row["Kernel_Name"] for row in csv.DictReader(text))
        assert max(calls.values()) == 3

    def test_a_name_begins_every_file_of_several_formats(self, product, folder):
        run(product, folder, "-d results -o my_trace -f CSV rocpd,pftrace --", EXAMPLE)
        endings = [".rocap", "_results.db", "_results.pftrace", "_kernel_trace.csv"]
        assert files(folder) >= {"results/my_trace" + ending for ending in endings}
        assert all(name.startswith("results/my_trace") for name in files(folder))
        calls = Capture(folder / "results/my_trace.rocap", product.processes).kernel_calls()
        database = sqlite3.connect(folder / "results/my_trace_results.db")
        assert database.execute("SELECT count(*) FROM kernels").fetchone() == (sum(calls.values()),)

    def test_several_processes_keep_their_tables_apart(self, product, folder):
        script = f"{EXAMPLE}; {EXAMPLE}; exit 5"
        run(product, folder, "-o t.rocap -f csv --", "sh", "-c", script, status=5)
        assert len(list(folder.glob("t_[0-9]*_kernel_trace.csv"))) == 2

    def test_placeholders(self, product, folder):
        env = {"SLURM_JOB_ID": "77", "SLURM_PROCID": "3", "SLURM_STEP_NUM_TASKS": "8", "X": "y"}
        line = "-d %h.%p.%env{X}% -o '%job%/%tag%_%rank%of%size%_%r_$ENV{X}_100%%_5%' --"
        pid = int(run(product, folder, line, "/bin/sh", "-c", "echo $$", status=3, env=env).stdout)
        assert [file.name for file in folder.iterdir()] == [f"{HOST}.{pid}.y"]
        assert files(folder) == {f"{HOST}.{pid}.y/77/sh_3of8_3_y_100%_5%.rocap"}

    def test_stats_leave_the_programs_output_alone(self, product, folder):
        script = f"{EXAMPLE} >/dev/null; echo mine"
        client = run(product, folder, "--stats -o t.rocap --", "sh", "-c", script)
        assert client.stdout == "mine\n"
        assert product.ctl("report", folder / "t.rocap") in client.stderr

    def test_an_attached_session_has_the_same_flags(self, product, runtime, folder):
        product.start_daemon()
        program = product.interactive(runtime.program("hsa_interactive"))
        flags = ["--pid", str(program.pid), "-r", "--wait", "-d", folder, "-f", "csv", "--stats"]
        client = product.client("session", "start", *flags)
        wait_until(lambda: product.agent_state(program.pid) == "RECORDING")
        program.tell("dispatch relu 2")
        program.finish()
        client.finish()
        assert "relu" in client.stderr
        assert f"{HOST}/{program.pid}_kernel_trace.csv" in files(folder)
