// Runs the decoder over a capture's thread traces, for `annotate` and the viewer's folder.
#pragma once

#include <string>
#include <vector>

#include "client/pc_sampling/hot_spots.h"
#include "client/thread_trace/decoder.h"

namespace rocprofd::thread_trace {

// One engine's stream of one trace, for as long as it is being decoded.
class DecodedStream {
 public:
  DecodedStream(const analysis::Process& process, const rocprofd_shader_data_t& first,
                analysis::Symbolizer& symbolizer)
      : process_(process), first_(first), symbolizer_(symbolizer) {}

  const analysis::Process& process() const { return process_; }
  // The stream's first chunk, without the data.
  const rocprofd_shader_data_t& first() const { return first_; }

  // Returns null unless the capture has an instruction at that PC.
  const analysis::Location* Find(decoder::Pc pc);
  // Returns how many of the wave's instructions have no known place.
  uint64_t AddCosts(const decoder::Wave& wave, analysis::InstructionCosts& costs);

 private:
  const analysis::Process& process_;
  const rocprofd_shader_data_t first_;
  analysis::Symbolizer& symbolizer_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, const analysis::Location*> found_;
};

struct DecodedVisitors {
  absl::FunctionRef<absl::Status(DecodedStream&, const decoder::Wave&)> wave;
  // It is called after a stream's last wave.
  absl::FunctionRef<absl::Status(DecodedStream&, const StreamEvents&)> end;
};

// Returns a sentence for each way in which the result is incomplete. A stream is held in memory
// while it is decoded.
absl::StatusOr<std::vector<std::string>> DecodeStreams(analysis::CaptureView& view,
                                                       const Decoder& library,
                                                       analysis::Symbolizer& symbolizer,
                                                       const DecodedVisitors& visit);

struct TracedSpots {
  analysis::HotSpots spots;
  uint64_t streams = 0;
  uint64_t waves = 0;
  std::vector<std::string> problems;
};

// The result points into `symbolizer`.
absl::StatusOr<TracedSpots> FindTracedSpots(analysis::CaptureView& view, const Decoder& library,
                                            analysis::Symbolizer& symbolizer);

}  // namespace rocprofd::thread_trace
