// ROCTx with no tool behind it, for a ROCm that comes without the library, as Debian 12's does. The
// agent records the calls to whatever defines these functions.

#include <stdatomic.h>
#include <stdint.h>

static _Thread_local int depth;
static _Atomic uint64_t last_id;

void roctxMarkA(const char* text) { (void)text; }

int roctxRangePushA(const char* text) {
  (void)text;
  return depth++;
}

int roctxRangePop(void) { return depth > 0 ? --depth : -1; }

uint64_t roctxRangeStartA(const char* text) {
  (void)text;
  return ++last_id;
}

void roctxRangeStop(uint64_t id) { (void)id; }

int roctxProfilerPause(uint64_t thread) {
  (void)thread;
  return 0;
}

int roctxProfilerResume(uint64_t thread) {
  (void)thread;
  return 0;
}
