#include "client/export/timeline.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {

std::string PlaceName(CaptureView& view, const Process& process, uint32_t gpu_id) {
  if (gpu_id == 0) return "host";
  const std::string number = fmt::format("GPU {}", view.GpuOf(process, gpu_id).index());
  const std::string_view given = process.catalog->GivenName(ROCPROFD_NAME_OF_GPU, gpu_id);
  return given.empty() ? number : fmt::format("{} ({})", number, given);
}

std::string_view CategoryOf(const Slice& slice) {
  switch (slice.role) {
    case Slice::Role::kEvent:
      return TermsOf(slice.record->kind).category;
    case Slice::Role::kLaunch:
      return "launch";
    case Slice::Role::kUnfinished:
      return "unfinished";
    case Slice::Role::kWave:
      return "wave";
    case Slice::Role::kRangeOnGpu:
      return "gpu_user_annotation";
    case Slice::Role::kCollective:
      return "collective";
  }
  return {};
}

std::string NameForRole(const Process& process, const Slice& slice) {
  const rocprofd_record_t& record = *slice.record;
  switch (slice.role) {
    case Slice::Role::kLaunch:
    case Slice::Role::kWave:
      return std::string(CategoryOf(slice));
    case Slice::Role::kUnfinished:
      return fmt::format("{}: {}", WhyUnfinished(record),
                         Printable(process.catalog->NameOf(record)));
    case Slice::Role::kCollective:
      return fmt::format("{} {}", slice.collective->name, FormatSize(slice.collective->bytes));
    case Slice::Role::kEvent:
    case Slice::Role::kRangeOnGpu:
      break;
  }
  return Printable(process.catalog->NameOf(record));
}

}  // namespace rocprofd::exporters
