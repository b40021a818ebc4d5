#include "agent-lib/hsa/queues/dispatch_gate.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace rocprofd::agent {
namespace {

using Mode = abi::LeaseOffer::Mode;
using Phase = abi::LeaseMemory::Phase;

// A waiting dispatch polls, since neither the daemon's answers nor a signal wake it.
constexpr uint64_t kPollNs = 500'000;
constexpr uint64_t kIdleNs = 2'000'000;
constexpr int kMaxTimeouts = 3;
constexpr size_t kMaxShapes = 1 << 16;

}  // namespace

DispatchGate::DispatchGate(const abi::LeaseOffer& offer, abi::LeaseMemory& shared,
                           const CodeObjects& code_objects)
    : offer_(offer), shared_(shared), code_objects_(code_objects) {
  if (offer.mode == Mode::kDeviceAtOnce) shared.phase = Phase::kWanted;
}

bool DispatchGate::Admit(const AqlPacket& dispatch, uint32_t kernel_id, GatedQueue& queue,
                         Position position) {
  Lock lock(mutex_);
  if (closed_) return false;
  if (offer_.mode != Mode::kDispatches) {
    AwaitCollector(lock, nullptr);
    return false;
  }
  if (IsChosen(lock, kernel_id) && AwaitCollector(lock, &queue) &&
      Enable(queue, position.queue_id) && AwaitStart(lock, dispatch, kernel_id, position)) {
    return true;
  }
  AdmitOther(lock, queue, position);
  return false;
}

void DispatchGate::SetDispatchId(uint64_t id) {
  const Lock lock(mutex_);
  if (chosen_) chosen_->dispatch_id = id;
}

void DispatchGate::SetQueueEnabler(QueueEnabler* enabler) {
  const Lock lock(mutex_);
  enabler_ = enabler;
}

void DispatchGate::Open(uint32_t generation) {
  const Lock lock(mutex_);
  collector_is_free_ = true;
  marked_generation_ = generation;
  changed_.NotifyAll();
}

std::optional<uint32_t> DispatchGate::AwaitDispatch(bool reclaim) {
  Lock lock(mutex_);
  if (reclaim) collector_is_free_ = false;
  if (!reclaim && !chosen_) changed_.Await(lock, kIdleNs);
  if (!chosen_) return std::nullopt;
  return chosen_->turn.group;
}

bool DispatchGate::OnStarted() {
  const Lock lock(mutex_);
  if (start_ == Start::kAwaited) {
    start_ = Start::kDone;
    ++admitted_;
    ++shared_.results_begun;
  }
  changed_.NotifyAll();
  return start_ == Start::kDone;
}

bool DispatchGate::ChosenHasEnded() {
  const Lock lock(mutex_);
  return chosen_position_.HasEnded();
}

DispatchGate::Chosen DispatchGate::OnStopped() {
  const Lock lock(mutex_);
  changed_.NotifyAll();
  return std::exchange(chosen_, std::nullopt).value_or(Chosen{});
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
    // The question is put again each time, since another thread may have asked in between.
    if (answer == Answer::kNone) shared_.asked_kernel_plus_one = kernel_id + 1;
    return answer != Answer::kNone;
  };
  if (!Await(lock, is_answered)) {
    if (!closed_.exchange(true))
      failure_ = "the daemon did not say in time which kernels are chosen";
    return false;
  }
  if (answer != Answer::kGranted) return false;
  const uint64_t iteration = ++iterations_[kernel_id];
  return std::ranges::any_of(offer_.iterations, [&](const auto& range) {
    return range.first <= iteration && iteration <= range.last;
  });
}

// A result must hold one kernel, so the earlier work of `queue` has to end first. That may be much,
// and the GPU is busy with it anyway, so the time runs only while none of it ends.
bool DispatchGate::AwaitCollector(Lock& lock, GatedQueue* queue) {
  Phase offered = Phase::kOffered;
  shared_.phase.compare_exchange_strong(offered, Phase::kWanted);
  const auto has_enough = [&] {
    return offer_.max_results != 0 && admitted_ >= offer_.max_results;
  };
  bool is_ready = false, in_time = true;
  uint64_t unfinished = ~uint64_t{0};
  for (bool has_moved = true; has_moved && in_time && !is_ready;) {
    in_time = Await(lock, [&] {
      const uint64_t before = std::exchange(unfinished, queue ? queue->CountUnfinished() : 0);
      std::erase_if(others_, [](const Position& position) { return position.HasEnded(); });
      has_moved = unfinished < before;
      is_ready = collector_is_free_ && marked_generation_ == code_objects_.generation() &&
                 unfinished == 0 && others_.empty();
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

bool DispatchGate::Enable(GatedQueue& queue, uint32_t queue_id) {
  if (enabler_ == nullptr || enabled_queues_.contains(queue_id)) return true;
  switch (queue.Insert(*enabler_)) {
    case GatedQueue::Insertion::kDone:
      enabled_queues_.insert(queue_id);
      return true;
    case GatedQueue::Insertion::kNotNow:
      ++shared_.given_up;
      return false;
    case GatedQueue::Insertion::kNever:
      break;
  }
  failure_ =
      "it stores a queue's write index, so the packet that lets that queue be counted cannot be "
      "added safely; have it use hsa_queue_add_write_index, or use --pmc-mode device";
  closed_ = true;
  return false;
}

// Each of a kernel's new shapes begins one group later than the last, so that a kernel which never
// repeats a shape still gets every group.
abi::DispatchTurn DispatchGate::TakeTurn(const AqlPacket& dispatch, uint32_t kernel_id) {
  abi::DispatchTurn turn{.grid = {dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z},
                         .workgroup = {dispatch.workgroup_size_x, dispatch.workgroup_size_y,
                                       dispatch.workgroup_size_z}};
  const abi::CounterSettings& counters = shared_.counters;
  if (counters.group_count <= 1) return turn;
  if (turns_.size() >= kMaxShapes) turns_.clear();
  const std::string_view shape(reinterpret_cast<const char*>(&turn), sizeof turn);
  const auto [next, is_new] = turns_.try_emplace(std::hash<std::string_view>()(shape) + kernel_id);
  if (is_new) next->second = first_turns_[kernel_id]++ * counters.turn_length;
  turn.group = counters.GroupAt(next->second++);
  return turn;
}

bool DispatchGate::AwaitStart(Lock& lock, const AqlPacket& dispatch, uint32_t kernel_id,
                              Position position) {
  collector_is_free_ = false;
  chosen_ = {.kernel_id = kernel_id,
             .submit_ns = abi::BoottimeNs(),
             .turn = TakeTurn(dispatch, kernel_id)};
  chosen_position_ = position;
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

// What follows the chosen kernel on its queue waits for the hardware to stop. With serialize_all,
// so does every other dispatch, and the next chosen one waits for it in turn.
void DispatchGate::AdmitOther(Lock& lock, GatedQueue& queue, Position position) {
  const auto may_pass = [&] {
    return !chosen_ || !chosen_->alone || start_ == Start::kMissed ||
           (!offer_.serialize_all && chosen_position_.tracker != position.tracker);
  };
  const bool in_time = Await(lock, [&] {
    if (may_pass()) return true;
    queue.CountUnfinished();  // The chosen kernel may not have been passed on yet.
    return false;
  });
  if (!in_time && !closed_) {
    chosen_->alone = false;
    CountTimeout();
  }
  if (!offer_.serialize_all || closed_) return;
  std::erase_if(others_, [&](const Position& old) { return old.tracker == position.tracker; });
  others_.push_back(position);
}

// Returns false if the time ran out or the gate closed first.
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

void DispatchGates::Add(std::weak_ptr<DispatchGate> gate) {
  const std::lock_guard lock(mutex_);
  std::erase_if(gates_, [](const auto& old) { return old.expired(); });
  gates_.push_back(std::move(gate));
}

std::shared_ptr<DispatchGate> DispatchGates::Find(uint32_t gpu_id) {
  const std::lock_guard lock(mutex_);
  for (const auto& entry : gates_) {
    auto gate = entry.lock();
    if (gate && gate->gpu_id() == gpu_id && !gate->closed()) return gate;
  }
  return nullptr;
}

}  // namespace rocprofd::agent
