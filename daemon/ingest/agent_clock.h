// Converts agents' timestamps to CLOCK_BOOTTIME. The services own it, on the event loop's thread.
//
// The map from the TSC is piecewise linear and continuous, and never changes for a time that has
// passed. So calls that nest still nest, although their records are converted at different times.
#pragma once

#include <cstdint>
#include <deque>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

class AgentClock {
 public:
  struct Sample {
    uint64_t ticks;
    uint64_t ns;
  };

  // Chooses the TSC if the kernel keeps time with it.
  static AgentClock Measure();
  AgentClock(abi::Clock source, Sample first, Sample second);

  abi::Clock source() const { return source_; }

  // Call this before each round of conversions.
  void Update(uint64_t now_ns);
  void AddSample(Sample sample);

  uint64_t ToNs(uint64_t ticks_untrusted) const {
    return ticks_untrusted >= newest_.ticks ? newest_.At(ticks_untrusted)
                                            : OlderToNs(ticks_untrusted);
  }

 private:
  struct Segment {
    uint64_t ticks;
    uint64_t ns;
    uint64_t slope;  // Nanoseconds per tick, with 32 binary places.

    uint64_t At(uint64_t time) const {
      return ns + static_cast<uint64_t>(__int128{static_cast<int64_t>(time - ticks)} * slope >> 32);
    }
  };

  uint64_t OlderToNs(uint64_t ticks) const;

  abi::Clock source_;
  Segment newest_;
  std::deque<Segment> older_;
  Sample previous_;
  double rate_;
};

}  // namespace rocprofd::daemon
