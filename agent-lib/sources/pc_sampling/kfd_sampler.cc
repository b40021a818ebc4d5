#include "agent-lib/sources/pc_sampling/kfd_sampler.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kFlushPeriodNs = 10'000'000;
constexpr uint64_t kDeadlineNs = 1'500'000'000;  // The daemon waits 2 s for our answer.
// The thread would not survive the runtime's end, so Finish() waits longer.
constexpr uint64_t kFinishDeadlineNs = 10 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 200;

constinit KfdSampler* g_sampler = nullptr;  // Of the latest hsa_init.
constinit std::atomic<pid_t> g_sampling_pid = 0;
constinit std::atomic<bool> g_exiting = false;

// This is registered late, so that it runs before the runtime's own destructors.
void StopAtExit() {
  if (g_sampling_pid != getpid()) return;  // A forked child.
  g_exiting = true;
  g_sampler->Finish();
}

}  // namespace

KfdSampler::KfdSampler(const std::string& library, const Devices& devices)
    : api_(library), devices_(devices), state_(api_.Offer(devices)) {
  g_sampler = this;
}

KfdSampler::~KfdSampler() {
  JoinIfDone();
  if (thread_.joinable()) thread_.detach();
}

void KfdSampler::SetOrders(const abi::Probes& probes) { Order(probes, kDeadlineNs); }

void KfdSampler::Finish() {
  Guarded([&] { Order({}, kFinishDeadlineNs); });
}

void KfdSampler::Order(const abi::Probes& probes, uint64_t timeout_ns) {
  std::unique_lock lock(mutex_);
  orders_.clear();
  for (const abi::SamplingOrder& order : probes.sampling) {
    if (order.gpu_id != 0 && !g_exiting) orders_.push_back(order);
  }
  const bool has_work = has_thread_ || !orders_.empty();
  if (has_work && !has_thread_ && !StartThread()) {
    lock.unlock();
    return Fail("the process cannot start another thread; raise its limit on threads");
  }
  const uint64_t ordered = ordered_ += has_work;
  lock.unlock();
  if (has_work) wakeup_.NotifyAll();
  for (const uint64_t start_ns = abi::BoottimeNs(); applied_ < ordered; usleep(kPollUs)) {
    if (abi::BoottimeNs() - start_ns > timeout_ns) {
      return Fail("the runtime's sampling calls did not return in time; the GPU may be hung");
    }
  }
  JoinIfDone();
}

abi::SamplingState KfdSampler::state() {
  const std::lock_guard lock(mutex_);
  return state_;
}

// The thread inherits the blocked signals of the agent's thread, which alone gives orders.
bool KfdSampler::StartThread() {
  if (thread_.joinable()) thread_.join();
  if (g_sampling_pid.exchange(getpid()) != getpid()) std::atexit(StopAtExit);
  try {
    thread_ = std::thread([this] { Run(); });
  } catch (const std::system_error&) {
    return false;
  }
  return has_thread_ = true;
}

void KfdSampler::JoinIfDone() {
  const std::lock_guard lock(mutex_);
  if (!has_thread_ && thread_.joinable()) thread_.join();
}

void KfdSampler::Run() {
  pthread_setname_np(pthread_self(), "rocprofd-sample");
  for (std::unique_lock lock(mutex_); has_thread_;) {
    std::vector<abi::SamplingOrder> orders;
    Guarded([&] { orders = orders_; });
    const uint64_t ordered = ordered_;
    lock.unlock();
    // Each round of orders gets its own try, so that every session hears of a failure.
    if (ordered != applied_) std::erase_if(runs_, [](const auto& run) { return !run.second; });
    Guarded([&] { Apply(orders); });
    lock.lock();
    applied_ = ordered;
    if (ordered != ordered_) continue;
    has_thread_ = !runs_.empty();
    if (has_thread_) wakeup_.Await(lock, kFlushPeriodNs);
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
    GpuSampling::Pointer& run = entry->second;
    if (!is_new && (run == nullptr || run->Matches(*order))) {
      if (run != nullptr) run->Flush();
      continue;
    }
    run.reset(new GpuSampling(api_, devices_, gpu, *order));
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
