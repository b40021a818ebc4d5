// All of a process's RCCL communicators, from their creation, whether or not anything records:
// ranks could not be matched otherwise. It numbers their calls, ties each to the launch of its
// kernel, and then writes its record.
//
// There is one for the process. The application's threads, RCCL's own and the agent's reach it
// through WithCommunicators(), and never call RCCL from there.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <vector>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/thread_state.h"
#include "agent-lib/libraries/rccl/communicator.h"

namespace rocprofd::agent {

// How the outermost call of a thread returned.
enum class RcclOutcome : uint8_t { kDone, kInProgress, kFailed };

// An operation, from its call until its kernel is launched.
struct UnlaunchedCall {
  abi::CollectiveCall call;
  uint64_t stream = 0;
  uint64_t correlation_id = 0;
  EarlyTime start;
  uint32_t thread_id = 0;
  bool has_returned = false;  // A thread of RCCL's is to launch it.
  Communicator* communicator = nullptr;
};

class Communicators {
 public:
  // The next three methods come before the call that creates a communicator, which will put its
  // handle in `place`. They return null for a rank that is to get none.
  Communicator* BeginCreation(uint64_t id_hash, uint32_t rank, uint32_t ranks,
                              const uint64_t* place);
  Communicator* BeginSplit(uint64_t parent, int32_t color, const uint64_t* place);
  Communicator* BeginShrink(uint64_t parent, uint64_t excluded_hash, const uint64_t* place);
  // The program has learnt that nothing is in progress on the communicator any more.
  void OnReady(uint64_t handle);
  void Close(uint64_t handle);

  // A communicator that is new to the agent is added, and its `ranks` is 0.
  Communicator& Find(uint64_t handle);

  // Comes before the call of an operation.
  void BeginCall(Communicator& communicator, UnlaunchedCall call);
  // Cancels a call inside a group that RCCL has refused.
  void CancelLastCall();
  void BeginGroupEnd();
  // Comes after any call that is outside a group, or ends one.
  void EndOutermostCall(RcclOutcome outcome);

  // RCCL has just launched a kernel on this thread. `arguments` are as hipLaunchKernel() takes
  // them, or null.
  void OnLaunch(uint64_t stream, const uint64_t* arguments, const RcclLaunch& launch);

  // `read_indices` has every queue that still exists.
  std::vector<abi::CommunicatorState> Describe(const ReadIndices& read_indices);

 private:
  Communicator& Add(uint64_t id, const uint64_t* place);
  Communicator* AddChild(const Communicator& parent, uint64_t id, const uint64_t* place);
  void SetHandle(Communicator& communicator, uint64_t handle);
  void LookForHandles();
  void ForgetOldClosed();
  Communicator* FindLauncher(uint64_t stream, const uint64_t* arguments);
  // Finishes the calls that RCCL is done with, and has launched no kernel for.
  void FinishReturned(const Communicator& communicator);
  // Takes the calls that `is_chosen` out of `unlaunched_`, and records them.
  template <typename Predicate>
  void Finish(Predicate is_chosen, const RcclLaunch& launch);
  template <typename Predicate>
  void Cancel(Predicate is_chosen);

  std::list<Communicator> all_;
  std::map<uint64_t, Communicator*> by_handle_;
  // Counts the creations by the hash of a unique id and a rank. With NCCL_COMM_ID set, every id is
  // the same.
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> uses_of_ids_;
  std::vector<UnlaunchedCall> unlaunched_;  // Oldest first.
  ReadIndices read_indices_;
};

// This hash must be the same on every rank and in every release, since ranks compare the ids that
// it gives.
constexpr uint64_t MixIntoId(uint64_t id, uint64_t word) {
  id = (id ^ word) * 0x9e3779b97f4a7c15 + 1;
  return id ^ id >> 29;
}

// Calls `work` under the lock. If memory runs out, the rest of `work` is skipped.
template <typename Work>
void WithCommunicators(Work work) {
  Guarded([&] { g_process.rccl.communicators.With(work); });
}

}  // namespace rocprofd::agent
