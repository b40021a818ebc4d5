// A call traced by one LTTng-UST event.
//
//   bare COUNT, traced COUNT   time batches of calls

#include <unistd.h>

#include "benchmarks/programs/batches.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "benchmarks/programs/lttng_event.h"

namespace rocprofd::benchmark {
namespace {

[[gnu::noinline]] void TracedCall(uint64_t id, uint32_t thread) {
  const uint64_t start = abi::ReadClock(abi::Clock::kTsc);
  const uint64_t status = BareCall();
  lttng_ust_tracepoint(benchmark, call, start, id, thread, status);
}

int Main() {
  uint64_t id = 0;
  const uint32_t thread = gettid();
  return Serve({{"bare", Repeating([] { BareCall(); })},
                {"traced", Repeating([&] { TracedCall(id++, thread); })}});
}

}  // namespace
}  // namespace rocprofd::benchmark

int main() { return rocprofd::benchmark::Main(); }
