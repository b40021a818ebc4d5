// What `att inspect` and `report` say about thread traces.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/analysis/capture_view.h"
#include "client/thread_trace/stream_summary.h"

namespace rocprofd::thread_trace {

struct InspectedStream {
  // What a capture knows about a stream, and a raw file does not.
  struct Origin {
    uint32_t pid;
    uint32_t gpu_index;
    uint32_t shader_engine;
    uint64_t dispatch_id;
    std::string kernel;  // Empty in device mode.
    rocprofd_trace_status_t status;
    std::vector<std::string> counter_names;
  };

  // "whole", "cut", "buffer_full" and so on. These are part of the output formats.
  std::string_view Status() const;
  // What is wrong with it and what to do; empty if nothing is.
  std::string Problem() const;
  // The name of each counter that was sampled, with its samples.
  std::vector<std::pair<std::string, analysis::Moments>> Counters() const;

  std::string name;  // Of its file, or of the file that an export would make.
  std::optional<Origin> origin;
  StreamSummary summary;
};

using Inspection = std::vector<InspectedStream>;

// Of the SQ counters that the session's streams hold.
std::vector<std::string> CounterNames(const v1::Session& session);

absl::StatusOr<Inspection> InspectCapture(analysis::CaptureView& view);
// A capture, a raw .att file, or a folder of those.
absl::StatusOr<Inspection> InspectPath(const std::string& path);

// As rocprofv3 names them, which is how ROCprof Compute Viewer finds them. A trace of device mode
// has no dispatch, and is given its own id.
std::string StreamFileName(const analysis::Process& process, const v1::Gpu& gpu,
                           const rocprofd_shader_data_t& chunk);

}  // namespace rocprofd::thread_trace
