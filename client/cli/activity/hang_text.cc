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
#include "capture/gpu_faults.h"
#include "client/analysis/labels.h"
#include "client/cli/activity/collective_text.h"
#include "client/cli/activity/host_text.h"

namespace rocprofd::cli {
namespace {

using activity::Depth;
using activity::Group;
using activity::ProcessStatus;
using activity::State;
using activity::Verdict;
using analysis::Labels;

// A group of up to so many is described process by process.
constexpr size_t kMaxDescribed = 3;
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

bool IsNear(const ProcessStatus& status) {
  return status.queue != nullptr && status.CertaintyOf(*status.queue) == v1::CERTAINTY_NEAR;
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

// Empty if there is no other kernel that it could be in.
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
  // A GPU carries on without its process.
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

// What limits our knowledge of it.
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

// Of an idle process, on the queue that moved last. The ring still has it, but not its times.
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

std::string DescribeOne(const Labels& labels, const Group& group, const ProcessStatus& status) {
  std::string text = Title(status) + " is " + Condition(labels, group);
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
    const ProcessStatus& latest = *std::ranges::min_element(
        group.members, {}, [](const ProcessStatus& each) { return each.AgeOf(each.since_ns); });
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

std::vector<const ProcessStatus*> MembersOf(const activity::Job& job) {
  std::vector<const ProcessStatus*> members;
  for (const Group& group : job.groups) {
    for (const ProcessStatus& member : group.members) members.push_back(&member);
  }
  return members;
}

// How much longer it has to be watched before the threshold decides; nothing if it need not be.
std::optional<uint64_t> TimeToDecide(const activity::Job& job, uint64_t threshold_ns) {
  std::optional<uint64_t> time_ns;
  for (const ProcessStatus* member : MembersOf(job)) {
    if (!member->MayBeStuck()) continue;
    time_ns =
        std::min(time_ns.value_or(threshold_ns), threshold_ns - member->AgeOf(member->since_ns));
  }
  return time_ns;
}

std::string Headline(const activity::Job& job, uint64_t threshold_ns) {
  const std::string name = job.id.empty() ? "The job" : "Job " + Printable(job.id);
  switch (job.verdict) {
    case Verdict::kFinished:
      return name + " has finished.";
    case Verdict::kIdle:
      return name + " is idle: it has no GPU work in flight, and nobody waits for any.";
    case Verdict::kHealthy:
      if (job.is_saving) return name + " is healthy: it seems to be writing a checkpoint.";
      if (std::ranges::count(job.groups, State::kIdle, &Group::state) != 0)
        return name + " is healthy: nobody waits for its idle processes.";
      return fmt::format("{} is healthy: no process has stood still for {}.", name,
                         FormatDuration(threshold_ns));
    case Verdict::kUnknown:
      if (const std::optional<uint64_t> time_ns = TimeToDecide(job, threshold_ns)) {
        return fmt::format(
            "{} may be hung: it has not moved since it was first looked at. Ask again in {} s.",
            name, (*time_ns + kSecond - 1) / kSecond);
      }
      if (!job.stalls.empty()) return name + " may be hung, or only slow to connect.";
      return name + " cannot be judged: not all of its GPU work can be seen.";
    case Verdict::kFailed:
      return name + " has failed.";
    case Verdict::kHung:
      return name + " is hung.";
  }
  return "";
}

// "Depth: watch (...)", with a line for each depth if the processes differ in that.
std::string DescribeDepths(const activity::Job& job) {
  constexpr std::pair<Depth, const char*> kDepths[] = {
      {Depth::kTrace, "the agents record each dispatch"},
      {Depth::kWatch,
       "agents read their queues; copies and ranges need rocprofd --flight-recorder"},
      {Depth::kOutside, "with no agent to ask, the daemon read the queues from memory"}};
  const std::vector<const ProcessStatus*> members = MembersOf(job);
  const size_t seen =
      members.size() - std::ranges::count(members, Depth::kNone, &ProcessStatus::depth);
  std::string text;
  for (const auto& [depth, meaning] : kDepths) {
    const size_t count = std::ranges::count(members, depth, &ProcessStatus::depth);
    if (count == 0) continue;
    text += fmt::format("Depth{}: {} ({}).\n",
                        count == seen ? "" : " of " + Counted(count, "process", "processes"),
                        NameOf(depth), meaning);
  }
  const auto passive = std::ranges::find_if(members, [](const ProcessStatus* member) {
    return member->depth() == Depth::kOutside &&
           member->process().agent_state() == v1::AGENT_STATE_PASSIVE;
  });
  if (passive != members.end())
    text +=
        fmt::format("    {}: {}\n", Title(**passive), Printable((*passive)->process().reason()));
  return text.empty() ? text : "\n" + text;
}

std::string DescribeJob(const Labels& labels, const activity::Job& job, uint64_t threshold_ns,
                        bool stacks) {
  std::string text = Headline(job, threshold_ns) + "\n\n";
  for (const std::string& line : DescribeStalls(job.stalls)) text += line + "\n";
  if (!job.stalls.empty()) text += "\n";
  size_t hosts_described = 0;
  auto add_host = [&](const ProcessStatus& member, bool with_title) {
    if (!member.is_odd || !member.activity->has_host() ||
        ++hosts_described > activity::kMaxOddDescribed) {
      return false;
    }
    if (with_title) text += "    " + Title(member) + ":\n";
    for (const std::string& line : HostLines(member, stacks))
      text += (with_title ? "      " : "    ") + line + "\n";
    return true;
  };
  for (const Group& group : job.groups) {
    const bool is_odd = &group == &job.groups.front() && group.state < State::kFinished;
    if (group.members.empty() || group.size() > (is_odd ? kMaxDescribed : 1)) {
      text += DescribeMany(labels, group);
      // One stands for all.
      for (const ProcessStatus& member : group.members) {
        if (add_host(member, /*with_title=*/true)) break;
      }
    } else {
      for (const ProcessStatus& member : group.members) {
        text += DescribeOne(labels, group, member);
        add_host(member, /*with_title=*/false);
      }
    }
    if (group.state == State::kWorking)
      text += DescribePause(group) + DescribeLongKernels(labels, group, threshold_ns);
  }
  return text + DescribeDepths(job);
}

std::string DescribeHosts(std::span<const activity::NodeAnswer> nodes) {
  std::string text;
  for (const activity::NodeAnswer& node : nodes) {
    if (node.activity.ok()) continue;
    const std::string why = MessageOf(node.activity.status());
    text += Printable(fmt::format("No answer from {}: {}", node.Name(), why)) + "\n";
  }
  return text;
}

Labels LabelKernels(const activity::HangReport& report) {
  std::vector<std::string_view> names;
  for (const activity::Job& job : report.jobs) {
    for (const Group& group : job.groups) {
      for (const ProcessStatus& member : group.members) {
        names.emplace_back(member.work().last_kernel().name());
        for (const auto& queue : member.work().queues()) names.emplace_back(queue.kernel());
        for (const auto& queue : member.activity->watch().queues()) {
          for (const auto& packet : queue.packets()) names.emplace_back(packet.kernel());
        }
      }
    }
  }
  return Labels(names);
}

}  // namespace

std::string HangText(const activity::HangReport& report,
                     std::span<const activity::NodeAnswer> nodes, uint64_t threshold_ns,
                     bool stacks) {
  const Labels labels = LabelKernels(report);
  std::vector<std::string> parts;
  parts.reserve(report.jobs.size() + 1);
  for (const activity::Job& job : report.jobs)
    parts.push_back(DescribeJob(labels, job, threshold_ns, stacks));
  const bool any_answered = std::ranges::any_of(
      nodes, [](const activity::NodeAnswer& node) { return node.activity.ok(); });
  if (parts.empty() && any_answered) {
    parts.emplace_back("No GPU process was found; `rocprofctl ps` lists yours.\n");
  }
  if (std::string hosts = DescribeHosts(nodes); !hosts.empty()) {
    parts.push_back(std::move(hosts));
  }
  return absl::StrJoin(parts, "\n");
}

}  // namespace rocprofd::cli
