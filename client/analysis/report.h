// What a capture has to say, before it is put into words, JSON or a page.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/analysis/busy_time.h"
#include "client/analysis/capture_view.h"
#include "client/analysis/collectives.h"
#include "client/analysis/counter_report.h"
#include "client/analysis/idle_causes.h"
#include "client/analysis/labels.h"
#include "client/analysis/memory_history.h"
#include "client/analysis/shape_totals.h"
#include "client/analysis/stalls.h"
#include "client/analysis/steps.h"
#include "client/analysis/stream_totals.h"
#include "client/analysis/totals.h"

namespace rocprofd::analysis {

struct GpuUse {
  const v1::Gpu* gpu;
  BusyTime time;
  // From the end of start-up, or from the first kernel if the session has none, to the last kernel.
  TimeSpan steady;
  uint64_t steady_busy_ns = 0;
};

// Something that went on during a gap.
struct HostActivity {
  rocprofd_kind_t kind;
  NameId name;
  uint64_t overlap_ns;
};

// A time in which a GPU is known to have run no kernel.
struct Gap {
  const v1::Gpu* gpu;
  TimeSpan span;
  NameId previous_kernel;
  NameId next_kernel;
  // Who launched the next kernel, and when.
  const Process* process;
  uint32_t thread_id;
  uint64_t submit_ns;
  // The event of each kind that explains the gap best.
  std::vector<HostActivity> host;
  std::vector<IdleShare> causes;  // The longest first.
};

// An event without an end time.
struct Unfinished {
  const Process* process;
  rocprofd_kind_t kind;
  rocprofd_work_status_t status;
  NameId name;
  uint32_t thread_id;
  uint64_t submit_ns;
  uint64_t age_ns = 0;  // Its age at the session's end, if it was in flight then.
  // Only a dispatch has the fields below, except that a copy which a kernel makes has
  // `dispatch_id`.
  const v1::Gpu* gpu = nullptr;
  uint32_t queue_id = 0;
  uint64_t dispatch_id = 0;
};

struct UntracedQueue {
  const Process* process;
  const v1::Gpu* gpu;
  uint32_t queue_id;
  std::string_view reason;
  bool is_for_copies;
};

enum class Straggling { kNo, kSlowKernels, kLateToCollectives };

// A process that ran kernels, beside the others.
struct Rank {
  const Process* process;
  std::vector<GpuUse> gpus;  // Empty unless the options ask for ranks.
  uint64_t kernels = 0;
  // The next three times are summed over those GPUs.
  uint64_t busy_ns = 0;
  uint64_t idle_ns = 0;
  uint64_t unknown_ns = 0;
  bool is_blind = false;  // Some of its kernels are absent, so none of its time counts as idle.
  // The durations of its kernels, in two parts.
  uint64_t compute_ns = 0;
  uint64_t collective_ns = 0;
  // How much longer its compute kernels took than they do on the others: 0.3 is 30%.
  double slowdown = 0;
  // How much longer the others spent in collectives.
  uint64_t waited_for_ns = 0;
  Straggling straggling = Straggling::kNo;
};

struct Finding {
  std::string_view kind;  // The kinds' names are part of the output formats.
  std::string text;
  std::string subject;  // The whole name of the kernel, call or process that it is about, if any.
  double share;         // Its chief figure.
};

struct ReportOptions {
  bool ranks = false;
  bool steps = false;
  bool shapes = false;
  bool streams = false;
  std::string step_at;  // As for FindSteps().
  // How many bins each BusyTime has for a chart.
  size_t timeline_bins = 0;
};

// A Report points into its CaptureView. Totals are merged by name across processes, and sorted with
// the longest first.
struct Report {
  static constexpr size_t kMaxGaps = 10;
  static constexpr size_t kMaxUnfinished = 100;

  ReportOptions options;
  SessionSpan session;
  std::vector<Finding> findings;
  Labels labels;  // Of all its kernels.
  std::vector<FamilyTotal> families;
  std::vector<Total> kernels, copies, allocations, hip_calls, hsa_calls, rccl_calls, ranges, marks;
  CounterReport counts;
  std::vector<CollectiveTotal> collectives;
  std::vector<GpuUse> gpus;
  // The list is empty if a filter left kernels out, since their time would pass for idle.
  std::vector<IdleShare> idle;
  std::vector<Gap> gaps;  // The longest first.
  std::vector<MemoryHistory> memory;
  Stalls stalls;
  // From submission to start: of the kernels that found their GPU idle, and of all.
  Distribution launch_latency, queue_wait;
  // The oldest events without an end, since the oldest in a queue holds the rest up. Those that
  // merely lack times come last.
  std::vector<Unfinished> unfinished;
  std::map<rocprofd_work_status_t, uint64_t> unfinished_totals;
  std::vector<UntracedQueue> untraced_queues;
  std::vector<Rank> ranks;
  // The last three lists are empty unless the options ask for them.
  std::vector<Steps> steps;
  std::vector<ShapeTotal> shapes;
  std::vector<StreamTotal> streams;
};

absl::StatusOr<Report> MakeReport(CaptureView& view, const ReportOptions& options = {});

}  // namespace rocprofd::analysis
