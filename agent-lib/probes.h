// The switches that every probe reads. The agent's thread sets them; nothing else is shared with it
// on a hot path.
#pragma once

#include <atomic>
#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::agent {

enum class CallMode : uint8_t { kOff, kTimed, kWithArguments };

class Probes {
 public:
  CallMode ModeOf(uint16_t function) const { return calls_[function].load(kRelaxed); }
  bool Wants(rocprofd_kind_t kind) const { return kinds_.load(kRelaxed) & abi::KindBit(kind); }
  // HIP makes many copies with kernels, so copies too are found in the queues.
  bool WantsPackets() const {
    return Wants(ROCPROFD_KIND_KERNEL_DISPATCH) || Wants(ROCPROFD_KIND_MEMORY_COPY);
  }
  bool WantsAnything() const { return kinds_.load(kRelaxed) != 0; }

  // False until the first hsa_init has heard from the daemon, or given up on it.
  bool decided() const { return decided_.load(kRelaxed); }
  void set_decided(bool decided) { decided_.store(decided); }

  abi::Clock clock() const { return clock_.load(kRelaxed); }
  void set_clock(abi::Clock clock) { clock_.store(clock); }
  uint64_t Now() const { return abi::ReadClock(clock()); }

  void Set(const abi::Probes& probes) {
    for (uint16_t id = 0; id < abi::kMaxFunctionIds; ++id) {
      const CallMode on =
          probes.functions_with_arguments.Has(id) ? CallMode::kWithArguments : CallMode::kTimed;
      calls_[id].store(probes.functions.Has(id) ? on : CallMode::kOff, kRelaxed);
    }
    kinds_.store(probes.kinds);
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  std::atomic<abi::KindSet> kinds_ = 0;
  std::atomic<abi::Clock> clock_ = abi::Clock::kBoottime;
  std::atomic<bool> decided_ = false;
  std::atomic<CallMode> calls_[abi::kMaxFunctionIds] = {};
};

constinit inline Probes g_probes;

// A moment before the daemon has said which clock to use.
struct EarlyTime {
  uint64_t tsc = abi::ReadClock(abi::Clock::kTsc);
  uint64_t boottime = abi::BoottimeNs();

  uint64_t InClock() const { return g_probes.clock() == abi::Clock::kTsc ? tsc : boottime; }
};

}  // namespace rocprofd::agent
