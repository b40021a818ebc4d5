// hsa_fault MISTAKE: submits a packet that a GPU refuses. It should never get as far as printing.

#include <cstdio>
#include <string_view>

#include "tests/programs/hsa_helper.h"

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  Require(argc == 2, "there is one argument");
  const std::string_view mistake = argv[1];

  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue queue(runtime.gpus().at(mistake == "other-gpu" ? 1 : 0));
  Launch launch = kernels.Kernel("vector_add");
  alignas(64) std::array<std::byte, 256> unpinned = {};

  if (mistake == "arguments") launch.arguments = unpinned.data();
  if (mistake == "kernel") launch.kernel_object = reinterpret_cast<uint64_t>(launch.arguments);
  if (mistake == "workgroup") launch.workgroup = {64, 64, 1};
  if (mistake == "lds") launch.lds_bytes = 1 << 20;
  if (mistake == "signal") queue.Barrier({reinterpret_cast<uint64_t>(unpinned.data())});
  if (mistake == "packet") queue.Barrier({}, {}, HSA_PACKET_TYPE_AGENT_DISPATCH);
  queue.DispatchAndWait(launch);
  puts("forgiven");
}
