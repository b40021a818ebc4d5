"""A prolog loads the agent into every task. Each has the same output and status as without it."""

import re
import sys
import tempfile
from pathlib import Path

import pytest

from support import paths
from support.compiler import compile_c
from support.process import run
from support.product import AGENT, CLIENT
from support.runtime import DEFAULT, SYSTEM, skip_outside_ci
from support.waiting import wait_until

HELLO = '#include <stdio.h>\nint main(void) { puts("hello"); return 3; }'
USES_HSA = "int hsa_init(void), hsa_shut_down(void);\n" + HELLO.replace(
    "puts(", "if (hsa_init() || hsa_shut_down()) return 1; puts("
)
OWN_OPTIONS = 'const char* __asan_default_options(void) { return "exitcode=9"; }\n'
OVERFLOW = "#include <stdlib.h>\nint main(int n) { return ((volatile char*)malloc(1))[n]; }"

WORKERS = f"""
import ctypes, multiprocessing, subprocess, sys
roctx = ctypes.CDLL("{paths.QUIET_ROCTX}")
def work(number):
    roctx.roctxRangePushA(b"work")
    return number * number + roctx.roctxRangePop()
if __name__ == "__main__":
    print(ctypes.CDLL("libhsa-runtime64.so.1").hsa_init(), work(1))
    for method in ("fork", "spawn", "forkserver"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(work, range(5)))
    sys.exit(subprocess.run(["sh", "-c", "exit 4"]).returncode)
"""

GO = """
package main
import ("fmt"; "os"; "os/exec"; "os/user")
func main() {
  me, _ := user.Current()
  said, _ := exec.Command("echo", me.Uid).Output()
  fmt.Print(string(said))
  os.Exit(5)
}
"""


@pytest.fixture
def compare(product, processes):
    """Runs a command both ways under the package's configuration, and returns its status."""
    product.start_daemon("--config", paths.REPOSITORY / "deploy/rocprofd.toml")

    def compare(*command, inside=(), on_node=False):
        place = product.node.command if on_node else lambda *words: words
        alone, loaded = (
            processes.spawn([*inside, *place(*prefix, *command)], product.env)
            for prefix in ((), (CLIENT, "exec", "--"))
        )
        assert (loaded.wait(), loaded.stdout) == (alone.wait(), alone.stdout), loaded.stderr
        # A sanitizer's report has addresses and pids.
        assert bool(loaded.stderr) == bool(alone.stderr), loaded.stderr
        return alone.status

    return compare


@pytest.fixture
def old_glibc():
    if not paths.OLD_GLIBC.is_dir():
        skip_outside_ci("there is no glibc 2.28; run scripts/setup")
    return paths.OLD_GLIBC


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_shells(compare, shell):
    script = "trap 'echo caught' USR1; kill -USR1 $$; seq 5 | (sort -r); ls /proc/self/fd; exit 6"
    assert compare(shell, "-c", script) == 6


def test_python_with_multiprocessing(compare, tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    assert compare(sys.executable, tmp_path / "workers.py", on_node=True) == 4


@pytest.mark.parametrize("cgo", ["0", "1"])
def test_go(compare, tmp_path, cgo):
    (tmp_path / "main.go").write_text(GO)
    env = {"CGO_ENABLED": cgo, "GOCACHE": paths.CACHE / "go", "GO111MODULE": "off"}
    run("/usr/lib/go-1.19/bin/go", "build", "-o", "main", "main.go", env=env, cwd=tmp_path)
    assert compare(tmp_path / "main") == 5


@pytest.mark.parametrize(
    "flags", ["-static", "-no-pie", "-pg", "-fsanitize=address,undefined", "-fsanitize=leak"]
)
def test_c(compare, tmp_path, flags):
    program = compile_c(tmp_path / "hello", HELLO, flags)
    assert compare("env", "-C", tmp_path, program) == 3


def test_musl(compare, tmp_path):
    assert compare(compile_c(tmp_path / "hello", HELLO, compiler="musl-gcc")) == 3


class TestAddressSanitizer:
    def test_with_options_of_its_own(self, compare, tmp_path):
        program = compile_c(tmp_path / "bad", OWN_OPTIONS + OVERFLOW, "-fsanitize=address")
        assert compare(program) == 9

    def test_with_options_that_a_script_replaces(self, compare, tmp_path):
        program = compile_c(tmp_path / "bad", OVERFLOW, "-fsanitize=address")
        assert compare("env", "ASAN_OPTIONS=exitcode=8", program) == 8

    def test_on_a_gpu(self, compare, product, tmp_path):
        program = compile_c(tmp_path / "gpu", USES_HSA, "-fsanitize=address", "-lhsa-runtime64")
        # The runtime leaks, and the virtual GPU is a preload too.
        options = "ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0"
        assert compare("env", options, program, on_node=True) == 3
        capture, _ = product.run("env", options, program, flags=["--hsa-trace"], status=3)
        assert [call["Function"] for call in capture.rows("hsa_api_trace")] == ["hsa_shut_down"]


class TestOldGlibc:
    def test_the_agent_asks_for_nothing_after_2_17(self):
        headers = run("objdump", "-p", AGENT)
        needed = set(re.findall(r"(?:NEEDED|RUNPATH|RPATH) +(\S+)", headers))
        assert needed == {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
        assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 17

    def test_a_program_starts(self, compare, old_glibc):
        loader = old_glibc / "lib64/ld-2.28.so", "--library-path", old_glibc / "lib64"
        assert compare(*loader, old_glibc / "usr/bin/getconf", "GNU_LIBC_VERSION") == 0

    def test_the_agent_runs(self, product, old_glibc, tmp_path):
        """Without a ROCm: the program offers tables that nobody knows."""
        source = """
            #define _GNU_SOURCE
            #include <dlfcn.h>
            #include <stdio.h>
            int roctxRangePushA(const char* text) { return 41; }
            int main(void) {
              unsigned tables[64] = {99, 16};
              int (*push)(const char*) = dlsym(RTLD_DEFAULT, "roctxRangePushA");
              if (push == roctxRangePushA || push("x") != 41) return 1;
              ((void (*)(void*))dlsym(RTLD_DEFAULT, "OnLoad"))(tables);
              puts("ready");
              fflush(stdout);
              getchar();
              ((void (*)(void))dlsym(RTLD_DEFAULT, "OnUnload"))();
            }"""
        folders = f"--sysroot={old_glibc}", f"-B{old_glibc}/usr/lib64", f"-L{old_glibc}/usr/lib64"
        program = compile_c(tmp_path / "old", source, *folders, "-pie", "-rdynamic", "-ldl")
        loader = old_glibc / "lib64/ld-2.28.so", "--library-path", old_glibc / "lib64"
        product.start_daemon()
        process = product.client("exec", "--", *loader, program)
        process.expect("ready")
        wait_until(lambda: product.agent_state(process.pid) == "PASSIVE", "the agent")
        process.finish()


@pytest.mark.parametrize(
    "limit", ["--nofile=32", "--stack=262144", "--stack=unlimited", "--fsize=0", "--memlock=0"]
)
def test_a_gpu_program_under_a_limit(compare, limit):
    compare("prlimit", limit, SYSTEM.program("hsa_dispatch"), on_node=True)


def test_a_gpu_program_that_needs_nearly_all_its_address_space(compare, product, tmp_path):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        int hsa_init(void);
        int main(int argc, char** argv) {
          long pages;
          if (hsa_init() || !malloc(1500 << 20)) return 1;
          if (argc > 1 && fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages))
            printf("%ld", pages);
        }"""
    program = compile_c(tmp_path / "large", source, "-O0", "-lhsa-runtime64")
    command = "env", "MALLOC_ARENA_MAX=1", program
    needed = 4096 * int(product.processes.run(product.node.command(*command, "measure")))
    assert compare("prlimit", f"--as={needed + (32 << 20)}", *command, on_node=True) == 0


@pytest.fixture
def memory_cgroup():
    """Makes a prefix that runs a command with so many megabytes, in a cgroup of its own."""
    made = []
    memberships = dict(re.findall(r"\d+:([^:]*):(.*)", Path("/proc/self/cgroup").read_text()))
    parent, file = Path("/sys/fs/cgroup"), "memory.max"
    if "memory" in memberships:
        parent, file = Path(f"{parent}/memory{memberships['memory']}"), "memory.limit_in_bytes"

    def limited(megabytes):
        try:
            made.append(Path(tempfile.mkdtemp(prefix="rocprofd-test-", dir=parent)))
            (made[-1] / file).write_text(str(megabytes << 20))
        except OSError as error:
            pytest.skip(f"there is no memory cgroup to be had: {error}")
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', made[-1]]

    yield limited
    for cgroup in made:
        wait_until(lambda: not (cgroup / "cgroup.procs").read_text(), "the cgroup to empty")
        cgroup.rmdir()


def test_many_marking_threads_in_a_small_cgroup(compare, memory_cgroup):
    """Both runs share the limit. Each writes 138 MB of markers."""
    command = DEFAULT.program("hsa_guest"), "threads", "32", "20000"
    assert compare(*command, inside=memory_cgroup(160), on_node=True) == 0
