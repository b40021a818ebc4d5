// Turns the bytes of one GPU's events into records: it puts lines together, and joins each
// beginning with its end. DriverEvents owns one for each GPU, under the runtime's lock.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "agent-lib/sources/driver_events/smi_line.h"

namespace rocprofd::agent {

class SmiStream {
 public:
  static constexpr size_t kMaxLineBytes = 96;

  // The callback gets a record, and that record's data.
  using Emit = std::function<void(const rocprofd_driver_event_t&, std::string_view)>;

  SmiStream(uint32_t gpu_id, Emit emit) : gpu_id_(gpu_id), emit_(std::move(emit)) {}

  // Returns false if a line could not be understood. `now_ns` is the time of those that have none.
  bool Feed(std::string_view bytes, uint64_t now_ns);
  // Emits what is still going on, as far as `now_ns`. The rest of it will be another record.
  void Cut(uint64_t now_ns);
  // Emits every open event as END_NOT_SEEN, for when lines may have been lost.
  void GiveUp();
  // Forgets the open page faults and migrations, once their ends are no longer listened for.
  void ForgetPaging();

 private:
  static constexpr size_t kMaxOpen = 256;

  struct Open {
    rocprofd_driver_event_t event;
    std::string reset_cause;
    uint32_t depth = 1;  // Evictions nest, and the queues run again after the last restore.
  };

  bool Take(std::string_view text, uint64_t now_ns);
  void Begin(const SmiLine& line);
  void End(const SmiLine& line);
  std::deque<Open>::iterator Find(const rocprofd_driver_event_t& event);
  void GiveUpOldest();
  void Send(rocprofd_driver_event_t event, uint32_t flags, std::string_view data) const;

  const uint32_t gpu_id_;
  const Emit emit_;
  std::string partial_line_;
  std::deque<Open> open_;  // Oldest first.
};

}  // namespace rocprofd::agent
