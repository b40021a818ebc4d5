// One rocprofd-counters, which counts on one whole GPU, from its start until the hardware is off.
// A DeviceCounters owns it, on the event loop's thread. include/rocprofd/abi/counting.h has the
// protocol.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "daemon/host/cleanup.h"
#include "daemon/ingest/services.h"
#include "rocprofd/abi/counting.h"

namespace rocprofd::daemon {

class CounterChild {
 public:
  // The state only ever moves forward, and a failure skips to kExiting.
  enum class State {
    kStarting,
    kReady,
    kSwitchingOn,
    kCounting,
    kStopping,
    kExiting,
    kCleaningUp,  // The child has died with the counters on.
    kEnded,
  };
  struct Reading {
    abi::CountingReport report;
    std::string values;
  };

  CounterChild(Services& services, const abi::CountingOrder& order, Leftover leftover);
  CounterChild(const CounterChild&) = delete;
  ~CounterChild();

  // Switches the counters on. The state must be kReady.
  void Count();
  // It takes a last reading if it is counting.
  void Stop();
  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

  State state() const { return state_; }
  uint32_t gpu_id() const { return leftover_.gpu_id; }
  std::deque<Reading> TakeReadings() { return std::exchange(readings_, {}); }
  // Why it ended by itself, if it did.
  const std::string& error() const { return error_; }
  // Why the SQ block sees no waves, if so.
  const std::string& why_blind() const { return why_blind_; }
  // Readings that were lost on their way, and those that somebody else's commands spoilt.
  uint64_t lost() const { return uint64_t{last_report_.unsent} + overflowed_; }
  uint64_t disturbed() const { return last_report_.disturbed; }

 private:
  absl::Status Spawn(const abi::CountingOrder& order);
  void Enter(State state, uint64_t timeout_ns);
  void Receive();
  void Fail(std::string error);
  void Kill();
  void Reap();
  void OnExited(bool is_off);

  Services& services_;
  const Leftover leftover_;
  State state_ = State::kStarting;
  uint64_t deadline_ns_ = kNever;  // The current state must end by then.
  pid_t pid_ = 0;
  bool is_killed_ = false;
  UniqueFd socket_;
  std::unique_ptr<Cleanup> cleanup_;  // It is set once the child may touch the hardware.
  std::deque<Reading> readings_;
  abi::CountingReport last_report_;
  uint64_t overflowed_ = 0;
  const uint64_t interval_ns_;
  std::string error_;
  std::string why_blind_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
