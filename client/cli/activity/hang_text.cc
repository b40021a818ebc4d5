#include "client/cli/activity/hang_text.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/labels.h"

namespace rocprofd::cli {
namespace {

using activity::Group;
using activity::ProcessStatus;
using activity::State;
using activity::Verdict;
using analysis::Labels;

// A group of up to so many is described process by process.
constexpr size_t kMaxDescribed = 3;
constexpr size_t kMaxRuns = 32;
constexpr int kMaxMarkers = 4;
constexpr size_t kMarkerWidth = 48;
constexpr uint64_t kNotablePauseNs = 2 * kSecond;

std::string Kernel(const Labels& labels, const std::string& name) {
  return name.empty() ? "a kernel" : labels.Of(name);
}

std::string Age(const ProcessStatus& status, uint64_t time_ns) {
  return FormatDuration(status.AgeOf(time_ns));
}

std::string Quoted(std::string_view text) {
  return '"' + analysis::ShortName(text, kMarkerWidth) + '"';
}

// "0-36, 38-63", from numbers in order.
std::string Runs(const std::vector<uint32_t>& numbers) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - numbers[last] <= 1) ++last;
    if (runs.size() == kMaxRuns) return absl::StrJoin(runs, ", ") + ", ...";
    runs.push_back(numbers[first] == numbers[last]
                       ? std::to_string(numbers[first])
                       : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return absl::StrJoin(runs, ", ");
}

std::string Title(const ProcessStatus& status) {
  const v1::Process& process = status.process();
  const std::optional<uint32_t> gpu = status.Gpu();
  return fmt::format(
      "{} ({}, pid {}{})",
      process.has_rank() ? fmt::format("rank {}", process.rank()) : Printable(process.name()),
      Printable(status.node->Name()), process.pid(), gpu ? fmt::format(", GPU {}", *gpu) : "");
}

std::string HowItEnded(const v1::Ending& ending) {
  if (ending.has_exit_status()) return fmt::format("exited with status {}", ending.exit_status());
  if (ending.exec()) return "became another program";
  if (!ending.has_signal()) return "ended without calling exit(), as when it is killed,";
  const char* name = sigabbrev_np(ending.signal());
  return name ? fmt::format("killed by SIG{}", name)
              : fmt::format("killed by signal {}", ending.signal());
}

// What fits one process or many, after their name.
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
      return "in " + Kernel(labels, std::string(group.kernel));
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

std::string WhyNotRecorded(const ProcessStatus& status) {
  if (!status.process().reason().empty()) return Printable(status.process().reason());
  if (!status.activity->has_work()) return "its daemon does not trace it";
  return fmt::format("it has been traced for only {}",
                     Age(status, status.work().traced_since_ns()));
}

std::string DescribeQueue(const Labels& labels, const ProcessStatus& status,
                          const v1::QueueActivity& queue) {
  const std::string name = fmt::format("queue {}", queue.queue_id());
  const std::string age = Age(status, queue.since_ns());
  const std::string kernel = Kernel(labels, queue.kernel());
  const std::string all = Counted(queue.in_flight(), "dispatch", "dispatches");
  // A GPU carries on without its process.
  if (status.activity->state() != v1::ProcessActivity::STATE_ANSWERED) {
    return fmt::format("{}: the end of {} was not seen; the first is {}", name, all, kernel);
  }
  if (!queue.blocked())
    return fmt::format("{}: running {} for {}, with {} in flight", name, kernel, age, all);
  const std::string behind = queue.in_flight() == 0 ? "" : fmt::format(", ahead of {}", kernel);
  return fmt::format("{}: waiting at a barrier for {}{}", name, age, behind);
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
  if (const uint32_t queues = status.process().untraced_queues(); queues != 0) {
    lines.push_back(fmt::format("work on {} cannot be seen", Counted(queues, "untraced queue")));
  }
}

// What limits our knowledge of it.
void AddDoubts(const ProcessStatus& status, std::vector<std::string>& lines) {
  const v1::Work& work = status.work();
  if (!work.traced_from_start()) {
    lines.push_back(fmt::format("what it began before tracing did, {} ago, is unknown",
                                Age(status, work.traced_since_ns())));
  }
  AddUnseenWork(status, lines);
  if (work.dropped() != 0) {
    lines.push_back(fmt::format("this may be out of date: it has dropped {}",
                                Counted(work.dropped(), "record")));
  }
}

std::vector<std::string> Details(const Labels& labels, const ProcessStatus& status) {
  if (status.state == State::kNotRecorded) return {WhyNotRecorded(status)};
  if (status.state >= State::kFinished && status.state != State::kUnseen) return {};
  const v1::Work& work = status.work();
  std::vector<std::string> lines;
  for (const v1::QueueActivity& queue : work.queues())
    lines.push_back(DescribeQueue(labels, status, queue));
  if (work.copies_in_flight() != 0) {
    lines.push_back(fmt::format("the end of {} was not seen; the first was submitted {} ago",
                                Counted(work.copies_in_flight(), "copy", "copies"),
                                Age(status, work.oldest_copy_ns())));
  }
  if (work.has_last_kernel()) {
    lines.push_back(fmt::format("last kernel: {}, ended {} ago",
                                Kernel(labels, work.last_kernel().name()),
                                Age(status, work.last_kernel().end_ns())));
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

std::string DescribeOne(const Labels& labels, const Group& group, const ProcessStatus& status) {
  std::string text = Title(status) + " is " + Condition(labels, group);
  if (IsTimed(status.state)) text += ", for " + Age(status, status.since_ns);
  if (status.activity->has_ending()) {
    text += fmt::format(": {} {} ago", HowItEnded(status.activity->ending()),
                        Age(status, status.since_ns));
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
  std::vector<uint64_t> ages;
  std::map<std::string, std::vector<uint32_t>> pids_by_host;
  for (const ProcessStatus& member : group.members) {
    ages.push_back(member.AgeOf(member.since_ns));
    if (!member.process().has_rank())
      pids_by_host[member.node->Name()].push_back(member.process().pid());
  }
  if (IsTimed(group.state)) text += ", for " + FormatDuration(std::ranges::min(ages));
  if (!group.ranks.empty()) text += ": " + Runs(group.ranks);
  const char* separator = group.ranks.empty() ? ": " : "; ";
  for (auto& [host, pids] : pids_by_host) {
    std::ranges::sort(pids);
    text +=
        fmt::format("{}pid {} on {}", std::exchange(separator, "; "), Runs(pids), Printable(host));
  }
  if (group.state == State::kIdle && !group.members[0].Marker().empty()) {
    text += "\n    open marker: " + Quoted(group.members[0].Marker());
  }
  if (group.state == State::kNotRecorded) text += "\n    " + WhyNotRecorded(group.members[0]);
  if (group.state == State::kUnseen) {
    std::vector<std::string> reasons;
    for (const ProcessStatus& member : group.members) AddUnseenWork(member, reasons);
    for (const std::string& reason : std::set(reasons.begin(), reasons.end())) {
      text += "\n    " + reason;
    }
  }
  return text + "\n";
}

// The user may be looking at a hang that is still younger than the threshold.
std::string DescribePause(const Group& working) {
  const ProcessStatus& stillest = *std::ranges::max_element(
      working.members, {},
      [](const ProcessStatus& status) { return status.AgeOf(status.since_ns); });
  if (stillest.AgeOf(stillest.since_ns) < kNotablePauseNs) return "";
  return fmt::format("    {} has stood still for {}, which is under --threshold\n", Title(stillest),
                     Age(stillest, stillest.since_ns));
}

// A kernel that is meant to stay does not make a hang, but one that is not is worth knowing of.
std::string DescribeLongKernels(const Labels& labels, const Group& working, uint64_t threshold_ns) {
  std::string text;
  size_t described = 0;
  for (const ProcessStatus& status : working.members) {
    if (status.queue == nullptr || status.AgeOf(status.queue->since_ns()) < threshold_ns) continue;
    if (++described > kMaxDescribed) return text + "    and so on\n";
    text +=
        fmt::format("    {}, {}\n", Title(status), DescribeQueue(labels, status, *status.queue));
  }
  return text;
}

std::string Headline(const activity::Job& job, uint64_t threshold_ns) {
  const std::string name = job.id.empty() ? "The job" : "Job " + Printable(job.id);
  switch (job.verdict) {
    case Verdict::kFinished:
      return name + " has finished.";
    case Verdict::kHealthy:
      return fmt::format("{} is healthy: no process has stood still for {}.", name,
                         FormatDuration(threshold_ns));
    case Verdict::kUnknown:
      return name + " cannot be judged: not all of its GPU work can be seen.";
    case Verdict::kFailed:
      return name + " has failed.";
    case Verdict::kHung:
      return name + " is hung.";
  }
  return "";
}

std::string DescribeJob(const Labels& labels, const activity::Job& job, uint64_t threshold_ns) {
  std::string text = Headline(job, threshold_ns) + "\n\n";
  for (const Group& group : job.groups) {
    const bool is_odd = &group == &job.groups.front() && group.state < State::kFinished;
    if (group.members.empty() || group.size() > (is_odd ? kMaxDescribed : 1)) {
      text += DescribeMany(labels, group);
    } else {
      for (const ProcessStatus& member : group.members) text += DescribeOne(labels, group, member);
    }
    if (group.state == State::kWorking)
      text += DescribePause(group) + DescribeLongKernels(labels, group, threshold_ns);
  }
  return text;
}

std::string DescribeHosts(std::span<const activity::NodeAnswer> nodes, bool found_nothing) {
  std::string text;
  std::vector<std::string> not_recording;
  for (const activity::NodeAnswer& node : nodes) {
    if (!node.activity.ok()) {
      text += Printable(fmt::format("No answer from {}: {}", node.Name(),
                                    MessageOf(node.activity.status()))) +
              "\n";
    } else if (!node.activity->traces_always() &&
               (found_nothing || !node.activity->processes().empty())) {
      not_recording.push_back(Printable(node.Name()));
    }
  }
  if (not_recording.empty()) return text;
  const size_t others = not_recording.size() - std::min(not_recording.size(), kMaxDescribed);
  not_recording.resize(not_recording.size() - others);
  return text +
         fmt::format(
             "The flight recorder is off on {}{}.\nTo turn it on, the operator starts rocprofd "
             "with --flight-recorder. Jobs need no restart.\n",
             absl::StrJoin(not_recording, ", "),
             others != 0 ? " and " + Counted(others, "more host") : "");
}

Labels LabelKernels(const activity::HangReport& report) {
  std::vector<std::string_view> names;
  for (const activity::Job& job : report.jobs) {
    for (const Group& group : job.groups) {
      for (const ProcessStatus& member : group.members) {
        names.emplace_back(member.work().last_kernel().name());
        for (const auto& queue : member.work().queues()) names.emplace_back(queue.kernel());
      }
    }
  }
  return Labels(names);
}

}  // namespace

std::string HangText(const activity::HangReport& report,
                     std::span<const activity::NodeAnswer> nodes, uint64_t threshold_ns) {
  const Labels labels = LabelKernels(report);
  std::vector<std::string> parts;
  parts.reserve(report.jobs.size() + 1);
  for (const activity::Job& job : report.jobs)
    parts.push_back(DescribeJob(labels, job, threshold_ns));
  const bool any_answered = std::ranges::any_of(
      nodes, [](const activity::NodeAnswer& node) { return node.activity.ok(); });
  if (parts.empty() && any_answered) {
    parts.emplace_back("No GPU process was found; `rocprofctl ps` lists yours.\n");
  }
  if (std::string hosts = DescribeHosts(nodes, report.jobs.empty()); !hosts.empty()) {
    parts.push_back(std::move(hosts));
  }
  return absl::StrJoin(parts, "\n");
}

}  // namespace rocprofd::cli
