// Reads the processes' models for the dispatch metrics, at a scrape and at a process's end, and so
// adds nothing to the cost of a dispatch. Where dispatches are not traced, the agents say what is
// in flight. The collector owns it, on the event loop's thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "daemon/api/metrics/dispatch_counters.h"
#include "daemon/process/processes.h"

namespace rocprofd::daemon {

class DispatchMeter final : private Processes::Observer {
 public:
  DispatchMeter(Services& services, Processes& processes, std::set<uint32_t> gpu_ids);
  ~DispatchMeter() override { processes_.RemoveObserver(*this); }

  // Asks each agent where its queues stand, unless it has yet to answer the last such question.
  void AskAgents();
  // Whether a question is open that is younger than `timeout_ns`.
  bool AwaitsAgents(uint64_t timeout_ns) const;
  // Adds its figures to `reading`, and passes that to `done` on a worker. What an agent says of any
  // GPU but `gpu_ids` is ignored.
  void Read(const std::set<uint32_t>& gpu_ids, DaemonReading reading,
            std::function<void(DaemonReading)> done);

 private:
  struct Question {
    Process::Sync sync;
    uint64_t asked_ns = 0;
  };

  void OnEnded(Process& process) override { Count(process, services_.loop.NowNs()); }
  void OnForgotten(const Process& process, bool is_early) override;

  void Count(Process& process, uint64_t now_ns);
  bool Answers(const Process& process, uint64_t now_ns) const;

  Services& services_;
  Processes& processes_;
  const Workers::Queue queue_;
  const std::shared_ptr<DispatchCounters> counters_;  // Only that queue may use them.
  std::map<uint64_t, Question> questions_;            // By process key.
};

}  // namespace rocprofd::daemon
