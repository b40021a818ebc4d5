#include "client/cli/activity/process_text.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "capture/gpu_faults.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using activity::Depth;
using activity::Group;
using activity::ProcessStatus;
using activity::State;
using analysis::Labels;

constexpr int kMaxMarkers = 4;
constexpr size_t kMarkerWidth = 48;
constexpr uint64_t kNotablePauseNs = 2 * kSecond;

std::string Kernel(const Labels& labels, const std::string& name) {
  return name.empty() ? "a kernel" : labels.Of(name);
}

std::string Age(const ProcessStatus& status, uint64_t time_ns) {
  return FormatDuration(status.AgeOf(time_ns));
}

// From outside, a queue may have stood still long before the first look.
std::string ForHowLong(const ProcessStatus& status, uint64_t since_ns) {
  const bool is_lower_bound = status.is_undecided || status.depth() == Depth::kOutside;
  return (is_lower_bound ? "for at least " : "for ") + Age(status, since_ns);
}

std::string Quoted(std::string_view text) {
  return '"' + analysis::ShortName(text, kMarkerWidth) + '"';
}

std::string HowItEnded(const v1::Ending& ending) {
  if (ending.has_exit_status()) return fmt::format("exited with status {}", ending.exit_status());
  if (ending.exec()) return "became another program";
  if (!ending.has_signal()) return "ended without calling exit(), as when it is killed,";
  return "killed by " + SignalName(ending.signal());
}

bool IsNear(const ProcessStatus& status) {
  return status.queue != nullptr && status.CertaintyOf(*status.queue) == v1::CERTAINTY_NEAR;
}

// Returns the words that follow "is" or "are".
std::string Condition(const Labels& labels, const Group& group) {
  switch (group.state) {
    case State::kDead:
      return "dead";
    case State::kStopped:
      return "stopped by a signal";
    case State::kTraced:
      return "stopped by a debugger";
    case State::kFrozen:
      return "frozen by a cgroup";
    case State::kSilent:
      return "not answering";
    case State::kBlocked:
      return "blocked on a barrier";
    case State::kIdle:
      return "idle on the host, with nothing in flight";
    case State::kQuiet:
      return "at a standstill, in work from before tracing began or on the host";
    case State::kInCopy:
      return "in a copy";
    case State::kInKernel:
      return (IsNear(group.members[0]) ? "at or near " : "in ") +
             Kernel(labels, std::string(group.kernel));
    case State::kFinished:
      return "finished";
    case State::kMissing:
      return "not found on the hosts that answered";
    case State::kNotRecorded:
      return "not recorded";
    case State::kUnseen:
      return "doing work that may not be seen";
    case State::kWorking:
      return "working";
    case State::kBystander:
      return "not using a GPU";
  }
  return "";
}

std::vector<std::string> WhyNotRecorded(const ProcessStatus& status) {
  std::vector<std::string> lines;
  if (!status.process().reason().empty()) lines.push_back(Printable(status.process().reason()));
  if (const std::string& reason = status.activity->unwatched_reason(); !reason.empty())
    lines.push_back("it cannot be read from outside: " + Printable(reason));
  if (!lines.empty()) return lines;
  if (!status.activity->has_work()) return {"its daemon neither watches nor traces it"};
  return {
      fmt::format("it has been traced for only {}", Age(status, status.work().traced_since_ns()))};
}

// Returns an empty text if the queue can be in no other kernel.
std::string DescribeKernelBefore(const Labels& labels, const ProcessStatus& status,
                                 const v1::QueueActivity& queue) {
  const std::string before(status.KernelBefore(queue));
  if (before.empty() || (before == queue.kernel() && !queue.blocked())) return "";
  return fmt::format("or still in the kernel before, {}, if this GPU moves its read index early",
                     Kernel(labels, before));
}

std::string DescribeQueue(const Labels& labels, const ProcessStatus& status,
                          const v1::QueueActivity& queue) {
  const std::string name = fmt::format("queue {}", queue.queue_id());
  const std::string age = ForHowLong(status, queue.since_ns());
  const bool is_traced = status.CertaintyOf(queue) == v1::CERTAINTY_CERTAIN;
  const std::string kernel = Kernel(labels, queue.kernel());
  const std::string all = Counted(queue.in_flight(), "dispatch", "dispatches");
  // A GPU carries on while its process does not answer, so the dispatches may have ended.
  if (is_traced && status.activity->state() != v1::ProcessActivity::STATE_ANSWERED) {
    return fmt::format("{}: the end of {} was not seen; the first is {}", name, all, kernel);
  }
  if (!queue.blocked()) {
    return fmt::format("{}: {}running {} {}, with {} in flight", name, is_traced ? "" : "probably ",
                       kernel, age, all);
  }
  const std::string behind = queue.in_flight() == 0 ? "" : fmt::format(", ahead of {}", kernel);
  return fmt::format("{}: waiting at a barrier {}{}", name, age, behind);
}

std::string_view WhyUnseen(int gap) {
  switch (gap) {
    case v1::GAP_UNTRACED_QUEUE:
      return "it uses a queue that cannot be traced";
    case v1::GAP_UNKNOWN_PACKET:
      return "it submits packets of a type that its agent does not know";
    case v1::GAP_UNSEEN_COPIES:
      return "it copies memory in a way that its agent cannot read";
    case v1::GAP_UNKNOWN_RUNTIME:
      return "its ROCm has functions that its agent does not know";
    default:
      return "its agent cannot follow all that it does";
  }
}

void AddUnseenWork(const ProcessStatus& status, std::vector<std::string>& lines) {
  for (const int gap : status.work().unseen()) lines.emplace_back(WhyUnseen(gap));
  if (const uint32_t missed = status.activity->watch().missed_queues();
      missed != 0 && status.known->uses_watch) {
    lines.push_back(fmt::format("{} could not be read", Counted(missed, "queue")));
  }
  if (const uint32_t queues = status.process().untraced_queues();
      queues != 0 && status.depth() == Depth::kTrace) {
    lines.push_back(fmt::format("work on {} cannot be seen", Counted(queues, "untraced queue")));
  }
}

// Adds a line for each thing that limits what is known of the process.
void AddDoubts(const ProcessStatus& status, std::vector<std::string>& lines) {
  const v1::Work& work = status.work();
  if (status.depth() == Depth::kTrace && !work.traced_from_start()) {
    lines.push_back(fmt::format("{} that it began before tracing did, {} ago, is unknown",
                                status.known->uses_watch ? "any range or copy" : "all",
                                Age(status, work.traced_since_ns())));
  }
  AddUnseenWork(status, lines);
  if (work.dropped() != 0) {
    lines.push_back(fmt::format("this may be out of date: it has dropped {}",
                                Counted(work.dropped(), "record")));
  }
}

// Returns an idle process's last kernel, on the queue that moved last. The queue's ring still has
// the packet, but not its times.
std::string LastWatchedKernel(const ProcessStatus& status) {
  std::string kernel;
  uint64_t since_ns = 0;
  for (const v1::WatchedQueue& queue : status.activity->watch().queues()) {
    if (status.state != State::kIdle || queue.since_ns() < since_ns) continue;
    for (const v1::Packet& packet : queue.packets()) {
      if (packet.kernel().empty()) continue;
      kernel = packet.kernel();
      since_ns = queue.since_ns();
    }
  }
  return kernel;
}

std::vector<std::string> Details(const Labels& labels, const ProcessStatus& status) {
  if (status.state == State::kNotRecorded) return WhyNotRecorded(status);
  if (status.state >= State::kFinished && status.state != State::kUnseen) return {};
  const v1::Work& work = status.work();
  std::vector<std::string> lines;
  for (const v1::QueueActivity& queue : work.queues()) {
    lines.push_back(DescribeQueue(labels, status, queue));
    if (const std::string before = DescribeKernelBefore(labels, status, queue); !before.empty())
      lines.push_back("  " + before);
  }
  if (work.copies_in_flight() != 0) {
    lines.push_back(fmt::format("the end of {} was not seen; the first was submitted {} ago",
                                Counted(work.copies_in_flight(), "copy", "copies"),
                                Age(status, work.oldest_copy_ns())));
  }
  if (work.has_last_kernel()) {
    lines.push_back(fmt::format("last kernel: {}, ended {} ago",
                                Kernel(labels, work.last_kernel().name()),
                                Age(status, work.last_kernel().end_ns())));
  } else if (const std::string last = LastWatchedKernel(status); !last.empty()) {
    lines.push_back("last kernel: " + Kernel(labels, last));
  }
  std::vector<std::string> markers;
  for (int i = std::max(0, work.open_markers_size() - kMaxMarkers); i < work.open_markers_size();
       ++i) {
    if (!work.open_markers(i).text().empty())
      markers.push_back(Quoted(work.open_markers(i).text()));
  }
  if (!markers.empty()) lines.push_back("open markers: " + absl::StrJoin(markers, " > "));
  AddDoubts(status, lines);
  return lines;
}

}  // namespace

std::string ProcessTitle(const ProcessStatus& status) {
  const v1::Process& process = status.process();
  const std::optional<uint32_t> gpu = status.Gpu();
  return fmt::format(
      "{} ({}, pid {}{})",
      process.has_rank() ? fmt::format("rank {}", process.rank()) : Printable(process.name()),
      Printable(status.node->Name()), process.pid(), gpu ? fmt::format(", GPU {}", *gpu) : "");
}

std::string DescribeOne(const Labels& labels, const Group& group, const ProcessStatus& status) {
  std::string text = ProcessTitle(status) + " is " + Condition(labels, group);
  if (IsTimed(status.state)) text += ", " + ForHowLong(status, status.since_ns);
  if (status.activity->has_ending()) {
    text += fmt::format(": {} {} ago", HowItEnded(status.activity->ending()),
                        Age(status, status.since_ns));
  }
  for (v1::GpuFault fault : status.activity->gpu_faults()) {
    for (v1::GpuFault::Kernel& kernel : *fault.mutable_kernels())
      kernel.set_name(Kernel(labels, kernel.name()));
    text += "\n    " + Printable(capture::DescribeGpuFault(fault));
  }
  for (const std::string& line : Details(labels, status)) text += "\n    " + line;
  return text + "\n";
}

std::string DescribeMany(const Labels& labels, const Group& group) {
  const bool all_ranked = group.ranks.size() == group.size();
  std::string text = fmt::format(
      "{} {} {}",
      all_ranked ? Counted(group.size(), "rank") : Counted(group.size(), "process", "processes"),
      group.size() == 1 ? "is" : "are", Condition(labels, group));
  std::map<std::string, std::vector<uint32_t>> pids_by_host;
  for (const ProcessStatus& member : group.members) {
    if (!member.process().has_rank())
      pids_by_host[member.node->Name()].push_back(member.process().pid());
  }
  if (IsTimed(group.state)) {
    const ProcessStatus& latest =
        *std::ranges::min_element(group.members, {}, &ProcessStatus::TimeInState);
    text += ", " + ForHowLong(latest, latest.since_ns);
  }
  if (!group.ranks.empty()) text += ": " + FormatRuns(group.ranks);
  const char* separator = group.ranks.empty() ? ": " : "; ";
  for (auto& [host, pids] : pids_by_host) {
    std::ranges::sort(pids);
    text += fmt::format("{}pid {} on {}", std::exchange(separator, "; "), FormatRuns(pids),
                        Printable(host));
  }
  if (group.state == State::kIdle && !group.members[0].Marker().empty()) {
    text += "\n    open marker: " + Quoted(group.members[0].Marker());
  }
  if (group.state == State::kInKernel) {
    const ProcessStatus& first = group.members[0];
    if (const std::string before = DescribeKernelBefore(labels, first, *first.queue);
        !before.empty()) {
      text += "\n    " + before;
    }
  }
  if (group.state == State::kNotRecorded)
    text += "\n    " + absl::StrJoin(WhyNotRecorded(group.members[0]), "\n    ");
  if (group.state == State::kUnseen) {
    std::vector<std::string> reasons;
    for (const ProcessStatus& member : group.members) AddUnseenWork(member, reasons);
    for (const std::string& reason : std::set(reasons.begin(), reasons.end())) {
      text += "\n    " + reason;
    }
  }
  return text + "\n";
}

std::string DescribePause(const Group& working) {
  const ProcessStatus& stillest =
      *std::ranges::max_element(working.members, {}, &ProcessStatus::TimeInState);
  if (stillest.TimeInState() < kNotablePauseNs) return "";
  return fmt::format("    {} has stood still for {}, which is under --threshold\n",
                     ProcessTitle(stillest), FormatDuration(stillest.TimeInState()));
}

std::string DescribeLongKernels(const Labels& labels, const Group& working, uint64_t threshold_ns) {
  std::string text;
  size_t described = 0;
  for (const ProcessStatus& status : working.members) {
    if (status.queue == nullptr || status.AgeOf(status.queue->since_ns()) < threshold_ns) continue;
    if (++described > kMaxDescribed) return text + "    and so on\n";
    text += fmt::format("    {}, {}\n", ProcessTitle(status),
                        DescribeQueue(labels, status, *status.queue));
  }
  return text;
}

}  // namespace rocprofd::cli
