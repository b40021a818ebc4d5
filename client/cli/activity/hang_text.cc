#include "client/cli/activity/hang_text.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/labels.h"
#include "client/cli/activity/collective_text.h"
#include "client/cli/activity/host_text.h"
#include "client/cli/activity/process_text.h"

namespace rocprofd::cli {
namespace {

using activity::Depth;
using activity::Group;
using activity::ProcessStatus;
using activity::State;
using activity::Verdict;
using analysis::Labels;

// Returns how much longer the job must be watched to reach the threshold, if it may be stuck.
std::optional<uint64_t> TimeToDecide(const activity::Job& job, uint64_t threshold_ns) {
  std::optional<uint64_t> time_ns;
  for (const ProcessStatus* member : job.Members()) {
    if (!member->MayBeStuck()) continue;
    time_ns = std::min(time_ns.value_or(threshold_ns), threshold_ns - member->TimeInState());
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

// Returns a line such as "Depth: watch (...)" for each depth at which the job's processes are seen.
std::string DescribeDepths(const activity::Job& job) {
  constexpr std::pair<Depth, const char*> kDepths[] = {
      {Depth::kTrace, "the agents record each dispatch"},
      {Depth::kWatch,
       "agents read their queues; copies and ranges need rocprofd --flight-recorder"},
      {Depth::kOutside, "with no agent to ask, the daemon read the queues from memory"}};
  const std::vector<const ProcessStatus*> members = job.Members();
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
    text += fmt::format("    {}: {}\n", ProcessTitle(**passive),
                        Printable((*passive)->process().reason()));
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
    if (with_title) text += "    " + ProcessTitle(member) + ":\n";
    for (const std::string& line : HostLines(member, stacks))
      text += (with_title ? "      " : "    ") + line + "\n";
    return true;
  };
  for (const Group& group : job.groups) {
    const bool is_odd = &group == &job.groups.front() && group.state < State::kFinished;
    if (group.members.empty() || group.size() > (is_odd ? kMaxDescribed : 1)) {
      text += DescribeMany(labels, group);
      // The threads of one member stand for the whole group's.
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
    for (const ProcessStatus* member : job.Members()) {
      names.emplace_back(member->work().last_kernel().name());
      for (const auto& queue : member->work().queues()) names.emplace_back(queue.kernel());
      for (const auto& queue : member->activity->watch().queues()) {
        for (const auto& packet : queue.packets()) names.emplace_back(packet.kernel());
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
