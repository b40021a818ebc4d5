// All that the daemon knows of one run of one program. Its Process owns it and keeps it up to date,
// on the event loop's thread. Sessions, snapshots, `hang`, `top` and the metrics all read it, and
// the flight recorder stores it for the next daemon.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/identity.h"
#include "daemon/process/catalog.h"
#include "daemon/process/history_ring.h"
#include "daemon/process/losses.h"
#include "daemon/process/open_work.h"
#include "daemon/process/progress.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

struct ProcessModel {
  uint64_t MemoryBytes() const;

  std::shared_ptr<const ProcessIdentity> identity;
  v1::Process description;  // It lacks the command, which the identity has.
  std::string tag;

  Catalog names;
  OpenWork open_work;
  Progress progress;
  Losses losses;
  std::optional<HistoryRing> ring;  // It exists only if the flight recorder is on.
  // The interval runs from when the daemon met the process until its agent went. It has no end
  // while the agent is connected.
  Interval recorded;

  std::optional<v1::Ending> ending;
  // It ended while no daemon ran, so neither the time nor the cause is known.
  bool ended_unobserved = false;
  std::optional<v1::Death> death;
  std::vector<v1::GpuFault> gpu_faults;  // The earliest first.
};

// A copy of part of a process's history, which any thread may read while the process goes on.
struct Excerpt {
  // The excerpt has all the records that overlap `time`, and some others. Open work that is not
  // doubtful gets `status_of_open_work`.
  static Excerpt Of(const ProcessModel& model, Interval time,
                    rocprofd_work_status_t status_of_open_work);
  uint64_t MemoryBytes() const { return recent.capacity() + open.capacity(); }

  HistoryBlocks blocks;
  capture::RecordList recent;
  capture::RecordList open;
  // The names that its records need, apart from the kernels that its blocks carry themselves.
  std::vector<NamePtr> names;
};

}  // namespace rocprofd::daemon
