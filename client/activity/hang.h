// Decides whether jobs are hung, and who is to blame, from their daemons' answers alone.
#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/activity/collective_stalls.h"
#include "client/activity/process_status.h"

namespace rocprofd::activity {

// From best to worst.
enum class Verdict {
  kFinished,
  kIdle,  // Nothing is in flight, no range is open, and so nobody waits for anybody.
  kHealthy,
  kUnknown,  // Nothing is known to be stalled, but not everything could be seen.
  kFailed,   // It has ended, and a process died.
  kHung,
};

std::string_view NameOf(Verdict verdict);

// Processes that are in the same state, and the same kernel or idle in the same marker.
struct Group {
  State state;
  std::string_view kernel;
  std::vector<ProcessStatus> members;  // By rank. None if they are missing.
  std::vector<uint32_t> ranks;         // In order.

  size_t size() const { return std::max(members.size(), ranks.size()); }
};

struct Job {
  std::string id;  // Slurm's, or empty for all the processes that have none.
  Verdict verdict = Verdict::kUnknown;
  std::vector<Group> groups;  // The odd one first.
  std::vector<CollectiveStall> stalls;
  // It would be hung, but all that stands still may be waiting for a process that writes fast.
  bool is_saving = false;
};

// Of so many odd processes at most, the threads and stacks are shown.
inline constexpr size_t kMaxOddDescribed = 3;

// Makes those the job's odd processes, in place of any others.
void MarkOdd(Job& job, absl::FunctionRef<bool(const ProcessStatus&)> is_odd);

struct HangQuestion {
  uint64_t threshold_ns = 0;
  // Only some of a job's processes were asked for, so no rank can be called missing.
  bool is_narrowed = false;
  // They were named one by one, so none is left out as belonging to an earlier run.
  bool names_processes = false;
};

struct HangReport {
  Verdict verdict = Verdict::kUnknown;
  std::vector<Job> jobs;  // Worst first.
};

// The report points into `nodes`.
HangReport DiagnoseHang(std::span<const NodeAnswer> nodes, const HangQuestion& question);

}  // namespace rocprofd::activity
