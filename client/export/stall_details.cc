#include "client/export/stall_details.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "client/analysis/stalls.h"

namespace rocprofd::exporters {

std::string FlagsOf(const rocprofd_driver_event_t& event) {
  // By the bits of rocprofd_driver_flag_t.
  constexpr std::string_view kNames[] = {"write",     "migrated",       "failed",      "unfinished",
                                         "continued", "start_not_seen", "end_not_seen"};
  std::string text;
  for (size_t bit = 0; bit < std::size(kNames); ++bit) {
    if (event.flags >> bit & 1) text.append(text.empty() ? "" : " ").append(kNames[bit]);
  }
  return text;
}

std::string CauseOf(const rocprofd_driver_event_t& event) {
  if (event.cause != ROCPROFD_CAUSE_UNKNOWN)
    return std::string(analysis::DriverCauseName(event.cause));
  std::string cause(abi::DataOf(event.record));
  std::ranges::replace_if(
      cause, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return cause;
}

void AnnotateStall(CaptureView& view, const Process& process, const rocprofd_record_t& record,
                   Annotations& out) {
  if (const uint32_t gpu_id = GpuIdOfStall(record); gpu_id != 0)
    out.Add("device", view.GpuOf(process, gpu_id).index());
  if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY) {
    const auto& scratch = abi::As<rocprofd_scratch_t>(record);
    out.Add("queue", scratch.queue_id);
    out.Add("for_one_dispatch", scratch.flags & ROCPROFD_SCRATCH_USE_ONCE);
    if (record.operation != ROCPROFD_SCRATCH_ALLOCATE) return;
    out.Add("bytes", scratch.bytes);
    out.Add("wave_slots", scratch.wave_slots);
    return out.Add("kernel_id", scratch.kernel_id);
  }
  const auto& event = abi::As<rocprofd_driver_event_t>(record);
  auto place = [&](uint32_t gpu_id) {
    return gpu_id == 0 ? "host" : fmt::format("GPU {}", view.GpuOf(process, gpu_id).index());
  };
  if (const std::string cause = CauseOf(event); !cause.empty()) out.Add("cause", cause);
  if (event.address != 0) out.Add("address", fmt::format("{:#x}", event.address));
  if (event.bytes != 0) out.Add("bytes", event.bytes);
  if (record.operation == ROCPROFD_DRIVER_PAGE_MIGRATION) {
    out.Add("from", place(event.source_gpu_id));
    out.Add("to", place(event.gpu_id));
  }
  if (event.throttle_mask != 0) out.Add("throttle_mask", fmt::format("{:#x}", event.throttle_mask));
  if (event.count != 0) out.Add("count", event.count);
  if (event.flags != 0) out.Add("flags", FlagsOf(event));
}

uint32_t GpuIdOfStall(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY)
    return abi::As<rocprofd_scratch_t>(record).gpu_id;
  const auto& event = abi::As<rocprofd_driver_event_t>(record);
  return event.gpu_id != 0 ? event.gpu_id : event.source_gpu_id;
}

}  // namespace rocprofd::exporters
