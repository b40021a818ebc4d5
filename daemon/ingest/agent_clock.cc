#include "daemon/ingest/agent_clock.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kSegmentNs = 100 * kMillisecond;
constexpr size_t kMaxSegments = 1024;
constexpr useconds_t kFirstMeasurementUs = 5000;
// A smaller error is worked off over the next segments. A larger one follows a long idle time or a
// suspend, and is stepped over.
constexpr double kMaxSlewedErrorNs = 5 * kMicrosecond;
constexpr double kSlewNs = 4 * kSegmentNs;
// NTP bends the kernel's rate by 500 ppm at most.
constexpr double kMaxRateChange = 1e-3;

uint64_t Slope(double rate) { return std::llround(std::ldexp(rate, 32)); }

// Takes the best of a few tries, since we may be interrupted between the readings.
AgentClock::Sample TakeSample() {
  AgentClock::Sample best{};
  uint64_t narrowest = ~uint64_t{0};
  for (int i = 0; i < 5; ++i) {
    const uint64_t before = abi::ReadClock(abi::Clock::kTsc);
    const uint64_t ns = abi::BoottimeNs();
    const uint64_t width = abi::ReadClock(abi::Clock::kTsc) - before;
    if (width < narrowest) best = {before + width / 2, ns};
    narrowest = std::min(narrowest, width);
  }
  return best;
}

double RateBetween(AgentClock::Sample first, AgentClock::Sample second) {
  return static_cast<double>(second.ns - first.ns) / (second.ticks - first.ticks);
}

}  // namespace

AgentClock AgentClock::Measure() {
  const auto source = ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  if (source.value_or("") != "tsc\n") return {abi::Clock::kBoottime, {0, 0}, {1, 1}};
  const Sample first = TakeSample();
  usleep(kFirstMeasurementUs);
  return {abi::Clock::kTsc, first, TakeSample()};
}

AgentClock::AgentClock(abi::Clock source, Sample first, Sample second)
    : source_(source), previous_(second), rate_(RateBetween(first, second)) {
  newest_ = {second.ticks, second.ns, Slope(rate_)};
}

void AgentClock::Update(uint64_t now_ns) {
  if (source_ == abi::Clock::kTsc && now_ns >= previous_.ns + kSegmentNs) AddSample(TakeSample());
}

void AgentClock::AddSample(Sample sample) {
  if (const double rate = RateBetween(previous_, sample);
      std::abs(rate / rate_ - 1) < kMaxRateChange) {
    rate_ = rate;
  }
  previous_ = sample;
  const uint64_t predicted = newest_.At(sample.ticks);
  const auto error = static_cast<double>(static_cast<int64_t>(sample.ns - predicted));
  if (older_.size() == kMaxSegments) older_.pop_front();
  older_.push_back(newest_);
  newest_ = std::abs(error) > kMaxSlewedErrorNs
                ? Segment{sample.ticks, sample.ns, Slope(rate_)}
                : Segment{sample.ticks, predicted, Slope(rate_ * (1 + error / kSlewNs))};
}

uint64_t AgentClock::OlderToNs(uint64_t ticks) const {
  if (older_.empty()) return newest_.At(ticks);
  // A daemon that has fallen behind gets here with every record, and must not slow down further.
  if (ticks >= older_.back().ticks) return older_.back().At(ticks);
  const auto after = std::ranges::upper_bound(older_, ticks, {}, &Segment::ticks);
  return (after == older_.begin() ? *after : *std::prev(after)).At(ticks);
}

}  // namespace rocprofd::daemon
