// PC samples with all that is known of them, for `annotate` and the exports.
#pragma once

#include "client/pc_sampling/dispatch_finder.h"
#include "client/pc_sampling/symbolizer.h"

namespace rocprofd::analysis {

struct Sample {
  bool is_stochastic() const { return record.record.operation == ROCPROFD_SAMPLING_STOCHASTIC; }

  const Process& process;
  const rocprofd_pc_sample_t& record;
  const Location& location;
  const DispatchFinder::Dispatch* dispatch;  // Null if it is not known.
};

// Visits the samples that pass the view's filters, process by process and in the order of time.
absl::Status ForEachSample(CaptureView& view, Symbolizer& symbolizer,
                           absl::FunctionRef<absl::Status(const Sample&)> visit);

// Both return rocprofv3's words without their prefixes, such as "VALU" and "WAITCNT". A wave that
// issued has "NONE" for its reason.
std::string_view InstructionTypeOf(const rocprofd_pc_sample_t& sample);
std::string_view StallReasonOf(const rocprofd_pc_sample_t& sample);

}  // namespace rocprofd::analysis
