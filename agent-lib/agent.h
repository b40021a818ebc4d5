// The agent of one process, from its first hsa_init on. It is never destroyed. While HSA is up it
// has one thread, which keeps in touch with the daemon, sets the probes and harvests finished work.
//
// The connection and the probes outlast hsa_shut_down, so that a range which ends after it is
// whole.
#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "agent-lib/core/catalog.h"
#include "agent-lib/core/code/code_sender.h"
#include "agent-lib/core/daemon_socket.h"
#include "agent-lib/core/environment.h"
#include "agent-lib/core/flag.h"
#include "agent-lib/libraries/hidden_copies.h"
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
  void OnRuntimeOutlivedUs();
  // Reports work that has ended since the last harvest.
  void OnExit();
  // Does the same, and then tells the daemon. For any thread but the agent's.
  void OnGpuFault(const abi::GpuFault& fault);
  // Async-signal-safe.
  void CloseSocketInForkedChild() { socket_.CloseInForkedChild(); }

 private:
  void Introduce(const std::string& library, const std::string& passive_reason);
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
  void RequestCode(const abi::Probes& probes);
  void StopSending();
  void Disconnect();
  std::optional<abi::SamplingState> Sample(const abi::Probes& probes);
  void SetProbes(const abi::Probes& probes);
  // Returns the value of Configured::resumes_at_dispatch.
  uint32_t ResumeTracing();
  bool Harvest(bool last_look);
  void WatchQueues();
  void TellActivity(const abi::ActivityRequest& request);
  void TellBlockedQueues();
  void TellIfOrphanedLeasesEnded();

  // Does nothing between hsa_shut_down and the next hsa_init.
  template <typename Work>
  void WithRuntime(Work work) {
    const std::lock_guard lock(runtime_mutex_);
    if (Runtime* runtime = runtime_) work(*runtime);
  }

  const pid_t pid_ = getpid();
  std::string socket_path_;
  abi::Hello hello_;
  DaemonSocket socket_;
  Catalog catalog_;
  CodeSender code_sender_;
  HiddenCopies hidden_copies_;
  SharedRegion* last_region_ = nullptr;
  uint64_t next_watch_ns_ = 0;
  bool owes_lease_notice_ = false;
  std::optional<uint64_t> stamp_when_tracing_ended_;  // See Queues::SubmissionStamp().

  // Only hsa_init and hsa_shut_down touch this, and the runtime keeps those apart.
  std::optional<pthread_t> thread_;
  Flag thread_must_end_;
  // hsa_init waits, for a limited time, to hear what to record.
  std::atomic<bool> program_is_held_ = false;
  Flag program_released_;

  // Keeps hsa_shut_down from freeing signals that a harvest is reading.
  std::mutex runtime_mutex_;
  std::atomic<Runtime*> runtime_ = nullptr;
  // It outlives hsa_shut_down until the next hsa_init, since the runtime's own thread may still be
  // on its way into one of our handlers.
  std::unique_ptr<Runtime> last_runtime_;
};

}  // namespace rocprofd::agent
