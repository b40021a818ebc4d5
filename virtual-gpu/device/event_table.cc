#include "virtual-gpu/device/event_table.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <limits>

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kWaitForever = std::numeric_limits<uint32_t>::max();
constexpr uint64_t kEventPageOffset = uint64_t{2} << 62;

// ROCr 5.2 has all its queues share one event, and has no ages. So its own thread can take the
// wake-up that hsa_queue_destroy() is about to wait for, which then sleeps for ever. That needs a
// busy host, and would fail a test now and then. After a timeout, ROCr looks at its signal again.
constexpr uint32_t kLongestWaitWithoutAgeMs = 500;

// Since KFD 1.14 an entry starts with the age at which the caller last saw the event, or 0.
uint64_t& LastSeenAge(kfd_event_data& entry) { return *reinterpret_cast<uint64_t*>(&entry); }

}  // namespace

int EventTable::Create(kfd_ioctl_create_event_args& args) {
  const std::lock_guard lock(mutex_);
  const bool is_signal =
      args.event_type == KFD_IOC_EVENT_SIGNAL || args.event_type == KFD_IOC_EVENT_DEBUG_EVENT;
  if (!is_signal) {
    args.event_id = next_other_id_++;
  } else if (!free_signal_ids_.empty()) {
    args.event_id = free_signal_ids_.back();
    free_signal_ids_.pop_back();
  } else if (next_signal_id_ < KFD_SIGNAL_EVENT_LIMIT) {
    args.event_id = next_signal_id_++;
  } else {
    return ENOSPC;
  }
  events_[args.event_id] = {
      .is_signal = is_signal, .auto_reset = args.auto_reset != 0, .type = args.event_type};
  args.event_trigger_data = args.event_id;
  args.event_slot_index = is_signal ? args.event_id : 0;
  args.event_page_offset = is_signal ? kEventPageOffset : 0;
  return 0;
}

int EventTable::Destroy(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const Event* event = Find(id);
  if (!event) return EINVAL;
  for (const Subscription& subscription : event->subscriptions) {
    subscription.waiter->event_destroyed = true;
    subscription.waiter->wake.notify_one();
  }
  if (event->is_signal) free_signal_ids_.push_back(id);
  events_.erase(id);
  return 0;
}

int EventTable::Set(uint32_t id) {
  const std::lock_guard lock(mutex_);
  Event* event = Find(id);
  if (!event) return EINVAL;
  Fire(*event);
  return 0;
}

void EventTable::Raise(uint32_t type, const kfd_event_data& data) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, event] : events_) {
    if (event.type != type) continue;
    std::memcpy(&event.data, &data, sizeof event.data);
    Fire(event);
  }
}

void EventTable::Fire(Event& event) {
  ++event.age;
  event.is_set = !event.auto_reset || event.subscriptions.empty();
  for (const auto& [waiter, position] : event.subscriptions) {
    waiter->fired[position] = true;
    waiter->wake.notify_one();
  }
}

int EventTable::Reset(uint32_t id) {
  const std::lock_guard lock(mutex_);
  Event* event = Find(id);
  if (!event) return EINVAL;
  event->is_set = false;
  return 0;
}

int EventTable::Wait(kfd_ioctl_wait_events_args& args) {
  const std::span entries(reinterpret_cast<kfd_event_data*>(args.events_ptr), args.num_events);
  args.wait_result = KFD_IOC_WAIT_RESULT_FAIL;
  std::unique_lock lock(mutex_);
  for (const kfd_event_data& entry : entries) {
    if (!Find(entry.event_id)) return EINVAL;
  }

  Waiter waiter;
  Subscribe(waiter, entries);
  const auto is_over = [&] {
    const size_t fired = std::count(waiter.fired.begin(), waiter.fired.end(), true);
    return waiter.event_destroyed || (args.wait_for_all ? fired == entries.size() : fired > 0);
  };
  const bool may_miss_event =
      entries.size() == 1 && Find(entries[0].event_id)->is_signal && LastSeenAge(entries[0]) == 0;
  if (args.timeout == kWaitForever) {
    waiter.wake.wait(lock, is_over);
  } else if (args.timeout > 0) {
    const uint32_t ms =
        std::min(args.timeout, may_miss_event ? kLongestWaitWithoutAgeMs : args.timeout);
    waiter.wake.wait_for(lock, std::chrono::milliseconds(ms), is_over);
  }
  Unsubscribe(waiter, entries);

  if (waiter.event_destroyed) return EIO;
  args.wait_result = is_over() ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  return 0;
}

EventTable::Event* EventTable::Find(uint32_t id) {
  const auto event = events_.find(id);
  return event == events_.end() ? nullptr : &event->second;
}

void EventTable::Subscribe(Waiter& waiter, std::span<kfd_event_data> entries) {
  waiter.fired.reserve(entries.size());
  for (kfd_event_data& entry : entries) {
    Event& event = *Find(entry.event_id);
    const uint64_t seen_age = event.is_signal ? LastSeenAge(entry) : 0;
    event.subscriptions.push_back({&waiter, waiter.fired.size()});
    waiter.fired.push_back(event.is_set || (seen_age != 0 && seen_age != event.age));
    if (event.auto_reset) event.is_set = false;
  }
}

void EventTable::Unsubscribe(Waiter& waiter, std::span<kfd_event_data> entries) {
  for (size_t position = 0; position < entries.size(); ++position) {
    Event* event = Find(entries[position].event_id);
    if (!event) continue;
    std::erase_if(event->subscriptions,
                  [&](const Subscription& subscription) { return subscription.waiter == &waiter; });
    if (waiter.fired[position] && !event->is_signal)
      entries[position].memory_exception_data = event->data;
    uint64_t& seen_age = LastSeenAge(entries[position]);
    if (waiter.fired[position] && event->is_signal && seen_age != 0) seen_age = event->age;
  }
}

}  // namespace rocprofd::vgpu
