// Prints each call, so that a test can see that the agent passes them on.

#include "tests/programs/roctx.h"

#include <atomic>
#include <cstdio>

namespace {

thread_local int g_depth = 0;
std::atomic<uint64_t> g_last_range = 0;

}  // namespace

void roctxMarkA(const char* text) { printf("roctx mark %s\n", text); }

int roctxRangePushA(const char* text) {
  printf("roctx push %s\n", text);
  return g_depth++;
}

int roctxRangePop() {
  puts("roctx pop");
  return g_depth == 0 ? -1 : --g_depth;
}

uint64_t roctxRangeStartA(const char* text) {
  printf("roctx start %s\n", text);
  return ++g_last_range;
}

void roctxRangeStop(uint64_t id) { printf("roctx stop %d\n", static_cast<int>(id)); }

int roctxNameOsThread(const char* name) { return printf("roctx thread %s\n", name) < 0; }

int roctxNameHipStream(const char* name, const void*) {
  return printf("roctx stream %s\n", name) < 0;
}

int roctxNameHipDevice(const char* name, int) { return printf("roctx device %s\n", name) < 0; }
