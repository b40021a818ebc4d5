// The thread that plays all the GPUs for one process. Ringing a doorbell is a plain store, so it
// polls: without pause just after work, then with naps that grow with the time it has been idle.
// The Driver owns it.
//
// It is never destroyed, since the runtime uses the device during exit().
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "virtual-gpu/device/queue.h"
#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

class Engine {
 public:
  static constexpr uint32_t kDoorbellsPerGpu = 1024;

  // Holds the device still between two packets. Required for changing anything that queues use,
  // and for all methods but Wake.
  [[nodiscard]] std::unique_lock<std::mutex> Pause();

  // A queue's id is also the index of its doorbell.
  void AddQueue(uint32_t id, uint32_t gpu_index, std::unique_ptr<Queue> queue);
  void RemoveQueue(uint32_t id) { queues_.erase(id); }
  bool HasQueue(uint32_t id) const { return queues_.contains(id); }
  void SetQueueActive(uint32_t id, bool active) { queues_.at(id).active = active; }

  void AttachDoorbells(uint32_t gpu_index, std::span<uint64_t, kDoorbellsPerGpu> doorbells);
  void DetachDoorbellsAt(uint64_t host_address);

  // Cuts a nap short.
  void Wake() { wake_.notify_one(); }

 private:
  struct MappedQueue {
    uint32_t gpu_index;
    std::unique_ptr<Queue> queue;
    bool active = true;
    uint32_t unrung_looks = 0;
  };
  struct Round {
    bool progressed = false;
    uint64_t deadline_ns = kNever;
  };

  [[noreturn]] void Run();
  Round ServeQueues();
  void LookForUnrungWork();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<int> pausers_ = 0;
  bool started_ = false;
  std::map<uint32_t, MappedQueue> queues_;
  std::array<uint64_t*, kMaxGpus> doorbells_ = {};
};

}  // namespace rocprofd::vgpu
