// Puts a capture's thread-trace chunks back together, without holding them.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "client/analysis/capture_view.h"

namespace rocprofd::thread_trace {

// Takes one engine's stream of one trace.
class StreamReader {
 public:
  virtual ~StreamReader() = default;
  virtual absl::Status Append(std::string_view bytes) = 0;
  // `status` is empty if chunks are missing. Nothing after the first gap has been appended.
  virtual absl::Status Finish(std::optional<rocprofd_trace_status_t> status) = 0;
};

// `first` is the stream's first chunk in the capture.
using MakeStreamReader = absl::FunctionRef<std::unique_ptr<StreamReader>(
    const analysis::Process& process, const rocprofd_shader_data_t& first)>;

// Reads the streams of one process, or of all if `process` is null.
absl::Status ReadStreams(analysis::CaptureView& view, const analysis::Process* process,
                         MakeStreamReader make_reader);

}  // namespace rocprofd::thread_trace
