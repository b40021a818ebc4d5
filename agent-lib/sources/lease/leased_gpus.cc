#include "agent-lib/sources/lease/leased_gpus.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/sources/lease/aqlprofile_library.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kMaxWaitToDeliverNs = 10 * abi::kNsPerSecond;
constexpr uint64_t kMaxWaitToReturnNs = 6 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 500;

constinit LeasedGpus* g_leased_gpus = nullptr;  // Of the latest hsa_init.
constinit std::atomic<pid_t> g_leasing_pid = 0;

// This is registered late, so that it runs before the runtime's own destructors. A forked child has
// no leases.
void FinishAtExit() {
  if (g_leasing_pid == getpid()) g_leased_gpus->Finish(/*runtime_may_restart=*/false);
}

void AwaitAll(const std::vector<std::shared_ptr<LeasedGpu>>& leases,
              bool (LeasedGpu::*condition)() const, uint64_t max_wait_ns) {
  const uint64_t deadline_ns = abi::BoottimeNs() + max_wait_ns;
  for (const auto& lease : leases) {
    while (!((*lease).*condition)() && abi::BoottimeNs() < deadline_ns) usleep(kPollUs);
  }
}

}  // namespace

LeasedGpus::LeasedGpus(const std::string& library, LeasedGpu::Services services,
                       DispatchGates& gates)
    : library_(library), services_(services), gates_(gates) {
  g_leased_gpus = this;
}

void LeasedGpus::Accept(const abi::LeaseOffer& offer, int memfd) {
  EndThreads(/*all=*/false);
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    LeasedGpu::SharedMemory shared = LeasedGpu::Map(memfd);
    if (shared == nullptr) return Log("cannot use the memory of the daemon's offer");
    if (finished_) return shared->phase.store(abi::LeaseMemory::Phase::kEnded);
    if (g_leasing_pid.exchange(getpid()) != getpid()) std::atexit(FinishAtExit);
    const Device* gpu = services_.devices.FindGpu(offer.gpu_id);
    auto& aqlprofile = aqlprofiles_[{gpu != nullptr ? gpu->architecture : "", offer.purpose}];
    if (!aqlprofile) aqlprofile = std::make_shared<AqlprofileLibrary>(library_, offer.purpose);
    const auto lease = std::make_shared<LeasedGpu>(offer, std::move(shared), services_, aqlprofile);
    gates_.Add(std::shared_ptr<DispatchGate>(lease, &lease->gate()));
    Running& running = running_.emplace_back(Running{lease});
    try {
      // It inherits this thread's mask, which blocks every signal.
      running.thread = std::thread([lease] {
        pthread_setname_np(pthread_self(), "rocprofd-lease");
        lease->Run();
      });
    } catch (const std::system_error&) {
      lease->Decline("the process cannot start another thread; raise its limit on threads");
    }
  });
}

void LeasedGpus::Postpone(int memfd) {
  if (const LeasedGpu::SharedMemory shared = LeasedGpu::Map(memfd)) {
    shared->wants_another_offer = 1;
    shared->phase = abi::LeaseMemory::Phase::kEnded;
  }
}

void LeasedGpus::OnDaemonGone() {
  Guarded([&] {
    const Leases leases = Live();
    orphans_.assign(leases.begin(), leases.end());
    for (const auto& lease : leases) lease->OnDaemonGone();
  });
}

bool LeasedGpus::OrphansHaveEnded() {
  return std::ranges::all_of(orphans_, [](const auto& orphan) {
    const auto lease = orphan.lock();
    return lease == nullptr || lease->ended();
  });
}

void LeasedGpus::Finish(bool runtime_may_restart) {
  Guarded([&] {
    {
      const std::lock_guard lock(mutex_);
      finished_ = true;
    }
    const Leases leases = Live();
    for (const auto& lease : leases) lease->RequestEnd(runtime_may_restart);
    AwaitAll(leases, &LeasedGpu::ended, kMaxWaitToDeliverNs);
    for (const auto& lease : leases) lease->Abandon();
    AwaitAll(leases, &LeasedGpu::returned, kMaxWaitToReturnNs);
  });
  EndThreads(/*all=*/true);
}

LeasedGpus::Leases LeasedGpus::Live() {
  const std::lock_guard lock(mutex_);
  Leases live;
  for (const Running& running : running_) {
    if (auto lease = running.lease.lock()) live.push_back(std::move(lease));
  }
  return live;
}

void LeasedGpus::EndThreads(bool all) {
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
