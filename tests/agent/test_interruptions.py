"""Signals, cancellation and other threads may come between any two steps of a recorded call."""

import signal
from collections import Counter

import pytest

from support import paths
from support.compiler import compile_c
from support.product import AGENT
from support.waiting import wait_until

PRELUDE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
void roctxMarkA(const char*);
int roctxRangePushA(const char*), roctxRangePop(void), hipMalloc(void**, unsigned long);
"""


@pytest.fixture
def build(tmp_path):
    libraries = paths.QUIET_ROCTX, f"-Wl,-rpath,{paths.TEST_PROGRAMS}", "-lhsa-runtime64"
    return lambda source, *flags: compile_c(tmp_path / "a", PRELUDE + source, *libraries, *flags)


def counts(capture, table):
    return Counter(row["Function"] for row in capture.rows(table))


def test_calls_from_a_signal_handler(product, build):
    source = """
        static hsa_signal_t flag;
        static volatile int interruptions;
        static void Handle(int number) {
          roctxMarkA("handler");
          hsa_signal_load_scacquire(flag);
          ++interruptions;
        }
        int main(void) {
          hsa_init();
          hsa_signal_create(0, 0, 0, &flag);
          signal(SIGALRM, Handle);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, 0);
          int steps = 0;
          for (; interruptions < 400; ++steps) {
            if (roctxRangePushA("step") != 0 || roctxRangePop() != 0) return 1;
            hsa_signal_load_relaxed(flag);
          }
          signal(SIGALRM, SIG_IGN);
          printf("%d %d", steps, interruptions);
        }"""
    flags = ["--ring-wait=10s", "--marker-trace", "--hsa-trace", "--operations=hsa_signal_load_*"]
    capture, ran = product.run(build(source), flags=flags)
    steps, interruptions = map(int, ran.stdout.split())
    assert counts(capture, "marker_api_trace") == {"step": steps, "handler": interruptions}
    assert counts(capture, "hsa_api_trace") == {
        "hsa_signal_load_relaxed": steps,
        "hsa_signal_load_scacquire": interruptions,
    }


def test_a_thread_is_not_cancelled_while_it_waits_for_room(product, build):
    source = """
        static int marks;
        static void* Mark(void* unused) {
          pthread_cancel(pthread_self());
          for (; marks < 20000; ++marks) roctxMarkA("x");
        }
        int main(void) {
          pthread_t thread;
          hsa_init();
          puts("ready");
          fflush(stdout);
          getchar();
          pthread_create(&thread, 0, Mark, 0);
          pthread_join(thread, 0);
          return marks != 20000;
        }"""
    product.start_daemon("--ring-size=512KB")
    product.start()
    program = product.spawn(build(source), env={"ROCPROFD_RING_WAIT_US": "1000"})
    program.expect("ready")
    product.daemon.freeze()
    program.finish()


def test_hip_is_still_recorded_after_a_jump_out_of_it(product, build):
    source = """
        static sigjmp_buf out;
        static void Leave(int number) { siglongjmp(out, 1); }
        __attribute__((noinline)) static int Deeper(void** p) { return hipMalloc(p, 64) * 2; }
        int main(void) {
          void* p;
          signal(SIGSEGV, Leave);
          if (Deeper(&p)) return 1;
          if (!sigsetjmp(out, 1)) return hipMalloc((void**)8, 64), 2;
          return Deeper(&p);
        }"""
    capture, _ = product.run(build(source, "-lamdhip64"), flags=["--hip-trace"])
    assert counts(capture, "hip_api_trace") == {"hipMalloc": 2}


class TestTwoThreadsStartHsaAtOnce:
    """The first waits for the frozen daemon in hsa_init, and the second for the first."""

    SOURCE = """
        static void* Start(void* unused) { hsa_init(); }
        int main(void) {
          pthread_t threads[2];
          for (int i = 0; i < 2; ++i) pthread_create(threads + i, 0, Start, 0);
          for (int i = 0; i < 2; ++i) pthread_join(threads[i], 0);
          hsa_shut_down();
          puts("ready");
          fflush(stdout);
          getchar();
          roctxMarkA("still up");
          puts("ok");
          fflush(stdout);
          getchar();
          getchar();
        }"""

    @staticmethod
    def start(product, spawn):
        product.start_daemon()
        product.daemon.freeze()
        program = spawn()
        program.expect("ready")
        product.daemon.send_signal(signal.SIGCONT)
        return program

    def test_and_one_shuts_it_down(self, product, build):
        program = self.start(product, lambda: product.spawn(build(self.SOURCE)))
        wait_until(lambda: product.agent_state(program.pid) == "IDLE", "the agent")
        session = product.start()
        program.tell("")
        assert counts(product.stop_and_fetch(session), "marker_api_trace") == {"still up": 1}

    def test_an_agent_that_is_not_preloaded_owns_up(self, product, build):
        command = product.node.command(build(self.SOURCE))
        env = product.env | {"HSA_TOOLS_LIB": AGENT}
        self.start(product, lambda: product.processes.spawn(command, env))
        wait_until(lambda: "started HSA at once" in product.ctl("ps"), "the reason")


def test_thread_sanitizer_sees_no_race_in_what_the_agent_writes(product, build):
    source = """
        static void* Mark(void* unused) {
          for (int i = 0; i < 20000; ++i) roctxMarkA("a text that is long enough for memcpy");
          return 0;
        }
        int main(void) {
          pthread_t threads[4];
          hsa_init();
          for (int i = 0; i < 4; ++i) pthread_create(threads + i, 0, Mark, 0);
          for (int i = 0; i < 4; ++i) pthread_join(threads[i], 0);
        }"""
    product.start_daemon("--ring-size=512KB")
    session = product.start()
    # The virtual GPU's locks are not the subject, and GCC 12's runtime needs fixed addresses.
    env = {"TSAN_OPTIONS": "detect_deadlocks=0", "ROCPROFD_RING_WAIT_US": "10000000"}
    product.spawn("setarch", "-R", build(source, "-fsanitize=thread"), env=env).finish()
    assert product.json("session", "stop", session)["completeness"]["delivered"] == "80000"


def test_dladdr_leaves_an_error_for_dlerror(product, build):
    source = """
        int main(void) {
          Dl_info info;
          return dlopen("absent.so", RTLD_NOW) || !dladdr(puts, &info) || !dlerror();
        }"""
    product.ctl("exec", "--", build(source))
