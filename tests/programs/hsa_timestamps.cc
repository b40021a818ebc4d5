// Prints "NAME QUEUE_ID START END" as the runtime reports them, for two kernels and a barrier.

#include <cinttypes>
#include <cstdio>

#include "tests/programs/hsa_helper.h"

int main() {
  using namespace rocprofd::test;
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpu());
  Check(hsa_amd_profiling_set_profiler_enabled(queue.get(), 1));

  const std::array<const char*, 3> names = {"vector_add", "matrix_multiply", "barrier"};
  const std::array<Signal, names.size()> done;
  queue.Dispatch(kernels.Kernel(names[0]), done[0]);
  queue.Dispatch(kernels.Kernel(names[1]), done[1]);
  queue.Barrier(done[2]);

  for (size_t i = 0; i < names.size(); ++i) {
    done[i].AwaitZero();
    hsa_amd_profiling_dispatch_time_t time;
    Check(hsa_amd_profiling_get_dispatch_time(runtime.gpu(), done[i], &time));
    printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", names[i], queue.get()->id, time.start,
           time.end);
  }
}
