#include "client/cli/activity/host_text.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/labels.h"

namespace rocprofd::cli {
namespace {

constexpr size_t kMaxThreadGroups = 6;
constexpr size_t kMaxNames = 3;
constexpr size_t kFileWidth = 80;
constexpr size_t kMaxStackLines = 200;
constexpr std::string_view kAgentThread = "rocprofd-agent";

std::string WhatItDoes(const v1::HostThread& thread) {
  if (thread.state() == "R") return "running";
  if (thread.state() == "T" || thread.state() == "t") return "stopped";
  const std::string& call = thread.system_call();
  std::string text = call.empty() ? "asleep" : "in " + Printable(call);
  if (call == "ioctl" && thread.file() == "/dev/kfd") {
    text = "waiting in the GPU driver";
  } else if (call == "futex") {
    text = "waiting for a lock or another thread (futex)";
  } else if (!thread.file().empty()) {
    text += " on " + analysis::ShortName(thread.file(), kFileWidth);
  }
  if (thread.state() == "D") text += ", uninterruptibly";
  if (!thread.wait_channel().empty() && (thread.state() == "D" || call.empty()))
    text += ", at " + Printable(thread.wait_channel());
  return text;
}

// Threads that are doing the same thing are described in one line.
struct ThreadGroup {
  std::string what;
  std::vector<const v1::HostThread*> threads;

  // Large groups of sleeping threads sort last, since thread pools wait for work all the time.
  auto SortKey() const {
    const v1::HostThread& first = *threads.front();
    return std::tuple(first.state() != "D", first.state() != "R", first.file().empty(),
                      threads.size());
  }
};

std::string Describe(const ThreadGroup& group) {
  std::set<std::string> names;
  for (const v1::HostThread* thread : group.threads) names.insert(Printable(thread->name()));
  if (group.threads.size() == 1) {
    return fmt::format("thread {} ({}): {}", group.threads[0]->thread_id(), *names.begin(),
                       group.what);
  }
  const bool has_more = names.size() > kMaxNames;
  while (names.size() > kMaxNames) names.erase(std::prev(names.end()));
  return fmt::format("{} threads ({}{}): {}", group.threads.size(), absl::StrJoin(names, ", "),
                     has_more ? ", ..." : "", group.what);
}

void AddThreads(const v1::Host& host, uint32_t pid, std::vector<std::string>& lines) {
  std::vector<ThreadGroup> groups;
  for (const v1::HostThread& thread : host.threads()) {
    const std::string what = WhatItDoes(thread);
    if (thread.thread_id() == pid) {
      lines.push_back("main thread: " + what);
    } else if (thread.name() != kAgentThread) {
      const auto group = std::ranges::find(groups, what, &ThreadGroup::what);
      (group != groups.end() ? *group : groups.emplace_back(ThreadGroup{what}))
          .threads.push_back(&thread);
    }
  }
  std::ranges::stable_sort(groups, {}, &ThreadGroup::SortKey);
  size_t others = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i < kMaxThreadGroups) {
      lines.push_back(Describe(groups[i]));
    } else {
      others += groups[i].threads.size();
    }
  }
  if (others != 0) lines.push_back(fmt::format("and {}", Counted(others, "more thread")));
}

void AddStacks(const activity::ProcessStatus& status, std::vector<std::string>& lines) {
  const v1::Host& host = status.activity->host();
  const std::string command = fmt::format("`py-spy dump --nonblocking --pid {}` on {}",
                                          status.process().pid(), Printable(status.node->Name()));
  if (!host.python_stacks().empty()) {
    // The first paragraph of py-spy's output only repeats the command line.
    const size_t start = host.python_stacks().find("\nThread ");
    const std::vector<std::string> stacks =
        absl::StrSplit(host.python_stacks().substr(start != std::string::npos ? start : 0), '\n',
                       absl::SkipWhitespace());
    lines.emplace_back("Python stacks:");
    for (size_t i = 0; i < std::min(stacks.size(), kMaxStackLines); ++i)
      lines.push_back("  " + Printable(stacks[i]));
    if (stacks.size() > kMaxStackLines) lines.emplace_back("  and so on; --json has them all");
  } else if (!host.runs_python() && host.error().empty()) {
    lines.emplace_back("no Python stacks: its program is not Python");
  } else if (host.lacks_py_spy()) {
    lines.push_back(fmt::format("no Python stacks: {}", kDaemonLacksPySpy));
    lines.push_back("for those, `pip install py-spy` and run " + command);
  } else if (!host.python_stacks_error().empty()) {
    lines.push_back("no Python stacks: " + Printable(host.python_stacks_error()));
    lines.push_back("root can get them with " + command);
  }
}

}  // namespace

std::vector<std::string> HostLines(const activity::ProcessStatus& status, bool stacks) {
  if (!status.activity->has_host()) return {};
  const v1::Host& host = status.activity->host();
  std::vector<std::string> lines;
  if (status.IsWriting())
    lines.push_back(fmt::format("it writes {}/s", FormatSize(host.written_bytes_per_second())));
  if (!host.error().empty()) lines.push_back("its threads are unknown: " + Printable(host.error()));
  AddThreads(host, status.process().pid(), lines);
  if (stacks) {
    AddStacks(status, lines);
  } else if (host.runs_python()) {
    lines.emplace_back("--stacks adds its Python stacks");
  }
  return lines;
}

}  // namespace rocprofd::cli
