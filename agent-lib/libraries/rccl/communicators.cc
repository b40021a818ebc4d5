#include "agent-lib/libraries/rccl/communicators.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <tuple>

namespace rocprofd::agent {
namespace {

using abi::CollectiveStage;

constexpr int32_t kNoColor = -1;
// `hang` tells of a rank that has aborted its communicator while the others wait.
constexpr size_t kClosedKept = 16;

// Returns 0 unless the place is aligned and mapped. A futex call that wakes nobody tells that, and
// no sandbox forbids it.
uint64_t LoadIfMapped(const uint64_t* place) {
  const int saved_errno = errno;
  const bool is_mapped =
      reinterpret_cast<uintptr_t>(place) % sizeof *place == 0 &&
      (syscall(SYS_futex, place, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, place, 0) >= 0 ||
       errno == EAGAIN);
  errno = saved_errno;
  return is_mapped ? __atomic_load_n(place, __ATOMIC_ACQUIRE) : 0;
}

void Record(const UnlaunchedCall& ended, uint64_t launch_id) {
  if (!g_probes.Wants(ROCPROFD_KIND_COLLECTIVE)) return;
  const abi::CollectiveCall& call = ended.call;
  const rocprofd_collective_t record{.record = {.size = sizeof record,
                                                .kind = ROCPROFD_KIND_COLLECTIVE,
                                                .thread_id = ended.thread_id,
                                                .operation = call.operation,
                                                .start_ns = ended.start.In(g_probes.clock()),
                                                .end_ns = g_probes.Now(),
                                                .correlation_id = ended.correlation_id},
                                     .communicator = ended.communicator->id,
                                     .sequence = call.sequence,
                                     .bytes = call.bytes,
                                     .launch_id = launch_id,
                                     .gpu_id = call.gpu_id,
                                     .rank = ended.communicator->rank,
                                     .ranks = ended.communicator->ranks,
                                     .peer = call.peer,
                                     .data_type = call.data_type,
                                     .reduction = call.reduction};
  WriteOrDrop(record.record);
}

bool IsOfThisThreadsCall(const UnlaunchedCall& call) {
  return call.thread_id == ThreadId() && !call.has_returned;
}

// A blocking communicator launches inside the call, and any other on a thread of its own.
bool MayBeLaunchedHere(const UnlaunchedCall& call) {
  return call.call.stage == CollectiveStage::kInCall &&
         (g_thread.outer_rccl_call == nullptr || IsOfThisThreadsCall(call));
}

}  // namespace

Communicator& Communicators::Add(uint64_t id, const uint64_t* place) {
  LookForHandles();  // The program may be about to use the same place again.
  Communicator& added = all_.emplace_back();
  added.id = id;
  added.created_ns = added.used_ns = abi::BoottimeNs();
  added.handle_place = place;
  added.creating_thread = place != nullptr ? ThreadId() : 0;
  return added;
}

Communicator* Communicators::BeginCreation(uint64_t id_hash, uint32_t rank, uint32_t ranks,
                                           const uint64_t* place) {
  Communicator& added = Add(MixIntoId(id_hash, ++uses_of_ids_[{id_hash, rank}]), place);
  added.rank = rank;
  added.ranks = ranks;
  return &added;
}

Communicator* Communicators::AddChild(const Communicator& parent, uint64_t id,
                                      const uint64_t* place) {
  Communicator& added = Add(parent.id != 0 ? id : 0, place);
  added.blocks = parent.blocks;
  return &added;
}

Communicator* Communicators::BeginSplit(uint64_t parent_handle, int32_t color,
                                        const uint64_t* place) {
  Communicator& parent = Find(parent_handle);
  const uint64_t id = MixIntoId(MixIntoId(parent.id, ++parent.splits), color);
  return color != kNoColor ? AddChild(parent, id, place) : nullptr;
}

Communicator* Communicators::BeginShrink(uint64_t parent_handle, uint64_t excluded_hash,
                                         const uint64_t* place) {
  const Communicator& parent = Find(parent_handle);
  // The excluded ranks make no call, so it cannot count among the parent's splits.
  const uint64_t hash = MixIntoId(parent.id, excluded_hash);
  return AddChild(parent, MixIntoId(hash, ++uses_of_ids_[{hash, parent.rank}]), place);
}

void Communicators::SetHandle(Communicator& communicator, uint64_t handle) {
  if (handle == 0) return;
  communicator.handle = handle;
  communicator.handle_place = nullptr;
  by_handle_[handle] = &communicator;
}

// A split that does not block stores its handle some time after it has returned.
void Communicators::LookForHandles() {
  for (Communicator& communicator : all_) {
    if (communicator.handle_place == nullptr || communicator.creating_thread != 0) continue;
    const uint64_t handle = LoadIfMapped(communicator.handle_place);
    const auto known = by_handle_.find(handle);
    if (known == by_handle_.end() || known->second->is_closed) SetHandle(communicator, handle);
  }
}

Communicator& Communicators::Find(uint64_t handle) {
  auto known = by_handle_.find(handle);
  if (known != by_handle_.end() && !known->second->is_closed) [[likely]] {
    return *known->second;
  }
  LookForHandles();
  // A program may abort a communicator from one thread while another is still creating it.
  for (Communicator& other : all_) {
    if (other.handle_place != nullptr && LoadIfMapped(other.handle_place) == handle) {
      SetHandle(other, handle);
    }
  }
  known = by_handle_.find(handle);
  if (known != by_handle_.end() && !known->second->is_closed) return *known->second;
  Communicator& added = Add(/*id=*/0, /*place=*/nullptr);
  added.is_being_created = false;
  SetHandle(added, handle);
  return added;
}

void Communicators::OnReady(uint64_t handle) {
  const auto known = by_handle_.find(handle);
  if (known == by_handle_.end()) return;
  known->second->is_being_created = false;
  FinishReturned(*known->second);
}

void Communicators::FinishReturned(const Communicator& communicator) {
  auto has_returned = [&](const UnlaunchedCall& call) {
    return call.communicator == &communicator && call.has_returned;
  };
  Finish(has_returned, {});
}

void Communicators::Close(uint64_t handle) {
  Communicator& closed = Find(handle);
  Finish([&](const UnlaunchedCall& call) { return call.communicator == &closed; }, {});
  closed.is_closed = true;
  closed.is_being_created = false;
  closed.used_ns = abi::BoottimeNs();
  ForgetOldClosed();
}

void Communicators::ForgetOldClosed() {
  size_t closed = std::ranges::count(all_, true, &Communicator::is_closed);
  for (auto oldest = all_.begin(); closed > kClosedKept; --closed) {
    oldest = std::ranges::find(oldest, all_.end(), true, &Communicator::is_closed);
    std::erase_if(by_handle_, [&](const auto& entry) { return entry.second == &*oldest; });
    oldest = all_.erase(oldest);
  }
}

void Communicators::BeginCall(Communicator& communicator, UnlaunchedCall call) {
  FinishReturned(communicator);  // A program must wait for it to be ready.
  call.communicator = &communicator;
  call.thread_id = ThreadId();
  call.call.called_ns = call.start.boottime;
  communicator.Number(call.call);
  unlaunched_.push_back(call);
}

void Communicators::CancelLastCall() {
  const auto newest_first = unlaunched_ | std::views::reverse;
  const auto last = std::ranges::find_if(newest_first, IsOfThisThreadsCall);
  if (last == newest_first.end()) return;
  last->communicator->Unnumber(last->call);
  unlaunched_.erase(std::prev(last.base()));
}

void Communicators::BeginGroupEnd() {
  for (UnlaunchedCall& call : unlaunched_) {
    if (IsOfThisThreadsCall(call)) call.call.stage = CollectiveStage::kInCall;
  }
}

void Communicators::EndOutermostCall(RcclOutcome outcome) {
  if (outcome == RcclOutcome::kFailed) Cancel(IsOfThisThreadsCall);
  // RCCL's all-to-all claims to be done on a communicator that does not block, and is not.
  auto is_done = [&](const UnlaunchedCall& call) {
    return IsOfThisThreadsCall(call) && outcome == RcclOutcome::kDone &&
           (call.communicator->blocks || call.communicator->ranks == 1);
  };
  Finish(is_done, {});
  for (UnlaunchedCall& call : unlaunched_) call.has_returned |= IsOfThisThreadsCall(call);

  if (!std::exchange(g_thread.creates_communicator, false)) return;
  for (Communicator& created : all_) {
    if (created.creating_thread != ThreadId()) continue;
    created.creating_thread = 0;
    if (outcome == RcclOutcome::kFailed) {
      created.handle_place = nullptr;
      created.is_closed = true;
    } else if (created.handle_place != nullptr) {
      SetHandle(created, LoadIfMapped(created.handle_place));
    }
    // Without a handle, nothing would tell that it has become ready.
    created.is_being_created &= outcome == RcclOutcome::kInProgress && created.handle != 0;
  }
  std::erase_if(unlaunched_,
                [](const UnlaunchedCall& call) { return call.communicator->is_closed; });
  ForgetOldClosed();
}

// RCCL's versions launch a group's communicators in different orders, and may use a stream of their
// own. So the kernel's argument decides if it is known, then the stream, and last the order of
// calls.
Communicator* Communicators::FindLauncher(uint64_t stream, const uint64_t* arguments) {
  auto candidates = unlaunched_ | std::views::filter(MayBeLaunchedHere);
  if (candidates.empty()) return nullptr;
  Communicator* const first = candidates.front().communicator;
  const bool is_alone = std::ranges::all_of(
      candidates, [&](const UnlaunchedCall& call) { return call.communicator == first; });
  if (is_alone && first->device_state != 0) [[likely]] {
    return first;
  }
  const uint64_t state = LoadIfMapped(reinterpret_cast<const uint64_t*>(LoadIfMapped(arguments)));
  Communicator* const best = std::ranges::min(candidates, {}, [&](const UnlaunchedCall& call) {
                               const uint64_t known = call.communicator->device_state;
                               return std::tuple(known != state, call.stream != stream, known != 0);
                             }).communicator;
  // A guess is not kept, since it would make every later one wrong too.
  if (is_alone) best->device_state = state;
  return best;
}

// One kernel carries all of a group's operations on one communicator.
void Communicators::OnLaunch(uint64_t stream, const uint64_t* arguments, const RcclLaunch& launch) {
  const Communicator* launcher = FindLauncher(stream, arguments);
  if (launcher == nullptr) return;
  auto is_carried = [&](const UnlaunchedCall& call) {
    return call.communicator == launcher && MayBeLaunchedHere(call);
  };
  // A launch that a graph captures reaches no queue.
  if (launch.gpu_id == 0 && g_process.rccl.open_captures > 0) {
    for (UnlaunchedCall& call : unlaunched_ | std::views::reverse) {
      if (is_carried(call)) call.communicator->Unnumber(call.call);
    }
    return Finish(is_carried, {});
  }
  read_indices_[{launch.gpu_id, launch.queue_id}] = launch.read_index;
  Finish(is_carried, launch);
}

template <typename Predicate>
void Communicators::Finish(Predicate is_chosen, const RcclLaunch& launch) {
  for (UnlaunchedCall finished : unlaunched_) {
    if (!is_chosen(finished)) continue;
    abi::CollectiveCall& call = finished.call;
    call.stage = launch.gpu_id != 0 ? CollectiveStage::kLaunched : CollectiveStage::kWithoutKernel;
    call.gpu_id = launch.gpu_id;
    call.queue_id = launch.queue_id;
    call.packet_index = launch.packet_index;
    if (call.sequence != 0) finished.communicator->Remember(call, read_indices_);
    Record(finished, launch.id);
  }
  std::erase_if(unlaunched_, is_chosen);
}

template <typename Predicate>
void Communicators::Cancel(Predicate is_chosen) {
  for (UnlaunchedCall& call : unlaunched_ | std::views::reverse) {
    if (is_chosen(call)) call.communicator->Unnumber(call.call);
  }
  std::erase_if(unlaunched_, is_chosen);
}

std::vector<abi::CommunicatorState> Communicators::Describe(const ReadIndices& read_indices) {
  read_indices_ = read_indices;
  std::vector<const Communicator*> latest_first;
  for (const Communicator& communicator : all_) {
    if (communicator.id != 0) latest_first.push_back(&communicator);
  }
  std::ranges::sort(latest_first, std::greater(), &Communicator::used_ns);
  const bool is_whole = latest_first.size() <= abi::kMaxCommunicatorStates;
  if (!is_whole) latest_first.resize(abi::kMaxCommunicatorStates);

  std::vector<abi::CommunicatorState> states;
  states.reserve(latest_first.size());
  for (const Communicator* communicator : latest_first) {
    std::vector<abi::CollectiveCall> calls;
    for (const UnlaunchedCall& call : unlaunched_) {
      if (call.communicator == communicator) calls.push_back(call.call);
    }
    states.push_back(communicator->Describe(calls, read_indices));
  }
  if (states.empty()) states.emplace_back();
  states.back().is_last = is_whole;
  return states;
}

}  // namespace rocprofd::agent
