// Maps a queue's or a signal's handle to our state for it. Finding takes no lock and reads one
// cache line. Callers keep insertions apart, and values outlive their handles.
//
// It has no constructor to run, and its pages cost nothing until touched: make it a global.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace rocprofd::agent {

template <typename Value>
class HandleMap {
 public:
  Value* Find(uint64_t handle) const {
    const Bucket& bucket = buckets_[IndexOf(handle)];
    for (size_t way = 0; way < kWays; ++way) {
      if (bucket.handles[way].load(std::memory_order_acquire) == handle)
        return bucket.values[way].load(std::memory_order_relaxed);
    }
    return nullptr;
  }

  // Returns false if its bucket is full, which takes thousands of handles.
  bool Insert(uint64_t handle, Value* value) {
    Erase(handle);  // A forked child may have inherited it.
    Bucket& bucket = buckets_[IndexOf(handle)];
    for (size_t way = 0; way < kWays; ++way) {
      if (bucket.handles[way].load(std::memory_order_acquire) != 0) continue;
      bucket.values[way].store(value, std::memory_order_relaxed);
      bucket.handles[way].store(handle, std::memory_order_release);
      return true;
    }
    return false;
  }

  void Erase(uint64_t handle) {
    Bucket& bucket = buckets_[IndexOf(handle)];
    for (size_t way = 0; way < kWays; ++way) {
      if (bucket.handles[way].load(std::memory_order_relaxed) != handle) continue;
      bucket.values[way].store(nullptr, std::memory_order_relaxed);
      bucket.handles[way].store(0, std::memory_order_release);
    }
  }

 private:
  static constexpr size_t kWays = 4;
  static constexpr int kIndexBits = 14;

  struct alignas(64) Bucket {
    std::atomic<uint64_t> handles[kWays];
    std::atomic<Value*> values[kWays];
  };

  // Fibonacci hashing, which spreads evenly spaced addresses evenly.
  static size_t IndexOf(uint64_t handle) {
    return handle * 0x9e3779b97f4a7c15 >> (64 - kIndexBits);
  }

  Bucket buckets_[1 << kIndexBits] = {};
};

}  // namespace rocprofd::agent
