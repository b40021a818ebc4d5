// One GPU's counters, in a file that all the node's processes map. As on hardware, they count every
// process's kernels, anyone can reprogram them, and they stay as they are when a process dies.
// No access blocks.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "virtual-gpu/counters/blocks.h"
#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/node.h"
#include "virtual-gpu/node/threads.h"

namespace rocprofd::vgpu {

struct CounterState {
  static constexpr uint32_t kMaxXccs = 8;
  // A block has one unit in an XCC for each engine and each addressable instance.
  static constexpr uint32_t kMaxUnits = 32;

  struct Counter {
    std::atomic<uint32_t> event;
    std::atomic<uint64_t> value;
    std::atomic<uint64_t> sampled;  // What its registers show.
  };
  using Unit = std::array<Counter, kMaxCountersOfBlock>;
  struct Xcc {
    std::atomic<uint64_t> running_since_ns;
    std::array<std::array<Unit, kMaxUnits>, kCounterBlocks.size()> blocks;
  };

  // Each call makes a mapping, which stays.
  static CounterState& Map(const Node& node, const GpuIdentity& gpu) {
    const auto path = node.SharedDirectory() / ("counters-" + std::to_string(gpu.index));
    return *static_cast<CounterState*>(MapShared(path, sizeof(CounterState)));
  }

  // An XCC counts only while both its flags are set. Tests read the flags at the start of the file.
  std::array<std::atomic<bool>, kMaxXccs> is_running;
  std::array<std::atomic<bool>, kMaxXccs> is_clock_ungated;

  // While a process holds the driver's profiler lock, every queue's waves are counted. Unlocking
  // clears each queue's own enable bit too, so that bit holds only until the lock is next taken.
  RobustMutex profiler_lock;
  std::atomic<uint32_t> times_locked;

  std::array<Xcc, kMaxXccs> xccs;
};

}  // namespace rocprofd::vgpu
