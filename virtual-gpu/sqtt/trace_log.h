// The ground truth that tests compare thread traces with.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace rocprofd::vgpu {

// What one shader engine wrote between being switched on and off.
struct LoggedTrace {
  uint32_t gpu_id;
  uint32_t shader_engine;
  uint64_t capacity;
  std::span<const std::byte> bytes;
  bool full;
  uint64_t waves;
  std::vector<std::string> quoted_kernels;
};

// Appends a line of JSON to the file beside the dispatch log, if there is one.
void LogTrace(const LoggedTrace& trace);

}  // namespace rocprofd::vgpu
