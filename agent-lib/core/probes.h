// The switches that every probe reads. The agent's thread sets them; nothing else is shared with it
// on a hot path.
#pragma once

#include <atomic>
#include <cstdint>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {

enum class CallMode : uint8_t { kOff, kTimed, kWithArguments };

class Probes {
 public:
  CallMode ModeOf(uint16_t function) const { return calls_[function].load(kRelaxed); }
  bool Wants(rocprofd_kind_t kind) const { return WantsAnyOf(abi::KindBit(kind)); }
  bool WantsAnyOf(abi::KindSet kinds) const { return kinds_.load(kRelaxed) & kinds; }
  // HIP makes many copies with kernels, so copies too are found in the queues. So is which code
  // runs.
  bool WantsPackets() const {
    return WantsAnyOf(abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) |
                      abi::KindBit(ROCPROFD_KIND_MEMORY_COPY) | kCode);
  }
  // Whether dispatches may have to pass a DispatchGate.
  bool WantsGates() const {
    return WantsAnyOf(abi::KindBit(ROCPROFD_KIND_SHADER_DATA) |
                      abi::KindBit(ROCPROFD_KIND_DISPATCH_COUNTS));
  }
  bool WantsAnything() const { return kinds_.load(kRelaxed) != 0; }

  // Returns false until the first hsa_init has heard from the daemon, or given up on it.
  bool decided() const { return decided_.load(); }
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
    kinds_.store(probes.kinds | (probes.kinds != 0 && probes.code_request != 0 ? kCode : 0));
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr abi::KindSet kCode = abi::KindBit(abi::kKindCodePiece);

  std::atomic<abi::KindSet> kinds_ = 0;
  std::atomic<abi::Clock> clock_ = abi::Clock::kBoottime;
  std::atomic<bool> decided_ = false;
  std::atomic<CallMode> calls_[abi::kMaxFunctionIds] = {};
};

// A moment before the daemon has said which clock to use.
struct EarlyTime {
  uint64_t tsc = abi::ReadClock(abi::Clock::kTsc);
  uint64_t boottime = abi::BoottimeNs();

  uint64_t In(abi::Clock clock) const { return clock == abi::Clock::kTsc ? tsc : boottime; }
};

}  // namespace rocprofd::agent
