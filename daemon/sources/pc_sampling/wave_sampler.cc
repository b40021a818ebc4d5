#include "daemon/sources/pc_sampling/wave_sampler.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>
#include <utility>

#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/sources/pc_sampling/pasid_owners.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

// Sweeps are short, since a VMID that changes during one costs all its samples in that sweep.
constexpr uint32_t kSlotsPerSweep = 128;
constexpr uint64_t kMaxSweepNs = kMillisecond;
constexpr uint64_t kMinPauseNs = 2 * kMillisecond;
constexpr uint64_t kDeadlineNs = 2 * kSecond;
constexpr uint64_t kMaxWaitForReleaseNs = 250 * kMillisecond;
constexpr uint64_t kUsersLookPeriodNs = 100 * kMillisecond;

bool AnyProcessHasQueuesOn(uint32_t gpu_id) {
  return std::ranges::any_of(GpuProcesses(), [&](pid_t pid) {
    return std::ranges::count(GpusOfProcess(pid), gpu_id) != 0;
  });
}

absl::Status NoAnswer() {
  return absl::DeadlineExceededError("its registers did not answer within 2 s; it may be in reset");
}

void FindOwners(WaveSampler::OwnedSweep& sweep, PasidOwners& owners) {
  sweep.unattributed += std::erase_if(sweep.samples, [&](const Sweep::Sample& sample) {
    const auto [owner, is_new] = sweep.owners.try_emplace(sample.pasid);
    if (is_new) owner->second = owners.Find(sample.pasid);
    return owner->second == nullptr;
  });
}

}  // namespace

WaveSampler::Subscription::Subscription(std::shared_ptr<WaveSampler> sampler)
    : sampler_(std::move(sampler)) {
  const std::lock_guard lock(sampler_->mutex_);
  inbox_ = sampler_->inboxes_.emplace(sampler_->inboxes_.end());
  if (std::exchange(sampler_->has_thread_, true)) return;
  sampler_->failure_ = absl::OkStatus();
  try {
    std::thread(&WaveSampler::Run, sampler_).detach();
  } catch (const std::system_error&) {
    sampler_->has_thread_ = false;
    sampler_->failure_ = absl::ResourceExhaustedError("the daemon could not start another thread");
  }
}

WaveSampler::Subscription::~Subscription() {
  std::unique_lock lock(sampler_->mutex_);
  sampler_->inboxes_.erase(inbox_);
  if (!sampler_->inboxes_.empty()) return;
  sampler_->changed_.notify_all();
  // The wait counts from when the thread got stuck, so that eight hung GPUs hold the event loop no
  // longer than one.
  const uint64_t since_ns = sampler_->busy_since_ns_;
  const uint64_t stuck_ns = since_ns == 0 ? 0 : abi::BoottimeNs() - since_ns;
  const std::chrono::nanoseconds timeout(kMaxWaitForReleaseNs -
                                         std::min(stuck_ns, kMaxWaitForReleaseNs));
  sampler_->changed_.wait_for(lock, timeout, [&] { return !sampler_->has_thread_; });
}

absl::StatusOr<WaveSampler::Sweeps> WaveSampler::Subscription::Take() {
  const std::lock_guard lock(sampler_->mutex_);
  if (inbox_->empty()) {
    RETURN_IF_ERROR(sampler_->failure_);
    RETURN_IF_ERROR(sampler_->CheckDeadline());
  }
  return std::exchange(*inbox_, {});
}

absl::Status WaveSampler::CheckDeadline() const {
  const uint64_t since_ns = busy_since_ns_;
  return since_ns != 0 && abi::BoottimeNs() > since_ns + kDeadlineNs ? NoAnswer()
                                                                     : absl::OkStatus();
}

void WaveSampler::Run() {
  pthread_setname_np(pthread_self(), "wave-sampler");
  std::unique_lock lock(mutex_);
  while (failure_.ok() && !inboxes_.empty()) {
    lock.unlock();
    const absl::Status status = SweepWhileWanted(lock);
    lock.lock();
    failure_ = status;
  }
  busy_since_ns_ = 0;
  has_thread_ = false;
  changed_.notify_all();
}

// `lock` is released on entry and on return, and whenever the GPU is touched.
absl::Status WaveSampler::SweepWhileWanted(std::unique_lock<std::mutex>& lock) {
  busy_since_ns_ = abi::BoottimeNs();
  ASSIGN_OR_RETURN(const std::unique_ptr<WaveSource> source, open_());
  PasidOwners owners(layout_.pci_address);
  std::mt19937 random(std::random_device{}());
  auto is_in_use = [this, in_use = false, next_look_ns = uint64_t{0}]() mutable {
    if (const uint64_t now_ns = abi::BoottimeNs(); now_ns >= next_look_ns) {
      next_look_ns = now_ns + kUsersLookPeriodNs;
      in_use = AnyProcessHasQueuesOn(gpu_id_);
    }
    return in_use;
  };
  for (bool wanted = true; wanted; lock.unlock()) {
    const uint64_t cpu_before_ns = abi::ReadNs(CLOCK_THREAD_CPUTIME_ID);
    busy_since_ns_ = abi::BoottimeNs();
    auto sweep = std::make_shared<OwnedSweep>();
    ASSIGN_OR_RETURN(
        static_cast<Sweep&>(*sweep),
        SweepSlots(*source, layout_, kSlotsPerSweep, kMaxSweepNs, std::ref(is_in_use), random));
    busy_since_ns_ = 0;
    FindOwners(*sweep, owners);
    const double cpu_ns = abi::ReadNs(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    // The pause is uneven, so as not to fall into step with a periodic program.
    const double pause_ns = std::max<double>(kMinPauseNs, cpu_ns / cpu_share_ - cpu_ns) *
                            std::uniform_real_distribution(0.5, 1.5)(random);
    lock.lock();
    for (Sweeps& inbox : inboxes_) inbox.push_back(sweep);
    wanted = !changed_.wait_for(lock, std::chrono::duration<double, std::nano>(pause_ns),
                                [&] { return inboxes_.empty(); });
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
