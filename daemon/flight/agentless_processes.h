// AgentlessProcesses remembers the programs that used a GPU without an agent, so that a snapshot
// can own up to them after they have ended. The flight recorder owns it, on the event loop's
// thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <memory>
#include <vector>

#include "daemon/flight/lost_process.h"
#include "daemon/producers/producers.h"

namespace rocprofd::daemon {

class AgentlessProcesses {
 public:
  // An ended one is remembered for `keep_ns`.
  explicit AgentlessProcesses(uint64_t keep_ns) : keep_ns_(keep_ns) {}

  // Call it regularly. A program that `was_recorded` has only let go of its agent's connection.
  // `on_forgotten` gets the owner of each for which there is no room.
  void Look(const Producers& producers, uint64_t now_ns,
            absl::FunctionRef<bool(const ProgramId&)> was_recorded,
            absl::FunctionRef<void(const Tenant&)> on_forgotten);
  // A program may have queues before its agent connects.
  void OnAgent(const ProgramId& program);

  // Those that still run are for each session to find.
  const std::vector<LostProcess>& ended() const { return ended_; }

 private:
  struct Running {
    LostProcess lost;
    std::unique_ptr<EndWatch> watch;
  };

  const uint64_t keep_ns_;
  std::map<pid_t, Running> running_;
  std::vector<LostProcess> ended_;
};

}  // namespace rocprofd::daemon
