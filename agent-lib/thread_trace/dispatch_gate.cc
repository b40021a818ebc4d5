#include "agent-lib/thread_trace/dispatch_gate.h"

#include <algorithm>
#include <chrono>

namespace rocprofd::agent {
namespace {

using Mode = abi::ThreadTraceOffer::Mode;
using Phase = abi::ThreadTraceMemory::Phase;

// Nobody is woken by the daemon's answers or by a signal.
constexpr auto kPollTime = std::chrono::microseconds(500);
constexpr auto kIdleTime = std::chrono::milliseconds(2);
constexpr uint64_t kMaxWaitForEscortsNs = abi::kNsPerSecond / 4;
constexpr int kMaxTimeouts = 3;

AqlPacket BarrierWith(hsa_signal_t signal) {
  AqlPacket barrier{};
  barrier.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;
  barrier.completion_signal = signal;
  return barrier;
}

}  // namespace

DispatchGate::DispatchGate(const abi::ThreadTraceOffer& offer, abi::ThreadTraceMemory& shared,
                           const CodeObjects& code_objects)
    : offer_(offer), shared_(shared), code_objects_(code_objects) {
  if (offer.serialize_all) bystanders_.emplace();
  if (offer.mode == Mode::kDeviceAtOnce) shared.phase = Phase::kWanted;
}

DispatchGate::Escort DispatchGate::Admit(uint32_t kernel_id) {
  Lock lock(mutex_);
  if (closed_) return {};
  if (offer_.mode != Mode::kDispatches) {
    AwaitTracer(lock);
    return {};
  }
  if (!IsChosen(lock, kernel_id) || !AwaitTracer(lock)) return AdmitBystander(lock);

  Tracer& tracer = *std::exchange(free_tracer_, nullptr);
  traced_ = {.kernel_id = kernel_id, .submit_ns = abi::BoottimeNs()};
  ++admitted_;
  ++shared_.traces_begun;
  changed_.notify_all();
  return {tracer.NewStartPacket(), tracer.NewStopPacket()};
}

void DispatchGate::SetDispatchId(uint64_t id) {
  const Lock lock(mutex_);
  if (traced_) traced_->dispatch_id = id;
}

void DispatchGate::AwaitEscorts() {
  Lock lock(mutex_);
  const uint64_t deadline_ns = abi::BoottimeNs() + kMaxWaitForEscortsNs;
  while (!closed_ && (traced_ || has_escorts()) && abi::BoottimeNs() < deadline_ns) {
    changed_.wait_for(lock, kPollTime);
  }
}

void DispatchGate::Open(Tracer& tracer, uint32_t generation) {
  const Lock lock(mutex_);
  free_tracer_ = &tracer;
  marked_generation_ = generation;
  changed_.notify_all();
}

bool DispatchGate::AwaitDispatch(bool reclaim) {
  Lock lock(mutex_);
  if (reclaim) free_tracer_ = nullptr;
  if (!reclaim && !traced_) changed_.wait_for(lock, kIdleTime);
  return traced_.has_value();
}

DispatchGate::Traced DispatchGate::TakeTraced() {
  const Lock lock(mutex_);
  changed_.notify_all();
  return std::exchange(traced_, std::nullopt).value_or(Traced{});
}

void DispatchGate::Close() {
  const Lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void DispatchGate::Release() {
  const Lock lock(mutex_);
  bystanders_.reset();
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

bool DispatchGate::AwaitTracer(Lock& lock) {
  Phase offered = Phase::kOffered;
  shared_.phase.compare_exchange_strong(offered, Phase::kWanted);
  const auto has_enough = [&] { return offer_.max_traces != 0 && admitted_ >= offer_.max_traces; };
  bool is_ready = false;
  const bool in_time = Await(lock, [&] {
    is_ready = free_tracer_ && marked_generation_ == code_objects_.generation() && !has_escorts();
    return is_ready || has_enough() || shared_.answer == Answer::kRefused;
  });
  if (has_enough() || closed_) return false;
  if (!in_time) {
    ++shared_.given_up;
    CountTimeout();
  } else if (!is_ready) {
    ++shared_.refused;
  }
  return is_ready;
}

DispatchGate::Escort DispatchGate::AdmitBystander(Lock& lock) {
  if (!offer_.serialize_all) return {};
  if (!Await(lock, [&] { return !traced_ || !traced_->alone; }) && !closed_) CountTimeout();
  if (traced_) traced_->alone = false;
  if (closed_ || !bystanders_) return {};
  return {.after = BarrierWith(bystanders_->Add())};
}

// False if the time ran out or the gate closed first.
template <typename Condition>
bool DispatchGate::Await(Lock& lock, Condition condition) {
  for (const uint64_t start_ns = abi::BoottimeNs(); !closed_; changed_.wait_for(lock, kPollTime)) {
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
