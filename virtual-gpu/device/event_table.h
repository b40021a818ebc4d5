// A process's KFD events: how the device's interrupts wake its threads. Thread-safe. Methods return
// 0 or an errno value. The Device owns it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

namespace rocprofd::vgpu {

class EventTable {
 public:
  int Create(kfd_ioctl_create_event_args& args);
  int Destroy(uint32_t id);
  int Set(uint32_t id);
  // Sets the events of a type that carries data: a memory fault's, or a reset's.
  void Raise(uint32_t type, const kfd_event_data& data);
  int Reset(uint32_t id);
  int Wait(kfd_ioctl_wait_events_args& args);

 private:
  // One call of Wait.
  struct Waiter {
    std::condition_variable wake;
    std::vector<bool> fired;
    bool event_destroyed = false;
  };
  struct Subscription {
    Waiter* waiter;
    size_t position;  // In `fired`.
  };
  struct Event {
    bool is_signal;
    bool auto_reset;
    bool is_set = false;
    uint64_t age = 1;
    uint32_t type = 0;
    kfd_hsa_memory_exception_data data = {};  // The larger member of its union.
    std::vector<Subscription> subscriptions;
  };

  Event* Find(uint32_t id);
  static void Fire(Event& event);
  void Subscribe(Waiter& waiter, std::span<kfd_event_data> entries);
  void Unsubscribe(Waiter& waiter, std::span<kfd_event_data> entries);

  std::mutex mutex_;
  std::unordered_map<uint32_t, Event> events_;
  // A signal event's id is its slot in the mailbox page, so those ids are few and are reused.
  std::vector<uint32_t> free_signal_ids_;
  uint32_t next_signal_id_ = 1;
  uint32_t next_other_id_ = KFD_SIGNAL_EVENT_LIMIT;
};

}  // namespace rocprofd::vgpu
