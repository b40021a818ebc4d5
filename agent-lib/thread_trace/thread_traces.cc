#include "agent-lib/thread_trace/thread_traces.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"
#include "agent-lib/thread_trace/finish_at_exit.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kMaxWaitToDeliverNs = 10 * abi::kNsPerSecond;
constexpr uint64_t kMaxWaitToReturnNs = 6 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 500;

constinit FinishAtExit g_before_the_runtime_ends;

void AwaitAll(const std::vector<std::shared_ptr<LeasedGpu>>& leases,
              bool (LeasedGpu::*condition)() const, uint64_t max_wait_ns) {
  const uint64_t deadline_ns = abi::BoottimeNs() + max_wait_ns;
  for (const auto& lease : leases) {
    while (!((*lease).*condition)() && abi::BoottimeNs() < deadline_ns) usleep(kPollUs);
  }
}

}  // namespace

void ThreadTraces::Accept(const abi::ThreadTraceOffer& offer, int memfd, Runtime& runtime) {
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    LeasedGpu::SharedMemory shared = LeasedGpu::Map(memfd);
    if (shared == nullptr) return Log("cannot use the daemon's thread-trace memory");
    if (finished_) return shared->phase.store(abi::ThreadTraceMemory::Phase::kEnded);
    g_before_the_runtime_ends.Register();
    const auto lease = std::make_shared<LeasedGpu>(offer, std::move(shared), runtime);
    std::erase_if(leases_, [](const auto& old) { return old.expired(); });
    leases_.push_back(lease);
    // It inherits this thread's mask, which blocks every signal.
    std::thread([lease] {
      pthread_setname_np(pthread_self(), "rocprofd-att");
      lease->Run();
    }).detach();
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
  for (const auto& entry : leases_) {
    auto lease = entry.lock();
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
}

ThreadTraces::Leases ThreadTraces::Live() {
  const std::lock_guard lock(mutex_);
  Leases live;
  for (const auto& entry : leases_) {
    if (auto lease = entry.lock()) live.push_back(std::move(lease));
  }
  return live;
}

}  // namespace rocprofd::agent
