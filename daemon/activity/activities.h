#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <vector>

#include "daemon/activity/tracked_process.h"
#include "daemon/options.h"
#include "daemon/producers/producers.h"

namespace rocprofd::daemon {

// The processes whose work the daemon follows outside any session: all of them if the flight
// recorder or the dispatch metrics are on, and otherwise those that somebody is looking at. For the
// loop's thread.
class Activities {
 public:
  // Of one tenant's processes that have ended, the oldest beyond these are forgotten early.
  static constexpr size_t kMaxEndedPerTenant = 256;

  Activities(const Options& options, Producers& producers);

  bool traces_always() const {
    return options_.flight_recorder.enabled || options_.metrics.dispatches;
  }

  // Follows `producer` until `until_ns` at least.
  void Follow(Producer& producer, uint64_t until_ns);

  // `on_end` gets each one as it ends, with its last records counted.
  void OnEachEnd(std::function<void(const TrackedProcess&)> on_end) {
    on_end_.push_back(std::move(on_end));
  }

  // The same, but also for one that has only lost its connection, and will be counted afresh.
  void OnEachGone(std::function<void(const TrackedProcess&)> on_gone) {
    on_gone_.push_back(std::move(on_gone));
  }

  // A range of const TrackedProcess&, with those that ended within `flight_recorder.keep_ns`.
  auto all() const {
    return entries_ | std::views::transform([](const auto& entry) -> const TrackedProcess& {
             return *entry.second.process;
           });
  }
  // By v1::Process::key, or null.
  const TrackedProcess* Find(uint64_t key) const;

  // Forgets what has expired. Returns when that is due again.
  uint64_t Tick(uint64_t now_ns);

 private:
  struct Entry {
    std::unique_ptr<TrackedProcess> process;
    uint64_t until_ns = 0;
  };

  void OnNew(Producer& producer);
  void OnGone(const TrackedProcess& process);

  const Options& options_;
  Ledger& ledger_;
  std::vector<std::function<void(const TrackedProcess&)>> on_end_;
  std::vector<std::function<void(const TrackedProcess&)>> on_gone_;
  std::map<uint64_t, Entry> entries_;  // By key.
  uint64_t due_ns_ = kNever;
};

}  // namespace rocprofd::daemon
