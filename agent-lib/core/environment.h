// What the process's environment tells the agent. It is read only inside hsa_init, since getenv()
// is not safe on our thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rocprofd::agent {

struct Environment {
  static Environment Read();

  std::string socket_path;
  std::string tag;
  uint64_t ring_wait_ns = 0;
  std::optional<uint32_t> rank;
  uint32_t world_size = 0;  // From the launcher that gave the rank, if it says.
  // For each of HIP's devices, its place among the GPUs of HSA, or -1 if it is named by its UUID.
  // Empty if HIP sees them all.
  std::vector<int> hip_devices;
};

}  // namespace rocprofd::agent
