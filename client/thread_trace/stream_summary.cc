#include "client/thread_trace/stream_summary.h"

#include <algorithm>
#include <numeric>

namespace rocprofd::thread_trace {
namespace {

constexpr unsigned kCountersPerToken = 4;
constexpr unsigned kCounterBits = 13;

}  // namespace

void Occupancy::Set(uint64_t cycle, uint64_t waves) {
  if (!first_cycle_) first_cycle_ = cycle;
  const uint64_t end = cycle - *first_cycle_;
  for (; end > bin_cycles_ * kMaxBins; bin_cycles_ *= 2) {
    for (size_t i = 0; i < kMaxBins; ++i) {
      wave_cycles_[i] = 2 * i < kMaxBins ? wave_cycles_[2 * i] + wave_cycles_[2 * i + 1] : 0;
    }
  }
  while (length_ < end) {
    const size_t bin = length_ / bin_cycles_;
    const uint64_t cycles = std::min(end, (bin + 1) * bin_cycles_) - length_;
    wave_cycles_[bin] += static_cast<double>(cycles) * waves_;
    length_ += cycles;
  }
  waves_ = waves;
  peak_ = std::max(peak_, waves);
}

std::vector<double> Occupancy::Means() const {
  std::vector<double> means;
  for (uint64_t start = 0; start < length_; start += bin_cycles_) {
    means.push_back(wave_cycles_[means.size()] / std::min(bin_cycles_, length_ - start));
  }
  return means;
}

uint64_t TokenCounts::token_count() const {
  return std::accumulate(tokens.begin(), tokens.end(), uint64_t{0});
}

void StreamSummarizer::Feed(std::string_view bytes) {
  parser_.Feed(bytes, [this](const Token& token) { Add(token); });
}

StreamSummary StreamSummarizer::Finish() {
  parser_.Finish([this](const Token& token) { Add(token); });
  summary_.format = parser_.format();
  summary_.bytes = parser_.size();
  summary_.cut_offset = parser_.CutOffset();
  return std::move(summary_);
}

void StreamSummarizer::Add(const Token& token) {
  ++summary_.tokens[token.type()];
  summary_.lost_packets += token.Is(Token::kPacketLost);
  if (token.type() == Token::kCounters) {
    for (unsigned i = 0; i < kCountersPerToken; ++i) {
      summary_.counters[token.Field(10, 2) * kCountersPerToken + i].Add(
          token.Field(12 + i * kCounterBits, kCounterBits));
    }
    return;
  }
  const std::optional<Wave> wave = slots_.Add(token);
  if (wave) summary_.wave_lifetimes.Add(wave->end_cycle - wave->start_cycle);
  if (wave || token.type() == Token::kWaveStart) {
    summary_.occupancy.Set(token.cycle, slots_.resident());
  }
}

}  // namespace rocprofd::thread_trace
