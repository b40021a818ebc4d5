// The ground truth that tests compare captures with: a line of JSON per finished kernel. A line is
// one appending write, so processes can share the file. The Device owns it, and the engine's thread
// writes it.
#pragma once

#include <hsa/hsa.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

std::string QuoteJson(std::string_view text);

class DispatchLog {
 public:
  struct Entry {
    uint32_t gpu_id;
    uint64_t queue_id;
    std::string_view quoted_kernel;
    uint64_t start_ns;
    uint64_t end_ns;
    const hsa_kernel_dispatch_packet_t& packet;
    bool internal;
  };

  // With a null `path`, nothing is logged.
  explicit DispatchLog(const char* path);

  void Append(const Entry& entry);

 private:
  void AppendNumber(std::string_view prefix, uint64_t value);

  ScopedFd file_;
  pid_t pid_;
  std::string line_;  // Kept for its capacity.
};

}  // namespace rocprofd::vgpu
