#pragma once

#include <cstdint>

namespace rocprofd::daemon {

// One tenant's share of the event loop, in its thread's CPU time. At each tick every tenant gets
// the same slice, and one that has overspent sits out until that is paid back. Ticks follow each
// other at once while anybody waits, so a tenant who is alone has the whole loop.
class LoopShare {
 public:
  // Charges the share for what the loop does while it lives.
  class Turn {
   public:
    enum class Kind {
      kSlice,
      kOverdraft,  // For work that cannot wait for the next tick.
    };

    Turn(LoopShare& share, Kind kind);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    bool IsOver() const;

   private:
    friend class LoopShare;

    int64_t Balance() const;

    LoopShare& share_;
    const Kind kind_;
    const uint64_t began_ns_;
    const Turn* const outer_;
  };

  // Whether the tenant whose turn it is has spent even their overdraft. For a sink's work that
  // cannot be put off, but can be left out.
  static bool IsOverdrawn();

  // Call once for each tick.
  void Refill();
  bool in_debt() const { return balance_ns_ < 0; }

 private:
  int64_t balance_ns_ = 0;
};

}  // namespace rocprofd::daemon
