// All of a process's queues, however they were made. It belongs to the Runtime. The application's
// threads add and remove queues, and the agent's thread switches tracing and harvests.
//
// The application always gets the queue that it would have got without the agent.
#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent-lib/core/catalog.h"
#include "agent-lib/hsa/handle_map.h"
#include "agent-lib/hsa/queues/intercepted_queue.h"
#include "agent-lib/hsa/queues/plain_queue.h"
#include "agent-lib/hsa/queues/queue_watch.h"
#include "agent-lib/hsa/table_layout.h"
#include "rocprofd/abi/activity.h"

namespace rocprofd::agent {

// The agent's state for a queue. It serves one queue of its GPU after another, and lives as long as
// the runtime, so a thread that is late with a queue's packets finds no freed memory.
struct TracedQueue {
  TracedQueue(PacketRecorder::Services services, const Device& gpu) : recorder(services, gpu) {}

  PlainQueue plain{recorder};
  bool is_intercepted = false;  // It says whether `plain` or `intercepted` is in use.
  InterceptedQueue intercepted{recorder};
  PacketRecorder recorder;
  TracedQueue* next = nullptr;
};

class Queues {
 public:
  enum class Kind : uint8_t {
    kCompute,
    kIntercept,  // Just made for a later tool, which has yet to register its handler.
    kCounted,    // A new handle to a queue that stays in the runtime's pool until it shuts down.
    kSdma,
  };

  void InstallHooks();
  // Installs the hooks that belong above every other tool, when the first queue is made.
  static void InstallLateHooks(const TableLayout& layout);

  Queues(PacketRecorder::Services services, Catalog& catalog)
      : services_(services), catalog_(catalog) {}

  // Returns null for a signal that is no doorbell of ours. The handles of a counted queue share
  // theirs.
  static TracedQueue* Find(hsa_signal_t doorbell) { return by_doorbell_.Find(doorbell.handle); }

  void Add(hsa_queue_t* queue, hsa_agent_t gpu, Kind kind);
  hsa_status_t Destroy(hsa_queue_t* queue, decltype(&hsa_queue_destroy) next);
  // Called for a queue whose creation we missed. We would not hear of its end either, so there may
  // be unseen work from now on.
  void OnUnknownQueue();

  // The following methods are for the agent's thread. Once SetTracing() has returned, every later
  // launch is recorded or reported.
  void SetTracing(bool tracing);
  // Returns true if any packet was being watched. See PlainQueue::Inspect() for `last_look`.
  bool Harvest(bool last_look);
  // Lists the queues that waited at a barrier at the last harvest.
  void ListBlocked(abi::BlockedQueues& blocked);
  void ReportInFlight();
  // Notes which queues have moved, traced or not.
  void Watch();
  // Calls QueueWatch::View() for each queue. Returns how many could not be viewed.
  uint32_t View(bool thoroughly, std::vector<abi::QueueView>& views);
  // A number that changes whenever a packet is submitted, traced or not.
  uint64_t SubmissionStamp();
  void OnShutDown();

 private:
  struct Known {
    TracedQueue* traced = nullptr;
    hsa_signal_t doorbell{};
    rocprofd_queue_t record{};
    uint64_t catalog_handle = 0;
    bool is_counted_untraced = false;  // In what `ps` shows.
    int references = 1;                // The runtime has one cooperative queue for all who ask.
    QueueWatch watch;
  };

  static const hsa_queue_t* QueueToWatch(const hsa_queue_t* queue, const Known& known);
  bool AddLocked(hsa_queue_t* queue, const Device& gpu, Kind kind);
  TracedQueue& TakeSpare(const Device& gpu);
  void List(Known& known, const hsa_queue_t& queue, rocprofd_queue_status_t status);
  void Unlist(Known& known);
  bool TrySwitchAll(bool tracing, bool last_try);

  static HandleMap<TracedQueue> by_doorbell_;
  const PacketRecorder::Services services_;
  Catalog& catalog_;
  std::atomic<bool> has_unknown_queue_ = false;

  // The mutex keeps the queues in `known_` alive. No launch takes it.
  std::mutex mutex_;
  bool tracing_ = g_probes.WantsPackets();
  bool has_had_queue_ = false;
  uint64_t removed_queues_ = 0;
  bool has_shut_down_ = false;
  std::unordered_map<const hsa_queue_t*, Known> known_;
  std::deque<TracedQueue> pool_;
  std::vector<TracedQueue*> spare_;
  std::atomic<TracedQueue*> first_in_pool_ = nullptr;  // The harvester walks the pool from here.
};

}  // namespace rocprofd::agent
