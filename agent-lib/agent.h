// The agent of one process, from its first hsa_init on. It is never destroyed. While HSA is up it
// has one thread, which keeps the connection to the daemon and passes its orders to the
// ProbeController.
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
  // Called if the runtime has survived what the agent took for the last hsa_shut_down. The agent
  // has forgotten that runtime by then, so it turns passive.
  void OnRuntimeStillRunning();
  // Reports work that has ended since the last harvest.
  void OnExit();
  // Reports ended work too, and then tells the daemon of the fault. Any thread but the agent's may
  // call it.
  void OnGpuFault(const abi::GpuFault& fault);
  // Async-signal-safe.
  void CloseSocketInForkedChild() { socket_.CloseInForkedChild(); }

 private:
  void FillHello(const std::string& library, const std::string& passive_reason);
  void StartThread();
  void EndThread();

  // The following methods run on the agent's thread. Disconnect() is also called once that has
  // ended.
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

  // Only hsa_init and hsa_shut_down touch `thread_`, and the runtime keeps those apart.
  std::optional<pthread_t> thread_;
  Flag thread_must_end_;
  // hsa_init waits, for a limited time, to hear what to record.
  std::atomic<bool> program_is_held_ = false;
  Flag program_released_;
};

}  // namespace rocprofd::agent
