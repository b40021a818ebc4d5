// An input is the size of a piece, and then an .att stream. Read whole or in such pieces, it must
// give the same summary.

#include <algorithm>

#include "base/fuzzing.h"
#include "client/thread_trace/inspection_tables.h"

namespace rocprofd::fuzzing {
namespace {

using thread_trace::StreamSummary;
using thread_trace::Token;

StreamSummary Summarize(std::string_view stream, size_t piece_bytes) {
  thread_trace::StreamSummarizer summarizer;
  for (size_t at = 0; at < stream.size(); at += piece_bytes) {
    summarizer.Feed(stream.substr(at, piece_bytes));
  }
  return summarizer.Finish();
}

void CheckThatTimeGoesForward(std::string_view stream) {
  uint64_t cycle = 0;
  auto visit = [&](const Token& token) { Check(std::exchange(cycle, token.cycle) <= token.cycle); };
  thread_trace::TokenParser parser;
  parser.Feed(stream, visit);
  parser.Finish(visit);
}

}  // namespace

std::vector<std::string> Seeds() {
  auto time_reset = [](uint64_t cycle) {
    return BytesOf(uint16_t{Token::kTimeReset << 13}, Token::kTimestamp | cycle << 16);
  };
  return {BytesOf(uint8_t{2}, uint64_t{0x11}) + time_reset(1000) +
          BytesOf(uint32_t{Token::kWaveStart}, uint64_t{Token::kCounters | 7 << 12}) +
          time_reset(9000) +
          BytesOf(uint16_t{Token::kWaveEnd}, uint16_t{Token::kPacketLost << 13})};
}

void Run(std::string_view input) {
  const size_t piece_bytes = Take<uint8_t>(input) + 1;
  CheckThatTimeGoesForward(input);
  const StreamSummary whole = Summarize(input, input.size());
  const StreamSummary pieces = Summarize(input, piece_bytes);
  Check(whole.bytes == input.size() && whole.cut_offset.value_or(0) <= input.size());
  Check(whole.tokens == pieces.tokens && whole.cut_offset == pieces.cut_offset);
  Check(whole.occupancy.Means() == pieces.occupancy.Means());
  Check(whole.wave_lifetimes.count() <= std::min(whole.waves_started(), whole.waves_ended()));
  thread_trace::Describe({{.name = "fuzzed.att", .summary = whole}}, 0);
}

}  // namespace rocprofd::fuzzing
