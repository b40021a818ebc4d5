// Sums up one shader engine's stream as its pieces are read. An inspection has a StreamSummarizer
// for each stream, on one thread.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "client/analysis/distribution.h"
#include "client/thread_trace/wave_slots.h"

namespace rocprofd::thread_trace {

// Resident waves over time, from the first wave's start. Its bins widen as it grows.
class Occupancy {
 public:
  static constexpr size_t kMaxBins = 32;

  // Says that `waves` waves are resident from `cycle` on.
  void Set(uint64_t cycle, uint64_t waves);

  uint64_t first_cycle() const { return first_cycle_.value_or(0); }
  uint64_t bin_cycles() const { return bin_cycles_; }
  uint64_t peak() const { return peak_; }
  // The mean in each bin.
  std::vector<double> Means() const;

 private:
  std::optional<uint64_t> first_cycle_;
  uint64_t length_ = 0;
  uint64_t waves_ = 0;
  uint64_t peak_ = 0;
  uint64_t bin_cycles_ = 4;
  std::array<double, kMaxBins> wave_cycles_{};
};

// Counts the tokens of one stream, or of several together.
struct TokenCounts {
  uint64_t token_count() const;
  uint64_t waves_started() const { return tokens[Token::kWaveStart]; }
  uint64_t waves_ended() const { return tokens[Token::kWaveEnd]; }

  std::array<uint64_t, kTokenTypes> tokens{};
  uint64_t lost_packets = 0;
};

// What one shader engine's stream says. Times are shader cycles.
struct StreamSummary : TokenCounts {
  static constexpr size_t kCounters = 16;

  Format format = Format::kUnknown;
  uint64_t bytes = 0;
  std::optional<uint64_t> cut_offset;
  analysis::Distribution wave_lifetimes;
  Occupancy occupancy;
  // The moments of each counter's samples, in the order in which the counters were given.
  std::array<analysis::Moments, kCounters> counters;
};

class StreamSummarizer {
 public:
  void Feed(std::string_view bytes);
  StreamSummary Finish();

 private:
  void Add(const Token& token);

  TokenParser parser_;
  WaveSlots slots_;
  StreamSummary summary_;
};

}  // namespace rocprofd::thread_trace
