// Whether another profiler in this process drives the sampling or trace hardware, without the
// daemon's lease. It belongs to the Runtime, and any thread may ask.
//
// That rocprofiler-sdk is loaded says nothing: PyTorch always loads it, and only traces with it.
#pragma once

#include <atomic>

namespace rocprofd::agent {

class OtherProfilers {
 public:
  // Both functions return a phrase that names such a profiler, or null. The first goes by how the
  // process was started, and the second also by what has been seen since.
  static const char* WhoIsKnownToDrive();
  const char* WhoDrives() const;

  // A tool has put commands of its own in a queue, as it does for counters and thread trace.
  void OnCommandsSeen() { has_seen_commands_.store(true, std::memory_order_relaxed); }

 private:
  std::atomic<bool> has_seen_commands_ = false;
};

}  // namespace rocprofd::agent
