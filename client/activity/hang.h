// Decides whether jobs are hung, and who is to blame, from their daemons' answers alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/activity/collective_stalls.h"
#include "client/activity/process_status.h"

namespace rocprofd::activity {

// Verdicts are compared by their order, which is from best to worst.
enum class Verdict {
  kFinished,
  kIdle,  // Nothing is in flight, no range is open, and so nobody waits for anybody.
  kHealthy,
  kUnknown,  // Nothing is known to be stalled, but not everything could be seen.
  kFailed,   // The job has ended, and one of its processes died.
  kHung,
};

std::string_view NameOf(Verdict verdict);

// A group is the processes that are in one state. Processes in a kernel are also grouped by the
// kernel, and idle ones by their innermost range.
struct Group {
  State state;
  std::string_view kernel;
  // The members are sorted by rank. A group of missing ranks has none.
  std::vector<ProcessStatus> members;
  std::vector<uint32_t> ranks;  // The ranks are sorted.

  size_t size() const { return std::max(members.size(), ranks.size()); }
};

struct Job {
  // Returns the processes of all the groups, in the order of the groups.
  std::vector<const ProcessStatus*> Members() const;

  std::string id;  // Slurm's job id, or empty for the processes that have none.
  Verdict verdict = Verdict::kUnknown;
  std::vector<Group> groups;  // The group that is likeliest to be the cause comes first.
  std::vector<CollectiveStall> stalls;
  // The job would be hung, but all that stands still may be waiting for a checkpoint's writer.
  bool is_saving = false;
};

// Threads and stacks are shown for at most this many odd processes.
inline constexpr size_t kMaxOddDescribed = 3;

struct HangQuestion {
  uint64_t threshold_ns = 0;
  // Only some of a job's processes were asked for, so no rank can be called missing.
  bool is_narrowed = false;
  // The user gave pids, so no process is left out as belonging to an earlier run.
  bool names_processes = false;
};

struct HangReport {
  Verdict verdict = Verdict::kUnknown;
  std::vector<Job> jobs;  // The job with the worst verdict comes first.
};

// The report points into `nodes`.
HangReport DiagnoseHang(std::span<const NodeAnswer> nodes, const HangQuestion& question);

}  // namespace rocprofd::activity
