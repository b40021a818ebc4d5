#include "client/cli/activity/top.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "client/cli/activity/activity_json.h"
#include "client/cli/activity/activity_source.h"
#include "client/cli/activity/terminal.h"
#include "client/cli/activity/top_text.h"

namespace rocprofd::cli {
namespace {

using Answers = std::vector<activity::NodeAnswer>;

constexpr uint64_t kMinIntervalNs = 100 * kMillisecond;
constexpr uint64_t kMaxIntervalNs = 30 * kSecond;
constexpr uint64_t kTimeoutNs = 4 * kSecond;
// Tracing outlasts a round in which a host is slow.
constexpr uint64_t kTraceMarginNs = kTimeoutNs + kSecond;
constexpr uint32_t kMaxKernels = 500;
constexpr Screen kPlainScreen = {.columns = 120};

// The latest two rounds of answers.
struct Rounds {
  std::shared_ptr<const Answers> before = std::make_shared<Answers>();
  std::shared_ptr<const Answers> now;

  void Add(Answers answers) {
    before = std::exchange(now, std::make_shared<Answers>(std::move(answers)));
  }
  activity::TopFrame Frame() const { return activity::MakeTopFrame(*before, *now); }
};

v1::GetActivityRequest RequestFor(const TopOptions& options) {
  v1::GetActivityRequest request;
  request.set_gpu_usage(true);
  request.set_max_kernels(kMaxKernels);
  if (!options.no_trace) request.set_trace_for_ns(options.interval_ns + kTraceMarginNs);
  return request;
}

Outcome PrintFrames(const ActivitySource& source, const TopOptions& options, bool json,
                    Rounds rounds) {
  for (uint64_t printed = 0; options.frames == 0 || printed < options.frames; ++printed) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(options.interval_ns));
    rounds.Add(source.Ask(RequestFor(options), kTimeoutNs));
    if (json) {
      fmt::print("{}", TopJson(rounds.Frame()));
    } else {
      fmt::print("{}{}\n", printed != 0 ? "\n" : "",
                 absl::StrJoin(TopText(rounds.Frame(), kPlainScreen), "\n"));
    }
    if (std::fflush(stdout) != 0) break;
  }
  const bool all_answered = std::ranges::all_of(
      *rounds.now, [](const activity::NodeAnswer& node) { return node.activity.ok(); });
  return all_answered ? kExitDone : kExitIncomplete;
}

// Another thread asks, so that a slow host never keeps a key or a resize waiting.
Outcome ShowLive(const ActivitySource& source, const TopOptions& options, Rounds rounds) {
  std::mutex mutex;  // For `rounds`.
  std::jthread asker;
  Terminal terminal;  // The terminal is restored before the asker is joined.
  asker = std::jthread([&](const std::stop_token& stop) {
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, std::chrono::nanoseconds(options.interval_ns),
                           [&] { return stop.stop_requested(); })) {
      lock.unlock();
      Answers answers = source.Ask(RequestFor(options), kTimeoutNs);
      lock.lock();
      if (stop.stop_requested()) return;
      rounds.Add(std::move(answers));
      terminal.Wake();
    }
  });
  auto latest = [&] {
    const std::lock_guard lock(mutex);
    return rounds;
  };
  do {
    terminal.Draw(TopText(latest().Frame(), terminal.screen()));
  } while (terminal.Wait());
  const std::lock_guard lock(mutex);
  asker.request_stop();
  return kExitDone;
}

}  // namespace

Outcome Top(const Globals& globals, const TopOptions& options) {
  if (options.interval_ns < kMinIntervalNs || options.interval_ns > kMaxIntervalNs) {
    return absl::InvalidArgumentError("--interval must be from 100ms to 30s");
  }
  ASSIGN_OR_RETURN(const ActivitySource source,
                   ActivitySource::Open(globals, options.who, {.only_nodes_in_use = true}));
  // The first request is made before the terminal is taken over, since ssh may ask for a password.
  Answers first = source.Ask(RequestFor(options), globals.connect_timeout_ns);
  RETURN_IF_ERROR(CheckAnswers(first));
  Rounds rounds{.now = std::make_shared<Answers>(std::move(first))};
  if (globals.json || options.frames != 0 || !Terminal::IsUsable()) {
    return PrintFrames(source, options, globals.json, std::move(rounds));
  }
  return ShowLive(source, options, std::move(rounds));
}

}  // namespace rocprofd::cli
