#pragma once

#include <cstdint>
#include <string>

#include "base/units.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::daemon {

struct ThreadTraceOptions {
  abi::PacketSource packets = abi::PacketSource::kAqlprofile;
  uint64_t max_lease_ns = 600 * kSecond;
  uint64_t vram_reserve_bytes = kGB;  // Left free for a GPU's jobs.
  bool on_shared_gpus = false;
};

// What the operator chooses.
struct Options {
  std::string runtime_dir;
  std::string state_dir;
  uint64_t disk_quota_bytes = 16 * kGB;  // For each user.
  uint64_t retention_ns = 7 * kDay;      // From a session's end.
  uint64_t ring_bytes = 8 * kMB;         // For each recording thread.
  bool allow_bar_sampling = false;
  bool allow_kfd_sampling = false;
  double sampling_cpu_percent = 2;  // Of one core, for each GPU whose registers are being read.
  ThreadTraceOptions thread_trace;
};

}  // namespace rocprofd::daemon
