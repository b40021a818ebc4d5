#include "agent-lib/pc_sampling/kfd_sampler.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kFlushPeriodNs = 10'000'000;
constexpr uint64_t kDeadlineNs = 1'500'000'000;  // The daemon waits 2 s for our answer.
constexpr useconds_t kPollUs = 200;

constinit std::atomic<pid_t> g_sampling_pid = 0;
constinit std::atomic<bool> g_exiting = false;

// Registered late, so that it runs before the runtime's own destructors.
void StopAtExit() {
  if (g_sampling_pid != getpid()) return;  // A forked child.
  g_exiting = true;
  g_runtime->sampler.Obey({});
}

}  // namespace

KfdSampler::KfdSampler(const std::string& library, const Devices& devices)
    : api_(library), devices_(devices), state_(api_.Offer(devices)) {
  sem_init(&wake_, 0, 0);
}

// A new thread inherits the blocked signals of the agent's, which alone gives orders.
void KfdSampler::Obey(const abi::Probes& probes) {
  std::unique_lock lock(mutex_);
  orders_.clear();
  for (const abi::SamplingOrder& order : probes.sampling) {
    if (order.gpu_id != 0 && !g_exiting) orders_.push_back(order);
  }
  if (!has_thread_ && orders_.empty()) return;
  const uint64_t ordered = ++ordered_;
  if (!has_thread_) {
    auto run = [](void* self) -> void* {
      Guarded([&] { static_cast<KfdSampler*>(self)->Run(); });
      return nullptr;
    };
    if (g_sampling_pid.exchange(getpid()) == 0) std::atexit(StopAtExit);
    pthread_t thread;
    has_thread_ = pthread_create(&thread, nullptr, run, this) == 0;
    if (!has_thread_) {
      lock.unlock();
      return Fail("the process cannot start another thread; raise its limit on threads");
    }
    pthread_detach(thread);
  }
  lock.unlock();
  sem_post(&wake_);
  for (const uint64_t start_ns = abi::BoottimeNs(); obeyed_ < ordered; usleep(kPollUs)) {
    if (abi::BoottimeNs() - start_ns > kDeadlineNs) {
      return Fail("the runtime's sampling calls did not return in time; the GPU may be hung");
    }
  }
}

abi::SamplingState KfdSampler::state() {
  const std::lock_guard lock(mutex_);
  return state_;
}

void KfdSampler::Run() {
  pthread_setname_np(pthread_self(), "rocprofd-sample");
  for (;;) {
    std::unique_lock lock(mutex_);
    const std::vector<abi::SamplingOrder> orders = orders_;
    const uint64_t ordered = ordered_;
    lock.unlock();
    // Each round of orders gets its own try, so that every session hears of a failure.
    if (ordered != obeyed_) std::erase_if(runs_, [](const auto& run) { return !run.second; });
    Apply(orders);
    lock.lock();
    const bool done = runs_.empty() && ordered == ordered_;
    has_thread_ = !done;
    obeyed_ = ordered;  // Before another thread can start, and obey later orders.
    lock.unlock();
    if (done) return;
    const uint64_t wake_ns = abi::ReadNs(CLOCK_MONOTONIC) + kFlushPeriodNs;
    const timespec wake{static_cast<time_t>(wake_ns / abi::kNsPerSecond),
                        static_cast<long>(wake_ns % abi::kNsPerSecond)};
    sem_clockwait(&wake_, CLOCK_MONOTONIC, &wake);
  }
}

void KfdSampler::Apply(const std::vector<abi::SamplingOrder>& orders) {
  for (const Device& gpu : devices_.all()) {
    const auto order = std::ranges::find(orders, gpu.gpu_id, &abi::SamplingOrder::gpu_id);
    const bool has_lapsed = order != orders.end() && abi::BoottimeNs() >= order->until_ns;
    if (order == orders.end() || has_lapsed) {
      if (runs_.erase(gpu.gpu_id) != 0 && has_lapsed) Fail("its lease was not renewed in time");
      continue;
    }
    const auto [entry, is_new] = runs_.try_emplace(gpu.gpu_id);
    std::unique_ptr<GpuSampling>& run = entry->second;
    if (!is_new && (run == nullptr || run->Obeys(*order))) {
      if (run != nullptr) run->Flush();
      continue;
    }
    run = std::make_unique<GpuSampling>(api_, devices_, gpu, *order);
    const abi::SamplingState offer = state();
    const bool is_offered = order->method < 32 && (offer.methods >> order->method & 1);
    const std::string failure = is_offered ? run->Start() : offer.why_no_more_methods;
    if (is_offered && failure.empty()) continue;
    run = nullptr;
    Fail(failure);
  }
}

void KfdSampler::Fail(const std::string& why) {
  Log("cannot sample: ", why.c_str());
  const std::lock_guard lock(mutex_);
  ++state_.failures;
  abi::SetText(state_.last_failure, why);
}

}  // namespace rocprofd::agent
