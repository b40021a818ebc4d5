#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace rocprofd::agent {

// What the process's environment tells the agent. It is read once, inside hsa_init, since getenv()
// is not safe on our thread.
struct Environment {
  static Environment Read();

  std::string socket_path;
  std::string tag;
  uint64_t ring_wait_ns = 0;
  std::optional<uint32_t> rank;
  uint32_t world_size = 0;  // From the launcher that gave the rank, if it says.
};

}  // namespace rocprofd::agent
