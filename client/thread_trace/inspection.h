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

  // Returns "whole", "cut", "buffer_full" and so on, which are part of the output formats.
  std::string_view Status() const;
  // Says what is wrong with the stream and what to do, or returns "" if nothing is.
  std::string Problem() const;
  // The name of each counter that was sampled, with its samples.
  std::vector<std::pair<std::string, analysis::Moments>> Counters() const;

  std::string name;  // Of its file, or of the file that an export would make.
  std::optional<Origin> origin;
  StreamSummary summary;
};

using Inspection = std::vector<InspectedStream>;

TokenCounts TokensOfAll(const Inspection& inspection);

// Returns the names of the SQ counters that the session's streams hold.
std::vector<std::string> CounterNames(const v1::Session& session);

absl::StatusOr<Inspection> InspectCapture(analysis::CaptureView& view);
// The path is a capture, a raw .att file, or a folder of such files.
absl::StatusOr<Inspection> InspectPath(const std::string& path);

// Files name a trace by its dispatch. A trace of device mode has none, and goes by its own id.
inline uint64_t TraceNumberOf(const rocprofd_shader_data_t& chunk) {
  return chunk.dispatch_id != 0 ? chunk.dispatch_id : chunk.trace_id;
}

// Names a stream's file as rocprofv3 does, since ROCprof Compute Viewer finds it by that name.
std::string StreamFileName(const analysis::Process& process, const v1::Gpu& gpu,
                           const rocprofd_shader_data_t& chunk);

}  // namespace rocprofd::thread_trace
