#include "client/thread_trace/decoded_streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "client/thread_trace/captured_streams.h"

namespace rocprofd::thread_trace {
namespace {

struct Decoding {
  const Decoder& library;
  const DecodedVisitors& visit;
  uint64_t streams = 0;
  std::map<std::string, uint64_t> streams_by_problem;
};

class DecodingReader final : public StreamReader {
 public:
  DecodingReader(DecodedStream stream, Decoding& decoding)
      : stream_(std::move(stream)), decoding_(decoding) {}

  absl::Status Append(std::string_view bytes) override {
    bytes_ += bytes;
    return absl::OkStatus();
  }

  // The session's account tells of the streams that the hardware or the agent cut short.
  absl::Status Finish(std::optional<rocprofd_trace_status_t> status) override {
    auto find = [&](decoder::Pc pc) { return stream_.Find(pc); };
    auto visit = [&](const decoder::Wave& wave) { return decoding_.visit.wave(stream_, wave); };
    ASSIGN_OR_RETURN(const StreamEvents events,
                     decoding_.library.Parse(std::move(bytes_), find, visit));
    ++decoding_.streams;
    if (!status) ++decoding_.streams_by_problem["the capture lacks some of the data"];
    for (const std::string& problem : events.problems) ++decoding_.streams_by_problem[problem];
    return decoding_.visit.end(stream_, events);
  }

 private:
  DecodedStream stream_;
  Decoding& decoding_;
  std::string bytes_;
};

}  // namespace

const analysis::Location* DecodedStream::Find(decoder::Pc pc) {
  const auto [entry, is_new] = found_.try_emplace({pc.code_object_id, pc.address});
  if (is_new) entry->second = symbolizer_.Find(process_, first_, pc.code_object_id, pc.address);
  return entry->second;
}

uint64_t DecodedStream::AddCosts(const decoder::Wave& wave, analysis::InstructionCosts& costs) {
  uint64_t unplaced = 0;
  int64_t busy_until = wave.begin;
  for (const decoder::Instruction& executed :
       std::span(wave.instructions, wave.instruction_count)) {
    if (const analysis::Location* location = Find(executed.pc)) {
      analysis::Cost& cost = costs[location];
      ++cost.hits;
      cost.latency_cycles += std::max(executed.duration, 0);
      cost.stall_cycles += executed.stall;
      cost.idle_cycles += std::max<int64_t>(executed.time - busy_until, 0);
    } else {
      ++unplaced;
    }
    busy_until = std::max(busy_until, executed.time + executed.duration);
  }
  return unplaced;
}

absl::StatusOr<std::vector<std::string>> DecodeStreams(analysis::CaptureView& view,
                                                       const Decoder& library,
                                                       analysis::Symbolizer& symbolizer,
                                                       const DecodedVisitors& visit) {
  Decoding decoding{library, visit};
  RETURN_IF_ERROR(ReadStreams(
      view, nullptr, [&](const analysis::Process& process, const rocprofd_shader_data_t& first) {
        return std::make_unique<DecodingReader>(DecodedStream(process, first, symbolizer),
                                                decoding);
      }));
  std::vector<std::string> problems;
  problems.reserve(decoding.streams_by_problem.size());
  for (const auto& [problem, streams] : decoding.streams_by_problem) {
    problems.push_back(
        fmt::format("{}, in {} of {}", problem, streams, Counted(decoding.streams, "stream")));
  }
  return problems;
}

absl::StatusOr<TracedSpots> FindTracedSpots(analysis::CaptureView& view, const Decoder& library,
                                            analysis::Symbolizer& symbolizer) {
  TracedSpots traced;
  analysis::InstructionCosts costs;
  auto add_wave = [&](DecodedStream& stream, const decoder::Wave& wave) {
    // The decoder also gives the waves of SIMDs that were not selected, without instructions.
    traced.waves += wave.instruction_count != 0;
    traced.spots.outside_known_code += stream.AddCosts(wave, costs);
    return absl::OkStatus();
  };
  auto count_stream = [&](DecodedStream&, const StreamEvents&) {
    ++traced.streams;
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(traced.problems,
                   DecodeStreams(view, library, symbolizer, {add_wave, count_stream}));
  absl::erase_if(costs, [&](const auto& cost) { return !view.KeepsKernel(*cost.first->function); });
  analysis::RankKernels(costs, traced.spots);
  return traced;
}

}  // namespace rocprofd::thread_trace
