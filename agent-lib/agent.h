#pragma once

#include <semaphore.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "agent-lib/environment.h"
#include "agent-lib/hsa/runtime.h"
#include "agent-lib/transport/catalog.h"
#include "agent-lib/transport/daemon_socket.h"

namespace rocprofd::agent {

// The agent of one process, from its first hsa_init on. It has one thread, which keeps in touch
// with the daemon, sets the probes and harvests finished work. It is never destroyed.
class Agent {
 public:
  Agent();

  // Called inside hsa_init. `library` is the runtime's path, and `detach` leads to OnUnload().
  void OnLoad(TableHeader* tables, const std::string& library, void (*detach)());
  // Called before the last hsa_shut_down, and again inside it.
  void OnUnload();
  // Reports work that has ended since the last harvest.
  void OnExit();
  // The child has no thread of ours and may not touch the parent's rings. Async-signal-safe.
  void AbandonInForkedChild();

 private:
  void Start(const std::string& library, const std::string& passive_reason);
  void ComposeHello(const Environment& environment, const std::string& library,
                    const std::string& passive_reason);
  bool StartThread();
  void HoldProgram();

  // On the agent's thread.
  void Run();
  void Serve();
  bool Handle(std::span<const char> packet, int memfd);
  bool Welcome(const abi::Welcome& welcome, int memfd);
  void SetTooLarge(std::optional<abi::Welcome> welcome);
  bool Configure(const abi::Configure& configure);
  void Disconnect();
  std::optional<abi::SamplingState> Sample(const abi::Probes& probes);
  void SetProbes(const abi::Probes& probes);
  bool Harvest(bool last_look);
  void ReleaseProgram();
  void TellBlockedQueues();
  void TellIfOrphanedTracesEnded();

  // Does nothing between hsa_shut_down and the next hsa_init.
  template <typename Work>
  void WithRuntime(Work work) {
    const std::lock_guard lock(runtime_mutex_);
    if (Runtime* runtime = runtime_) work(*runtime);
  }

  std::string socket_path_;
  abi::Hello hello_;
  DaemonSocket socket_;
  Catalog catalog_;
  SharedRegion* last_region_ = nullptr;
  std::optional<abi::Welcome> too_large_;  // The agent is passive until this would fit.
  bool started_ = false;
  bool owes_trace_notice_ = false;

  // The first hsa_init waits, for a limited time, to hear what to record.
  std::atomic<bool> program_is_held_ = true;
  sem_t program_released_;

  // Keeps hsa_shut_down from freeing signals that a harvest is reading.
  std::timed_mutex runtime_mutex_;
  std::atomic<Runtime*> runtime_ = nullptr;
};

}  // namespace rocprofd::agent
