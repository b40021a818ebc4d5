// One look at a process's queues, as its agent or rocprofd-inspect tells of it. It is a plain
// value, for any thread. Its counts have been checked, and all else in it is untrusted.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "rocprofd/abi/watch.h"
#include "rocprofd/v1/collectives.pb.h"

namespace rocprofd::daemon {

struct QueueReading {
  // Takes the messages of abi/watch.h and abi/collectives.h, and passes over others.
  void Add(std::span<const char> packet_untrusted);
  // Dates a reading from outside, which has no times of its own. A read index never comes back, so
  // a queue that is where it was has not moved in between.
  void DateBy(const QueueReading& earlier);

  std::vector<abi::QueueView> queues;
  std::map<uint64_t, std::string> kernel_names;  // By kernel object.
  size_t name_bytes = 0;
  v1::Communicators communicators;  // Only an agent knows them.
  uint32_t missed_queues = 0;
  bool is_whole = false;
  bool is_from_outside = false;
  uint64_t taken_ns = 0;
};

}  // namespace rocprofd::daemon
