// A map for ids that mostly come and go in runs. Neighbouring ids share an entry of the hash table,
// so a run costs one cache miss instead of one for each. Any ids are safe, if slower. The open work
// owns one for each kind, on the event loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

namespace rocprofd::daemon {

template <typename Value>
class IdMap {
 public:
  Value* Find(uint64_t id) {
    const Run* run = FindRun(id / kIdsPerRun);
    if (run == nullptr) return nullptr;
    if (id % kIdsPerRun == 0) {
      for (const Value* soon : run->values) Prefetch(soon);
    }
    return run->values[id % kIdsPerRun];
  }

  // Returns null if the id is taken. The value may be one that was erased, and is the caller's to
  // assign.
  Value* Insert(uint64_t id) {
    Run* run = FindRun(id / kIdsPerRun);
    if (run == nullptr) run = recent_ = &runs_[recent_number_];
    Value*& value = run->values[id % kIdsPerRun];
    if (value != nullptr) return nullptr;
    if (spare_.empty()) spare_.push_back(&pool_.emplace_back());
    ++run->count;
    value = spare_.back();
    spare_.pop_back();
    if (spare_.size() >= kIdsPerRun) Prefetch(spare_[spare_.size() - kIdsPerRun]);
    return value;
  }

  // `id` must be present.
  void Erase(uint64_t id) {
    Run& run = *FindRun(id / kIdsPerRun);
    spare_.push_back(std::exchange(run.values[id % kIdsPerRun], nullptr));
    if (--run.count != 0) return;
    runs_.erase(recent_number_);
    recent_ = nullptr;
  }

  // The values come in no particular order.
  std::vector<Value*> Values() const {
    std::vector<Value*> values;
    values.reserve(pool_.size() - spare_.size());
    for (const auto& [number, run] : runs_) {
      for (Value* value : run.values) {
        if (value != nullptr) values.push_back(value);
      }
    }
    return values;
  }

  // Whether an Insert() would take no more memory for its value.
  bool has_spare() const { return !spare_.empty(); }
  size_t bytes() const {
    return pool_.size() * (sizeof(Value) + sizeof(Value*)) + runs_.capacity() * sizeof(Run);
  }

  // Gives back the erased values, if they are nearly all. The others move.
  void Shrink() {
    if (spare_.size() < pool_.size() / 16 * 15) return;
    std::deque<Value> pool;
    for (auto& [number, run] : runs_) {
      for (Value*& value : run.values) {
        if (value != nullptr) value = &pool.emplace_back(std::move(*value));
      }
    }
    pool_.swap(pool);
    spare_ = std::vector<Value*>();
    runs_.rehash(0);
    recent_ = nullptr;
  }

 private:
  static constexpr size_t kIdsPerRun = 16;
  static constexpr size_t kCacheLineBytes = 64;

  struct Run {
    std::array<Value*, kIdsPerRun> values{};
    size_t count = 0;
  };

  // Thousands of values may be waiting, and have left the cache by the time that their turn comes.
  static void Prefetch(const Value* value) {
    if (value == nullptr) return;
    const char* const bytes = reinterpret_cast<const char*>(value);
    for (size_t at = 0; at < sizeof(Value); at += kCacheLineBytes)
      __builtin_prefetch(bytes + at, 1);
  }

  Run* FindRun(uint64_t number) {
    if (recent_ == nullptr || recent_number_ != number) {
      const auto found = runs_.find(recent_number_ = number);
      recent_ = found != runs_.end() ? &found->second : nullptr;
    }
    return recent_;
  }

  absl::flat_hash_map<uint64_t, Run> runs_;
  Run* recent_ = nullptr;
  uint64_t recent_number_ = 0;
  std::deque<Value> pool_;
  std::vector<Value*> spare_;
};

}  // namespace rocprofd::daemon
