#include "daemon/producers/loop_share.h"

#include <algorithm>
#include <utility>

#include "base/units.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

// Calls can fill a ring in a few milliseconds, and others wait for this long.
constexpr int64_t kSliceNs = 500 * kMicrosecond;
constexpr int64_t kOverdraftNs = 50 * kMillisecond;

thread_local const LoopShare::Turn* g_turn = nullptr;

// Not the wall's time, or a tenant would pay for the daemon's being descheduled.
uint64_t CpuNs() { return abi::ReadNs(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

LoopShare::Turn::Turn(LoopShare& share, Kind kind)
    : share_(share), kind_(kind), began_ns_(CpuNs()), outer_(std::exchange(g_turn, this)) {}

LoopShare::Turn::~Turn() {
  share_.balance_ns_ = Balance();
  g_turn = outer_;
}

bool LoopShare::Turn::IsOver() const {
  return Balance() <= (kind_ == Kind::kOverdraft ? -kOverdraftNs : 0);
}

int64_t LoopShare::Turn::Balance() const {
  return share_.balance_ns_ - static_cast<int64_t>(CpuNs() - began_ns_);
}

bool LoopShare::IsOverdrawn() { return g_turn != nullptr && g_turn->Balance() <= -kOverdraftNs; }

void LoopShare::Refill() { balance_ns_ = std::min(balance_ns_ + kSliceNs, kSliceNs); }

}  // namespace rocprofd::daemon
