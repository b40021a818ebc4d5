// hsa_incident scratch BYTES COUNT: runs relu so many times, with that much scratch for each lane.
// hsa_incident handler: handles the fault of its relu itself, and lives until its input ends.

#include <unistd.h>

#include <cstdio>
#include <string>
#include <string_view>

#include "tests/programs/hsa_helper.h"

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc >= 2, "there is an argument");
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpu());
  queue.DispatchAndWait(kernels.Kernel("vector_add"));
  Launch launch = kernels.Kernel("relu");

  if (std::string_view(argv[1]) == "scratch") {
    Require(argc == 4, "it has a size and a count");
    launch.grid = {1 << 20, 1, 1};  // Enough to fill the GPU.
    launch.scratch_bytes = std::stoul(argv[2]);
    for (int left = std::stoi(argv[3]); left > 0; --left) queue.DispatchAndWait(launch);
    return 0;
  }
  const auto handle = [](const hsa_amd_event_t*, void*) {
    puts("handled");
    fflush(stdout);
    return HSA_STATUS_SUCCESS;
  };
  Check(hsa_amd_register_system_event_handler(handle, nullptr));
  queue.Dispatch(launch);
  while (getchar() != EOF) {
  }
  _exit(0);
}
