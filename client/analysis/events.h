// What reports and exports ask of any event.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "capture/time_span.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::analysis {

using capture::BeganAt;
using capture::EndsLater;
using capture::IsCall;
using capture::IsWork;
using capture::TimeSpan;

inline constexpr abi::KindSet kCountKinds =
    abi::KindBit(ROCPROFD_KIND_DISPATCH_COUNTS) | abi::KindBit(ROCPROFD_KIND_DEVICE_COUNTS);
// The hardware kinds tell what went on inside kernels. All other events have a name, a thread and a
// duration.
inline constexpr abi::KindSet kHardwareKinds =
    abi::KindBit(ROCPROFD_KIND_PC_SAMPLE) | abi::KindBit(ROCPROFD_KIND_SHADER_DATA) | kCountKinds;

// An event that is not timed has no duration, which is not the same as a duration of 0.
inline bool IsTimed(const rocprofd_record_t& record) {
  return !EndsLater(record.kind) ||
         (record.status == ROCPROFD_WORK_DONE && record.end_ns >= record.start_ns);
}

inline uint64_t DurationOf(const rocprofd_record_t& record) {
  return TimeSpan{record.start_ns, record.end_ns}.length_ns();
}

// Sorts `spans`, and joins those that overlap or touch.
void JoinOverlaps(std::vector<TimeSpan>& spans);

inline bool IsMarker(const rocprofd_record_t& record, rocprofd_marker_operation_t operation) {
  return record.kind == ROCPROFD_KIND_MARKER && record.operation == operation;
}

inline bool IsFree(const rocprofd_allocation_t& allocation) {
  const uint16_t operation = allocation.record.operation;
  return operation == ROCPROFD_FREE || operation == ROCPROFD_VMEM_FREE;
}

inline bool IsVirtual(const rocprofd_allocation_t& allocation) {
  const uint16_t operation = allocation.record.operation;
  return operation == ROCPROFD_VMEM_ALLOCATE || operation == ROCPROFD_VMEM_FREE;
}

// The `status` of an allocation is the runtime's. An allocation that failed has no address.
inline bool HasFailed(const rocprofd_allocation_t& allocation) {
  return allocation.record.status != 0;
}

// Why an event is not timed.
inline rocprofd_work_status_t UnfinishedStatusOf(const rocprofd_record_t& record) {
  if (record.status == ROCPROFD_WORK_IN_FLIGHT) return ROCPROFD_WORK_IN_FLIGHT;
  if (record.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) return ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  return ROCPROFD_WORK_UNTIMED;
}

// The names of statuses and kinds are part of the output formats.
constexpr std::string_view StatusName(rocprofd_work_status_t status) {
  constexpr std::string_view kNames[] = {"done", "in_flight", "completion_not_seen", "untimed"};
  return kNames[status];
}
// Returns a name such as "kernel_dispatch", or "" for a kind that this build does not know.
std::string_view KindName(unsigned kind);

}  // namespace rocprofd::analysis
