#include "agent-lib/sources/thread_trace/thread_traces.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/runtime.h"
#include "agent-lib/sources/thread_trace/aqlprofile_library.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kMaxWaitToDeliverNs = 10 * abi::kNsPerSecond;
constexpr uint64_t kMaxWaitToReturnNs = 6 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 500;

constinit std::atomic<pid_t> g_tracing_pid = 0;

// Registered late, so that it runs before the runtime's own destructors.
void FinishAtExit() {
  if (g_tracing_pid == getpid()) g_runtime->thread_traces.Finish();  // Not in a forked child.
}

void AwaitAll(const std::vector<std::shared_ptr<LeasedGpu>>& leases,
              bool (LeasedGpu::*condition)() const, uint64_t max_wait_ns) {
  const uint64_t deadline_ns = abi::BoottimeNs() + max_wait_ns;
  for (const auto& lease : leases) {
    while (!((*lease).*condition)() && abi::BoottimeNs() < deadline_ns) usleep(kPollUs);
  }
}

}  // namespace

void ThreadTraces::Accept(const abi::ThreadTraceOffer& offer, int memfd, Runtime& runtime) {
  EndThreads(/*all=*/false);
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    LeasedGpu::SharedMemory shared = LeasedGpu::Map(memfd);
    if (shared == nullptr) return Log("cannot use the daemon's thread-trace memory");
    if (finished_) return shared->phase.store(abi::ThreadTraceMemory::Phase::kEnded);
    if (g_tracing_pid.exchange(getpid()) != getpid()) std::atexit(FinishAtExit);
    if (!aqlprofile_) aqlprofile_ = std::make_shared<AqlprofileLibrary>(runtime.library);
    const auto lease = std::make_shared<LeasedGpu>(offer, std::move(shared), runtime, aqlprofile_);
    Running& running = running_.emplace_back(Running{lease});
    try {
      // It inherits this thread's mask, which blocks every signal.
      running.thread = std::thread([lease] {
        pthread_setname_np(pthread_self(), "rocprofd-att");
        lease->Run();
      });
    } catch (const std::system_error&) {
      lease->Decline("the process cannot start another thread; raise its limit on threads");
    }
  });
}

void ThreadTraces::OnDaemonGone() {
  Guarded([&] {
    const Leases leases = Live();
    orphans_.assign(leases.begin(), leases.end());
    for (const auto& lease : leases) lease->OnDaemonGone();
  });
}

bool ThreadTraces::OrphansHaveEnded() {
  return std::ranges::all_of(orphans_, [](const auto& orphan) {
    const auto lease = orphan.lock();
    return lease == nullptr || lease->ended();
  });
}

std::shared_ptr<LeasedGpu> ThreadTraces::Find(uint32_t gpu_id) {
  const std::lock_guard lock(mutex_);
  for (const Running& running : running_) {
    auto lease = running.lease.lock();
    if (lease && lease->gpu_id() == gpu_id && !lease->gate().closed()) return lease;
  }
  return nullptr;
}

void ThreadTraces::Finish() {
  Guarded([&] {
    {
      const std::lock_guard lock(mutex_);
      finished_ = true;
    }
    const Leases leases = Live();
    for (const auto& lease : leases) lease->RequestEnd();
    AwaitAll(leases, &LeasedGpu::ended, kMaxWaitToDeliverNs);
    for (const auto& lease : leases) lease->Abandon();
    AwaitAll(leases, &LeasedGpu::returned, kMaxWaitToReturnNs);
  });
  EndThreads(/*all=*/true);
}

ThreadTraces::Leases ThreadTraces::Live() {
  const std::lock_guard lock(mutex_);
  Leases live;
  for (const Running& running : running_) {
    if (auto lease = running.lease.lock()) live.push_back(std::move(lease));
  }
  return live;
}

void ThreadTraces::EndThreads(bool all) {
  const std::lock_guard lock(mutex_);
  for (Running& running : running_) {
    if (!running.thread.joinable()) continue;
    if (const auto lease = running.lease.lock(); lease == nullptr || lease->returned()) {
      running.thread.join();
    } else if (all) {
      running.thread.detach();
    }
  }
  std::erase_if(running_, [](const Running& running) { return !running.thread.joinable(); });
}

}  // namespace rocprofd::agent
