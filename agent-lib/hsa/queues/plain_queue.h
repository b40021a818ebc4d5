// Traces one ordinary queue through its write index and its doorbell. It belongs to Queues, and
// runs on the queue's producers, except where a method says otherwise.
//
//   reserve slots -> fill them -> ring -> [walk: record each, give it a signal] -> real index,
//   doorbell
//
// The index is held (see WriteIndex) only while a session wants the packets, and only once the
// queue has been seen to ring through HSA's table, since a producer that rings directly would wait
// for ever. Whatever the device gets without passing the walk is reported as unseen.
#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <mutex>

#include "agent-lib/hsa/queues/packet_recorder.h"
#include "agent-lib/hsa/queues/write_index.h"

namespace rocprofd::agent {

class PlainQueue final : public GatedQueue {
 public:
  // One of HSA's functions, as it is below the agent.
  using AddFunction = uint64_t (*)(const hsa_queue_t*, uint64_t);
  using StoreFunction = void (*)(const hsa_queue_t*, uint64_t);
  using SwapFunction = uint64_t (*)(const hsa_queue_t*, uint64_t, uint64_t);
  using DoorbellFunction = void (*)(hsa_signal_t, hsa_signal_value_t);

  explicit PlainQueue(PacketRecorder& recorder) : recorder_(recorder) {}

  // Must be called before the application has the queue.
  void Open(const hsa_queue_t* queue, bool traced);
  // Opens a queue that can only be watched for work, which is then reported with `cause`.
  void OpenUntraceable(const hsa_queue_t* queue, bool traced, abi::Unseen cause);

  // The following methods stand in for HSA's functions. `handle` is the application's name for the
  // queue.
  WriteIndex::State state() const { return index_.Load(); }
  uint64_t AddToIndex(const hsa_queue_t* handle, uint64_t count, AddFunction next) {
    const WriteIndex::State before = index_.Add(count);
    if (before.idle()) [[likely]] {
      return next(handle, count);
    }
    return OnAdded(before, handle, count, next);
  }
  void StoreIndex(const hsa_queue_t* handle, uint64_t index, StoreFunction next);
  uint64_t SwapIndex(const hsa_queue_t* handle, uint64_t expected, uint64_t index,
                     SwapFunction next);
  // The caller may skip this, and ring by itself, if state().idle().
  void RingDoorbell(hsa_signal_value_t value, DoorbellFunction next);

  // A producer asks this when it is about to ring. The device may have consumed the packet already,
  // which takes its header; a barrier has zeros where a dispatch has its workgroup's size.
  bool HasOrHadKernelAt(uint64_t index) const {
    return ring_ != nullptr && Slot(index).workgroup_size_x != 0;
  }
  uint64_t LoadReadIndex() const;

  // The following methods are for the agent's thread, or for the one that destroys the queue. Each
  // of the first two returns false if a producer is in the way, and should then be tried again.
  bool TryBeginTracing();
  bool TryEndTracing();
  // Called after TryBeginTracing() has failed for too long. The packets are reported as unseen
  // until the index can be held.
  void BeginTracingUnheld();
  // Looks for work that has gone round the agent. A `last` look gives no benefit of the doubt.
  void Inspect(bool last);
  bool is_untraceable() const { return untraceable_; }

 private:
  // A valid packet that nobody has rung for through the table.
  struct Unrung {
    uint64_t index = 0;
    uint64_t since_ns = 0;
    uint32_t looks = 0;
  };

  uint64_t OnAdded(WriteIndex::State before, const hsa_queue_t* handle, uint64_t count,
                   AddFunction next);

  // The caller of the following methods holds the mutex.
  void OnFirstDoorbell();
  bool TryHold();
  void Release();
  void GiveUp();
  void Walk();
  void WalkOneByOne(uint64_t end);
  uint64_t WalkLimit();
  void Publish(uint64_t end);
  uint64_t CountUnfinished() override;
  Insertion Insert(QueueEnabler& enabler) override;
  uint64_t waiting_index() const override { return walk_index_; }
  AqlPacket Load(uint64_t index) const;

  void InspectHeld();
  void InspectUnheld(bool last);
  bool HasLainUnrung(uint64_t index, uint64_t ns);
  AqlPacket& Slot(uint64_t index) const { return ring_[index & (size_ - 1)]; }
  uint64_t LoadDeviceIndex() const;

  alignas(64) WriteIndex index_;
  PacketRecorder& recorder_;
  const hsa_queue_t* queue_ = nullptr;
  AqlPacket* ring_ = nullptr;
  uint64_t size_ = 0;
  uint64_t first_index_ = 0;
  bool ring_is_in_vram_ = false;
  abi::Unseen cause_ = abi::Unseen::kUntracedQueue;
  std::atomic<bool> untraceable_ = false;
  std::atomic<bool> has_stored_index_ = false;

  // Producers take turns here. The agent's thread only ever tries it, when tracing begins or ends.
  alignas(64) std::mutex mutex_;
  // While the index is held: the real index, and one past the highest doorbell value.
  std::atomic<uint64_t> published_ = 0;
  uint64_t rung_end_ = 0;
  uint64_t known_read_index_ = 0;
  // Only WalkOneByOne() and the gate's calls from inside it use the next two members.
  uint64_t walk_index_ = 0;
  uint64_t walk_end_ = 0;

  // The following members hold what Inspect() saw last.
  uint64_t inspected_read_index_ = 0;
  uint64_t inspected_write_index_ = 0;
  Unrung unrung_;
};

}  // namespace rocprofd::agent
