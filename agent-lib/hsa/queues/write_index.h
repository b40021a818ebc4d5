// The agent's copy of one queue's write index. It belongs to a PlainQueue, and every producer of
// that queue changes it, without a lock.
//
// A device may start a packet as soon as the write index covers it and its header is valid, before
// any doorbell. So to put a signal in each packet, the agent must hold the index: producers then
// reserve their slots here, and the real index moves only past packets that have been dealt with.
//
// While the index is not held, a reservation is made here first and then in the real index, whose
// answer counts. The two are equal exactly when no producer is between those steps and none goes
// round HSA's functions, so that is when the index can be taken. The flags share a word with the
// index, so that each reservation falls wholly before such a change or wholly after it.
#pragma once

#include <atomic>
#include <cstdint>

namespace rocprofd::agent {

class WriteIndex {
 public:
  static constexpr uint64_t kHeld = 1;
  static constexpr uint64_t kTraced = 2;  // A session wants the queue's packets.
  static constexpr uint64_t kRung = 4;    // Its doorbell has been rung through HSA's table.

  struct State {
    uint64_t index() const { return word >> kFlagBits; }
    bool held() const { return word & kHeld; }
    bool traced() const { return word & kTraced; }
    bool rung() const { return word & kRung; }
    // Whether a producer's calls need nothing more from the agent.
    bool idle() const { return (word & kFlags) == kRung; }
    bool operator==(const State&) const = default;

    uint64_t word;
  };

  void Reset(uint64_t index) { word_ = index << kFlagBits; }
  State Load() const { return {word_.load()}; }

  // Each change returns the state that preceded it.
  State Add(uint64_t count) { return {word_.fetch_add(count << kFlagBits)}; }
  State Set(uint64_t flags) { return {word_.fetch_or(flags)}; }
  State Clear(uint64_t flags) { return {word_.fetch_and(~flags)}; }

  // A conditional change fails if the state is no longer `seen`.
  bool TryMove(State seen, uint64_t index) {
    return word_.compare_exchange_strong(seen.word, index << kFlagBits | (seen.word & kFlags));
  }
  bool TryHold(State seen) {
    return word_.compare_exchange_strong(seen.word, seen.word | kHeld | kTraced);
  }
  bool TryRelease(State seen) {
    return word_.compare_exchange_strong(seen.word, seen.word & ~kHeld);
  }

 private:
  static constexpr int kFlagBits = 3;
  static constexpr uint64_t kFlags = (1 << kFlagBits) - 1;

  std::atomic<uint64_t> word_ = 0;
};

}  // namespace rocprofd::agent
