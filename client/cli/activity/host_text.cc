#include "client/cli/activity/host_text.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/labels.h"

namespace rocprofd::cli {
namespace {

constexpr size_t kMaxKindsOfThread = 6;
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

// The threads that do the same.
struct Kind {
  std::string what;
  std::vector<const v1::HostThread*> threads;

  // Pools of threads wait for work all the time, so the rest say more.
  auto Dullness() const {
    const v1::HostThread& first = *threads.front();
    return std::tuple(first.state() != "D", first.state() != "R", first.file().empty(),
                      threads.size());
  }
};

std::string Describe(const Kind& kind) {
  std::set<std::string> names;
  for (const v1::HostThread* thread : kind.threads) names.insert(Printable(thread->name()));
  if (kind.threads.size() == 1) {
    return fmt::format("thread {} ({}): {}", kind.threads[0]->thread_id(), *names.begin(),
                       kind.what);
  }
  const bool has_more = names.size() > kMaxNames;
  while (names.size() > kMaxNames) names.erase(std::prev(names.end()));
  return fmt::format("{} threads ({}{}): {}", kind.threads.size(), absl::StrJoin(names, ", "),
                     has_more ? ", ..." : "", kind.what);
}

void AddThreads(const v1::Host& host, uint32_t pid, std::vector<std::string>& lines) {
  std::vector<Kind> kinds;
  for (const v1::HostThread& thread : host.threads()) {
    const std::string what = WhatItDoes(thread);
    if (thread.thread_id() == pid) {
      lines.push_back("main thread: " + what);
    } else if (thread.name() != kAgentThread) {
      const auto kind = std::ranges::find(kinds, what, &Kind::what);
      (kind != kinds.end() ? *kind : kinds.emplace_back(Kind{what})).threads.push_back(&thread);
    }
  }
  std::ranges::stable_sort(kinds, {}, &Kind::Dullness);
  size_t others = 0;
  for (size_t i = 0; i < kinds.size(); ++i) {
    i < kMaxKindsOfThread ? lines.push_back(Describe(kinds[i]))
                          : static_cast<void>(others += kinds[i].threads.size());
  }
  if (others != 0) lines.push_back(fmt::format("and {}", Counted(others, "more thread")));
}

void AddStacks(const activity::ProcessStatus& status, std::vector<std::string>& lines) {
  const v1::Host& host = status.activity->host();
  const std::string command = fmt::format("`py-spy dump --nonblocking --pid {}` on {}",
                                          status.process().pid(), Printable(status.node->Name()));
  if (!host.python_stacks().empty()) {
    // Its first paragraph repeats the command line.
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
    lines.emplace_back("no Python stacks: its daemon finds no py-spy in its PATH");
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
