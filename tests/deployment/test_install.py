"""An installation that has been moved, and the examples built against it."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from support import paths
from support.grpc_client import generate_stubs
from support.process import run
from support.runtime import SYSTEM
from support.waiting import wait_until

EXAMPLES = paths.REPOSITORY / "examples"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    run("cmake", "--install", paths.BUILD, "--prefix", directory / "first")
    return (directory / "first").rename(directory / "moved")


def build_with_cmake(prefix, directory):
    run("cmake", "-GNinja", "-S", EXAMPLES / "c", "-B", directory, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", directory)
    return [directory / "kernel_times"], {}


def build_with_pkg_config(prefix, directory):
    search_path = prefix / "lib" / "pkgconfig"
    env = {"PKG_CONFIG_PATH": search_path}
    flags = run("pkg-config", "--cflags", "--libs", "rocprofd", env=env).split()
    program = directory / "kernel_times"
    run("cc", "-std=c99", *STRICT, EXAMPLES / "c" / "kernel_times.c", *flags, "-o", program)
    return [program], {"LD_LIBRARY_PATH": prefix / "lib"}


def build_python_stubs(prefix, directory):
    generate_stubs(prefix / "share" / "rocprofd" / "proto", directory)
    return [sys.executable, EXAMPLES / "python" / "kernel_times.py"], {"PYTHONPATH": directory}


@pytest.mark.parametrize("build", [build_with_cmake, build_with_pkg_config, build_python_stubs])
def test_the_example_streams_the_devices_times(build, prefix, product, node, tmp_path_factory):
    command, env = build(prefix, tmp_path_factory.mktemp("example"))
    product.start_daemon()
    program = SYSTEM.program("hsa_interactive")
    app = product.interactive(program, kernel_times=["relu=2ms", "vector_add=100us"])
    example = product.processes.spawn([*command, str(app.pid)], product.env | env)
    wait_until(lambda: example.stderr.endswith("\n"), "the example to start")
    assert example.stderr.startswith("recording in session")

    app.tell("dispatch relu 2", "dispatch vector_add 1")
    lines = [example.read_line() for _ in range(3)]
    app.finish()
    assert example.finish().splitlines() == lines
    for line, logged in zip(lines, node.dispatches(), strict=True):
        duration_ns, *words = line.split()
        assert words == ["ns", "gpu", str(logged.gpu_id), logged.kernel]
        assert int(duration_ns) == pytest.approx(logged.duration_ns, rel=0.01)
    assert product.json("session", "list")["sessions"] == []


def test_the_installed_programs_find_each_other(prefix, product):
    capture = product.new_capture()
    record = [prefix / "bin" / "rocprofctl", "run", "-o", capture.path, "--"]
    program = SYSTEM.program("hsa_interactive")
    app = product.processes.spawn(
        [prefix / "bin" / "rocprofd-vgpu", "--", *record, program], product.env
    )
    app.expect("ready")
    app.tell("dispatch relu 2")
    app.finish()
    assert capture.kernel_calls() == {"relu": 2}


def test_a_hip_program_is_recorded_without_the_checkout(prefix, product, tmp_path):
    for file in [*(prefix / "bin").iterdir(), *(prefix / "lib").glob("*.so")]:
        assert not re.search("RPATH|RUNPATH", run("readelf", "--dynamic", file))
    client = prefix / "bin" / "rocprofctl"
    assert str(prefix / "lib") in json.loads(run(client, "--json", "env"))["LD_PRELOAD"]

    example = shutil.copy(paths.BIN / "rocprofd-example", tmp_path)
    record = [prefix / "bin" / "rocprofd-vgpu", "--", client, "run", "-o", "a.rocap", "--", example]
    product.processes.spawn(record, product.env, cwd=tmp_path).finish()
    assert "matmul" in run(client, "report", tmp_path / "a.rocap")


def prolog_exports(prolog, **env):
    """Runs a task prolog, and returns the variables that Slurm would read from its output."""
    done = subprocess.run([prolog], env=env, capture_output=True, text=True, check=True)
    return dict(line.removeprefix("export ").split("=", 1) for line in done.stdout.splitlines())


@pytest.mark.parametrize(
    "env", [{}, {"LD_PRELOAD": "libm.so.6 libdl.so.2", "HSA_TOOLS_LIB": "/opt/it's $mine\\n.so"}]
)
def test_the_slurm_prolog_loads_the_agent_as_rocprofctl_does(prefix, env, tmp_path):
    prolog = tmp_path / "link"
    prolog.symlink_to(prefix / "share" / "rocprofd" / "slurm" / "task-prolog")
    expected = json.loads(run(prefix / "bin" / "rocprofctl", "--json", "env", env=env))
    del expected["ROCPROFD_RUNTIME_DIR"]
    assert prolog_exports(prolog, PATH="/nowhere", **env) == expected
    assert expected | prolog_exports(prolog, **expected) == expected
    assert prolog_exports(prolog, ROCPROFD_AGENT="Off", **env) == {}
    assert prolog_exports(shutil.copy(prolog, tmp_path / "far-from-the-agent"), **env) == {}


def test_the_library_exports_what_its_header_declares(prefix):
    library = prefix / "lib" / "librocprofd.so"
    header = prefix / "include" / "rocprofd" / "rocprofd.h"
    code = re.sub(r"//.*", "", header.read_text())
    exported = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert set(exported) == set(re.findall(r"\b(rocprofd_\w+)\((?!\*)", code))
    assert "soname: [librocprofd.so.1]" in run("readelf", "--dynamic", library)
