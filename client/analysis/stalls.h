// What the runtime and the driver did that held kernels up: scratch memory, evictions, paging,
// throttling and resets. It is read on the thread of the view's owner.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

inline constexpr abi::KindSet kStallKinds =
    abi::KindBit(ROCPROFD_KIND_SCRATCH_MEMORY) | abi::KindBit(ROCPROFD_KIND_DRIVER_EVENT);

// The driver's events of one operation and cause, in one process or, if they concern a whole GPU,
// on that GPU. Each event counts once, however many GPUs or processes reported it.
struct DriverTotal {
  const Process* process = nullptr;
  const v1::Gpu* gpu = nullptr;
  uint16_t operation = 0;  // rocprofd_driver_operation_t
  uint32_t cause = 0;      // rocprofd_driver_cause_t
  std::string reset_cause;
  uint64_t count = 0;
  uint64_t ns = 0;  // The time in which at least one of them was going on.
  uint64_t longest_ns = 0;
  uint64_t bytes = 0;
};

// The changes of scratch memory of one operation for one kernel, over all processes.
struct ScratchTotal {
  uint16_t operation = 0;  // rocprofd_scratch_operation_t
  bool is_for_one_dispatch = false;
  std::string kernel;  // Only an allocation names a kernel.
  uint64_t count = 0;
  uint64_t ns = 0;
  uint64_t largest_bytes = 0;
};

// Both lists have the longest first.
struct Stalls {
  std::vector<DriverTotal> driver;
  std::vector<ScratchTotal> scratch;
};

absl::StatusOr<Stalls> ReadStalls(CaptureView& view);

// The names, such as "queue_eviction", "userptr" and "allocate", are part of the output formats.
std::string_view DriverOperationName(uint16_t operation);
std::string_view DriverCauseName(uint32_t cause);
std::string_view ScratchOperationName(uint16_t operation);

// Names the GPU or the process that the events concern.
std::string SubjectOf(const DriverTotal& total);
// Gives words such as "managed memory changed", or none if the cause is unknown.
std::string DescribeDriverCause(const DriverTotal& total);

}  // namespace rocprofd::analysis
