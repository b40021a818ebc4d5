#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/flight/history.h"
#include "daemon/options.h"
#include "daemon/producers/producers.h"

namespace rocprofd::daemon {

// Keeps a History of every process that has or lately had an agent, if the operator asks for that.
class FlightRecorder {
 public:
  // Starts a snapshot in the name of `process`. `why` becomes its stop message.
  using Save = absl::FunctionRef<absl::Status(
      const ProcessIdentity& process, const v1::SessionConfig& config, const std::string& why)>;

  FlightRecorder(const FlightRecorderOptions& options, Producers& producers);

  bool enabled() const { return options_.enabled; }
  // Of living and ended processes, in the order in which they came.
  const std::vector<std::shared_ptr<History>>& histories() const { return histories_; }
  // The latest first.
  std::vector<const ProcessIdentity*> EndedProcesses() const;
  // Whose ended processes it would still have, were there not so many. One for each account.
  std::vector<Tenant> OwnersOfForgotten() const;

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns, Save save);

 private:
  struct Forgotten {
    Tenant owner;
    uint64_t ended_ns;
  };

  void Record(Producer& producer);
  void SaveMishaps(History& history, uint64_t now_ns, Save save);
  bool MaySave(const Tenant& tenant, uint64_t now_ns);
  void ForgetEnded(uint64_t now_ns);
  void MakeRoomFor(const History& crowded);

  const FlightRecorderOptions options_;
  Ledger& ledger_;
  capture::ColumnEncoder encoder_;
  std::vector<std::shared_ptr<History>> histories_;
  std::map<std::string, Forgotten> last_forgotten_;       // By account.
  std::deque<std::pair<uint64_t, Tenant>> recent_saves_;  // With their times.
  uint64_t next_tick_ns_ = 0;
};

}  // namespace rocprofd::daemon
