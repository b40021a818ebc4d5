// What the exports say of a collective's kernel, beyond what they say of any kernel.
#pragma once

#include "client/analysis/collectives.h"
#include "client/export/annotations.h"

namespace rocprofd::exporters {

// Adds the kernel's operation, size and communicator, and then its times.
void AnnotateCollective(const analysis::CollectiveKernel& kernel, Annotations& out);

// Adds those of kCollectiveTimes that are known, in that order.
void AnnotateCollectiveTimes(const analysis::CollectiveKernel& kernel, Annotations& out);
inline constexpr std::string_view kCollectiveTimes[] = {
    "kernel_dispatch_id", "kernel_start_ns", "kernel_end_ns", "overlap_ns", "bus_gb_per_s",
    "transfer_ns",        "waiting_ns",      "last_pid",      "last_rank"};

// Uses the names of PyTorch's profiler, which TraceLens and HolisticTraceAnalysis read.
void AnnotateCollectiveAsPyTorch(const analysis::CollectiveKernel& kernel, Annotations& out);

// Returns null if the process has no timed kernel with that `launch_id`.
const analysis::CollectiveKernel* FindTimed(const analysis::CollectiveKernels& kernels,
                                            uint64_t launch_id);

}  // namespace rocprofd::exporters
