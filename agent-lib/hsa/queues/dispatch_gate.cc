#include "agent-lib/hsa/queues/dispatch_gate.h"

#include <algorithm>
#include <utility>

namespace rocprofd::agent {
namespace {

using Mode = abi::ThreadTraceOffer::Mode;
using Phase = abi::ThreadTraceMemory::Phase;

// Nobody is woken by the daemon's answers or by a signal.
constexpr uint64_t kPollNs = 500'000;
constexpr uint64_t kIdleNs = 2'000'000;
constexpr int kMaxTimeouts = 3;

}  // namespace

DispatchGate::DispatchGate(const abi::ThreadTraceOffer& offer, abi::ThreadTraceMemory& shared,
                           const CodeObjects& code_objects)
    : offer_(offer), shared_(shared), code_objects_(code_objects) {
  if (offer.mode == Mode::kDeviceAtOnce) shared.phase = Phase::kWanted;
}

bool DispatchGate::Admit(uint32_t kernel_id, GatedQueue& queue, Position position) {
  Lock lock(mutex_);
  if (closed_) return false;
  if (offer_.mode != Mode::kDispatches) {
    AwaitTracer(lock, nullptr);
    return false;
  }
  if (IsChosen(lock, kernel_id) && AwaitTracer(lock, &queue) &&
      AwaitStart(lock, kernel_id, position)) {
    return true;
  }
  AdmitBystander(lock, queue, position);
  return false;
}

void DispatchGate::SetDispatchId(uint64_t id) {
  const Lock lock(mutex_);
  if (traced_) traced_->dispatch_id = id;
}

void DispatchGate::Open(uint32_t generation) {
  const Lock lock(mutex_);
  tracer_is_free_ = true;
  marked_generation_ = generation;
  changed_.NotifyAll();
}

bool DispatchGate::AwaitDispatch(bool reclaim) {
  Lock lock(mutex_);
  if (reclaim) tracer_is_free_ = false;
  if (!reclaim && !traced_) changed_.Await(lock, kIdleNs);
  return traced_.has_value();
}

bool DispatchGate::OnTraceStarted() {
  const Lock lock(mutex_);
  if (start_ == Start::kAwaited) {
    start_ = Start::kDone;
    ++admitted_;
    ++shared_.traces_begun;
  }
  changed_.NotifyAll();
  return start_ == Start::kDone;
}

bool DispatchGate::TracedHasEnded() {
  const Lock lock(mutex_);
  return traced_position_.HasEnded();
}

DispatchGate::Traced DispatchGate::OnTraceStopped() {
  const Lock lock(mutex_);
  changed_.NotifyAll();
  return std::exchange(traced_, std::nullopt).value_or(Traced{});
}

void DispatchGate::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  changed_.NotifyAll();
}

bool DispatchGate::IsChosen(Lock& lock, uint32_t kernel_id) {
  if (kernel_id >= std::size(shared_.kernels)) return false;
  const std::atomic<Answer>& answer = shared_.kernels[kernel_id];
  const auto is_answered = [&] {
    // Again each time, since another thread may have asked in between.
    if (answer == Answer::kNone) shared_.asked_kernel_plus_one = kernel_id + 1;
    return answer != Answer::kNone;
  };
  if (!Await(lock, is_answered)) {
    if (!closed_.exchange(true)) failure_ = "the daemon did not say in time which kernels to trace";
    return false;
  }
  if (answer != Answer::kGranted) return false;
  const uint64_t iteration = ++iterations_[kernel_id];
  return std::ranges::any_of(offer_.iterations, [&](const auto& range) {
    return range.first <= iteration && iteration <= range.last;
  });
}

// A trace must hold one kernel, so the earlier work of `queue` has to end first. That may be much,
// and the GPU is busy with it anyway, so the time runs only while none of it ends.
bool DispatchGate::AwaitTracer(Lock& lock, GatedQueue* queue) {
  Phase offered = Phase::kOffered;
  shared_.phase.compare_exchange_strong(offered, Phase::kWanted);
  const auto has_enough = [&] { return offer_.max_traces != 0 && admitted_ >= offer_.max_traces; };
  bool is_ready = false, in_time = true;
  uint64_t unfinished = ~uint64_t{0};
  for (bool has_moved = true; has_moved && in_time && !is_ready;) {
    in_time = Await(lock, [&] {
      const uint64_t before = std::exchange(unfinished, queue ? queue->CountUnfinished() : 0);
      std::erase_if(bystanders_, [](const Position& position) { return position.HasEnded(); });
      has_moved = unfinished < before;
      is_ready = tracer_is_free_ && marked_generation_ == code_objects_.generation() &&
                 unfinished == 0 && bystanders_.empty();
      return is_ready || has_moved || has_enough() || shared_.answer == Answer::kRefused;
    });
  }
  if (has_enough() || closed_) return false;
  if (!in_time) {
    ++shared_.given_up;
    CountTimeout();
  } else if (!is_ready) {
    ++shared_.refused;
  }
  return is_ready;
}

bool DispatchGate::AwaitStart(Lock& lock, uint32_t kernel_id, Position position) {
  tracer_is_free_ = false;
  traced_ = {.kernel_id = kernel_id, .submit_ns = abi::BoottimeNs()};
  traced_position_ = position;
  start_ = Start::kAwaited;
  changed_.NotifyAll();
  Await(lock, [&] { return start_ == Start::kDone; });
  if (start_ == Start::kDone) return true;
  start_ = Start::kMissed;
  if (closed_) return false;
  ++shared_.given_up;
  CountTimeout();
  return false;
}

// What follows the traced kernel on its queue waits for the trace to stop. With serialize_all, so
// does every other dispatch, and the next trace waits for it in turn.
void DispatchGate::AdmitBystander(Lock& lock, GatedQueue& queue, Position position) {
  const auto may_pass = [&] {
    return !traced_ || !traced_->alone || start_ == Start::kMissed ||
           (!offer_.serialize_all && traced_position_.tracker != position.tracker);
  };
  const bool in_time = Await(lock, [&] {
    if (may_pass()) return true;
    queue.CountUnfinished();  // The traced kernel may not have been passed on yet.
    return false;
  });
  if (!in_time && !closed_) {
    traced_->alone = false;
    CountTimeout();
  }
  if (!offer_.serialize_all || closed_) return;
  std::erase_if(bystanders_, [&](const Position& old) { return old.tracker == position.tracker; });
  bystanders_.push_back(position);
}

// False if the time ran out or the gate closed first.
template <typename Condition>
bool DispatchGate::Await(Lock& lock, Condition condition) {
  for (const uint64_t start_ns = abi::BoottimeNs(); !closed_; changed_.Await(lock, kPollNs)) {
    if (condition()) return true;
    if (abi::BoottimeNs() - start_ns > offer_.max_wait_ns) break;
  }
  return false;
}

void DispatchGate::CountTimeout() {
  if (++timeouts_ < kMaxTimeouts) return;
  failure_ = "three dispatches waited in vain for their turn, and more would slow the program";
  closed_ = true;
}

}  // namespace rocprofd::agent
