"""HIP and ROCTx are recorded however a program reaches them, under no name of the agent's."""

import json
import re
import signal
import sys
from collections import Counter

import pytest

from support import paths
from support.compiler import compile_c
from support.marking import marking
from support.process import run
from support.product import AGENT
from support.runtime import ALL_RUNTIMES, ROCM6, ROCM7, SYSTEM, on
from support.waiting import wait_until

HIP_TRACE = ["--hip-trace", "--arguments"]

# Each route allocates a size of its own.
ROUTES = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
typedef int Malloc(void**, unsigned long);
Malloc hipMalloc;
Malloc* table[] = {hipMalloc};
int Run(void) {
  void* p;
  Dl_info library;
  int (*get)(const char*, Malloc**, int, unsigned long, void*) =
      dlsym(RTLD_DEFAULT, "hipGetProcAddress");
  Malloc *volatile taken = hipMalloc, *got = 0;
  if (!dladdr(taken, &library) || !strstr(library.dli_fname, "libamdhip64")) return 2;
  if (strcmp(library.dli_sname, "hipMalloc") || library.dli_saddr != taken) return 3;
  void* hip = dlopen(library.dli_fname, RTLD_NOW);
  if (get && get("hipMalloc", &got, 600, 0, 0) == 0) puts("got it");
  return hipMalloc(&p, 1001) || taken(&p, 1002) || table[0](&p, 1003) ||
         ((Malloc*)dlsym(hip, "hipMalloc"))(&p, 1004) ||
         ((Malloc*)dlsym(RTLD_DEFAULT, "hipMalloc"))(&p, 1005) || (got && got(&p, 1006));
}
"""


def hip_of(runtime):
    """The library that the runtime's programs load."""
    text = run("readelf", "-d", runtime.program("hip_graph"))
    (name,) = re.findall(r"\[(libamdhip64.*)\]", text)
    folders = re.findall(r"path: \[([^]:]*)", text) or ["/usr/lib/x86_64-linux-gnu"]
    return f"{folders[0]}/{name}"


def hip_calls(product, capture):
    """Each call's function and arguments."""
    trace = capture.path.with_suffix(".json")
    product.ctl("export", capture.path, "-f", "chrome", "-o", trace)
    events = json.loads(trace.read_text())["traceEvents"]
    return [(each["name"], each["args"]) for each in events if each["name"].startswith("hip")]


def exported(library):
    symbols = run("nm", "-D", "--defined-only", "--demangle", "-j", library).splitlines()
    return {re.split("[@(]", symbol)[0] for symbol in symbols}


@on(*ALL_RUNTIMES)
@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_every_route_to_hip(product, runtime, tmp_path, binding):
    """The module is opened privately, as Python opens its own."""
    hip = hip_of(runtime)
    flags = "-shared", binding, hip, f"-Wl,-rpath,{hip.rpartition('/')[0]}"
    module = compile_c(tmp_path / "libroutes.so", ROUTES, *flags)
    capture, ran = product.run(runtime.program("module_host"), module, "Run", flags=HIP_TRACE)
    # HIP 5 has no hipGetProcAddress, and Debian's HIP 7 does not find its own file for it.
    assert ran.stdout or runtime != ROCM6
    sizes = [int(arguments["size"]) for _, arguments in hip_calls(product, capture)]
    assert sizes == list(range(1001, 1007 if ran.stdout else 1006))


def test_ctypes_and_arguments_that_are_structs(product):
    script = f"""
from ctypes import *
hip = CDLL("{hip_of(SYSTEM)}")
class Extent(Structure): _fields_ = [(name, c_size_t) for name in "whd"]
class Pitched(Structure): _fields_ = [(name, c_size_t) for name in "psxy"]
memory = Pitched()
assert hip.hipMalloc3D(byref(memory), Extent(256, 4, 2)) == 0
assert hip.hipMemset3D(memory, 9, Extent(256, 4, 2)) == 0
print((memory.p, memory.s, memory.x, memory.y))
"""
    capture, ran = product.run(sys.executable, "-c", script, flags=HIP_TRACE)
    (first, allocated), (second, filled) = hip_calls(product, capture)
    assert (first, second) == ("hipMalloc3D", "hipMemset3D")
    assert allocated["extent"] == filled["extent"] == "(256, 4, 2)"
    assert (filled["pitchedDevPtr"], filled["value"]) == (ran.stdout.strip(), "9")


def test_all_that_hip_7_does_to_a_gpu_is_recorded(product):
    verbs = "Launch|Mem(cpy|set|Map|Create)|Prefetch|Malloc|Alloc|Free|Synchronize|Wait|Unmap"
    # These only describe work, or ask about it.
    others = "Node|Granularity|PropertiesFromHandle"
    names = {n for n in exported(hip_of(ROCM7.require())) if re.search(verbs, n)}
    names = {name for name in names if not re.search(others, name)}
    assert len(names) >= 140
    known = AGENT.read_bytes()
    assert [name for name in sorted(names) if name.encode() + b"\0" not in known] == []
    product.start_daemon()
    product.start("--hip-trace", "--operations", ",".join(n.removesuffix("_spt") for n in names))


def test_the_agent_exports_only_its_entry_points():
    assert exported(AGENT) == {
        *("OnLoad", "OnUnload", "HSA_AMD_TOOL_PRIORITY", "rocprofiler_register_library_api_table"),
        *("__gmon_start__", "__asan_default_options", "dladdr"),
    }


def test_a_library_keeps_its_own_variable_named_as_a_hip_function(product, tmp_path):
    """Blender and others load HIP by hand in this way."""
    source = f"""
        #include <dlfcn.h>
        int (*hipMalloc)(void**, unsigned long);
        int Run(void) {{
          void* p;
          if (dlsym(RTLD_DEFAULT, "hipFree") || dlsym(RTLD_DEFAULT, "roctxMarkA")) return 2;
          hipMalloc = dlsym(dlopen("{hip_of(SYSTEM)}", RTLD_NOW), "hipMalloc");
          return hipMalloc(&p, 4096);
        }}"""
    module = compile_c(tmp_path / "libby_hand.so", "#define _GNU_SOURCE" + source, "-shared")
    capture, _ = product.run(SYSTEM.program("module_host"), module, "Run", flags=HIP_TRACE)
    assert [name for name, _ in hip_calls(product, capture)] == ["hipMalloc"]


def test_the_callbacks_of_hip_and_roctx_go_on_working(product, tmp_path):
    """roctracer, behind PyTorch's older profiler, takes these slots."""
    hip = hip_of(ROCM7.require())
    folder = hip.rpartition("/")[0]
    source = """
        #include <stdio.h>
        typedef int Callback(int domain, unsigned operation, void* data);
        void hipRegisterTracerCallback(Callback*), roctxRegisterTracerCallback(Callback*);
        void roctxMarkA(const char*);
        const char* hipApiName(unsigned);
        int hipMalloc(void**, unsigned long);
        static int OnHip(int domain, unsigned operation, void* data) {
          if (domain == 3) puts(hipApiName(operation));
          return -1;
        }
        static int OnRoctx(int domain, unsigned operation, void* data) {
          return puts(*(char**)data);
        }
        int Run(void) {
          void* p;
          hipRegisterTracerCallback(OnHip);
          roctxRegisterTracerCallback(OnRoctx);
          const int error = hipMalloc(&p, 4096);
          roctxMarkA("marked");
          hipRegisterTracerCallback(0);
          return error;
        }"""
    roctx = f"{folder}/libroctx64.so.4"
    module = compile_c(tmp_path / "libtracer.so", source, "-shared", hip, roctx)
    capture, ran = product.run(ROCM7.program("module_host"), module, "Run", flags=["-r"])
    assert ran.stdout.split() == ["hipMalloc", "marked"]
    for table, name in (("hip_api_trace", "hipMalloc"), ("marker_api_trace", "marked")):
        assert [row["Function"] for row in capture.rows(table)] == [name]


@pytest.mark.parametrize("layout", ["-Wl,--hash-style=sysv", "-Wl,-z,noseparate-code"])
def test_each_module_reaches_its_own_copy_of_a_library(product, tmp_path, layout):
    """A wheel and the system may each have a copy. The second passes its calls to the first."""
    first = 'int puts(const char*); int roctxRangePushA(char* t) { return puts("one"); }'
    one = compile_c(tmp_path / "libone.so", first, "-shared", layout)
    second = f"""
        #include <dlfcn.h>
        int puts(const char*);
        int roctxRangePushA(char* t) {{
          puts("two");
          return ((int (*)(char*))dlsym(dlopen("{one}", RTLD_NOW), "roctxRangePushA"))(t);
        }}"""
    two = compile_c(tmp_path / "libtwo.so", second, "-shared", layout)
    user = 'int roctxRangePushA(char*); void push(char* t) { roctxRangePushA(t); }'
    modules = [compile_c(f"{each}.user", user, "-shared", each) for each in (one, two)]
    lines = [f"ctypes.CDLL('{module}').push(b'{n}')" for n, module in enumerate(modules)]
    capture, ran = product.run(*marking("hsa.hsa_init()", *lines))
    assert ran.stdout.split() == ["one", "two", "one"]
    assert sorted(each["name"] for each in capture.report()["unfinished"]) == ["0", "1"]


def test_a_library_that_is_opened_again_and_again(product, tmp_path):
    copy = tmp_path / "libroctx64.so"
    copy.write_bytes(paths.QUIET_ROCTX.read_bytes())
    step = f"tx = ctypes.CDLL('{copy}'); tx.roctxMarkA(b'x'); _ctypes.dlclose(tx._handle)"
    lines = "import _ctypes; hsa.hsa_init()", f"for _ in range(1000): {step}"
    capture, _ = product.run(*marking(*lines))
    assert Counter(row["Function"] for row in capture.rows("marker_api_trace")) == {"x": 1000}


class TestWhatCannotBeSeenIsAGap:
    def test_an_agent_that_only_the_runtime_loads(self, product, runtime):
        product.start_daemon()
        sessions = [product.start(flag) for flag in ("--kernel-trace", "--hip-trace")]
        command = product.node.command(runtime.program("hip_graph"), "2")
        product.processes.run(command, product.env | {"HSA_TOOLS_LIB": AGENT})
        assert product.stop_and_fetch(sessions[0]).report()["gpus"][0]["unknown_ns"] == 0
        assert "has a HIP library that" in product.error("session", "stop", sessions[1], status=3)

    @pytest.mark.parametrize("then", ["pass", "ctypes.CDLL('libsqlite3.so.0')"])
    def test_a_library_without_start_up_code(self, product, tmp_path, then):
        source = "int roctxRangePushA(char* t) { return 0; }"
        library = compile_c(tmp_path / "libbare.so", source, "-shared", "-nostartfiles")
        lines = f"hsa.hsa_init(); push = ctypes.CDLL('{library}').roctxRangePushA", then
        _, ran = product.run(*marking(*lines, "push(b'x')"), status=3)
        assert "has a ROCTx library that" in ran.stderr

    @pytest.mark.parametrize("export", ["-O1", "-rdynamic"])
    def test_roctx_linked_into_the_program(self, product, tmp_path, export):
        source = """
            int hsa_init(void), hsa_shut_down(void), roctxRangePushA(const char*);
            int main(void) { return hsa_init() || roctxRangePushA("x") || hsa_shut_down(); }"""
        roctx = paths.REPOSITORY / "examples/hip/roctx.c"
        program = compile_c(tmp_path / "static", source, roctx, export, "-lhsa-runtime64")
        _, ran = product.run(program, flags=["--marker-trace"], status=3)
        assert "has a ROCTx library that" in ran.stderr
        _, ran = product.run(program, flags=["--kernel-trace"], status=3)
        assert "is empty" in ran.stderr and "incomplete" not in ran.stderr

    @pytest.mark.parametrize("strip", ["-O1", "-s"])
    def test_hip_linked_into_a_module(self, product, tmp_path, strip):
        """No static HIP is packaged. This has the function and the section that one would."""
        source = """
            __attribute__((section(".hipFatBinSegment"), used)) static const int kernels = 1;
            __attribute__((visibility("hidden"))) void __hipRegisterFatBinary(void) {}"""
        module = compile_c(tmp_path / "libstatic.so", source, "-shared", strip)
        lines = "hsa.hsa_init()", f"ctypes.CDLL('{module}')"
        _, ran = product.run(*marking(*lines), flags=["--hip-trace"], status=3)
        assert "has a HIP library that" in ran.stderr and "ROCTx" not in ran.stderr

    @pytest.mark.parametrize("library, status", [(paths.QUIET_ROCTX, 3), ("libz.so.1", 0)])
    def test_roctx_in_another_namespace(self, product, library, status):
        opened = f"assert ctypes.CDLL(None).dlmopen(ctypes.c_long(-1), b'{library}', 2)"
        lines = "hsa.hsa_init()", opened, "c.roctxMarkA(b'seen')"
        capture, ran = product.run(*marking(*lines), status=status)
        assert ("has a ROCTx library that" in ran.stderr) == (status == 3)
        assert [row["Function"] for row in capture.rows("marker_api_trace")] == ["seen"]

    def test_a_late_session_of_a_process_that_is_killed(self, product, tmp_path):
        source = '__attribute__((visibility("hidden"))) int roctxRangePushA(char* t) { return 0; }'
        module = compile_c(tmp_path / "libstatic.so", source, "-shared")
        product.start_daemon()
        lines = f"ctypes.CDLL('{module}')", "hsa.hsa_init()", "print('ready')", "input()"
        program = product.spawn(*marking(*lines))
        program.expect("ready")
        session = product.start(f"--pid={program.pid}", "--marker-trace")

        def gaps():
            product.ctl("session", "flush", session)
            return product.show(session)["completeness"]["processes"][0]["gaps"]

        wait_until(lambda: "GAP_UNSEEN_MARKERS" in gaps())
        program.send_signal(signal.SIGKILL)
        assert not product.await_end(session)["completeness"]["complete"]
