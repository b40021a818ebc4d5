// The agent of one process, from its first hsa_init on. It is never destroyed. While HSA is up it
// has one thread, which keeps in touch with the daemon, sets the probes and harvests finished work.
//
// The connection and the probes outlast hsa_shut_down, so that a range which ends after it is
// whole.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <optional>
#include <span>
#include <string>

#include "agent-lib/core/daemon_socket.h"
#include "agent-lib/core/flag.h"
#include "agent-lib/current_runtime.h"
#include "agent-lib/probe_controller.h"
#include "agent-lib/runtime.h"

namespace rocprofd::agent {

class Agent {
 public:
  pid_t pid() const { return pid_; }

  // Called inside hsa_init. `library` is the runtime's path.
  void OnLoad(TableHeader* tables, const std::string& library, Runtime::Listener listener);
  // Called before the last hsa_shut_down, and again inside it.
  void OnUnload();
  // The runtime has gone on after that, and the agent has let go of all that it knew of it.
  void OnRuntimeStillRunning();
  // Reports work that has ended since the last harvest.
  void OnExit();
  // Does the same, and then tells the daemon. For any thread but the agent's.
  void OnGpuFault(const abi::GpuFault& fault);
  // Async-signal-safe.
  void CloseSocketInForkedChild() { socket_.CloseInForkedChild(); }

 private:
  void FillHello(const std::string& library, const std::string& passive_reason);
  void StartThread();
  void EndThread();

  // On the agent's thread.
  void Run();
  bool Resume();
  void Serve();
  bool Handle(std::span<const char> packet, int memfd);
  void AcceptIfOffer(std::span<const char> packet, int memfd);
  bool Welcome(const abi::Welcome& welcome, int memfd);
  bool Configure(const abi::Configure& configure, int memfd);
  void Disconnect();
  void WatchQueues();
  void TellActivity(const abi::ActivityRequest& request);
  void TellBlockedQueues();
  void TellIfOrphanedLeasesEnded();

  const pid_t pid_ = getpid();
  std::string socket_path_;
  abi::Hello hello_;
  DaemonSocket socket_;
  CurrentRuntime runtime_;
  ProbeController controller_{runtime_};
  SharedRegion* last_region_ = nullptr;
  uint64_t next_watch_ns_ = 0;
  bool owes_lease_notice_ = false;

  // Only hsa_init and hsa_shut_down touch this, and the runtime keeps those apart.
  std::optional<pthread_t> thread_;
  Flag thread_must_end_;
  // hsa_init waits, for a limited time, to hear what to record.
  std::atomic<bool> program_is_held_ = false;
  Flag program_released_;
};

}  // namespace rocprofd::agent
