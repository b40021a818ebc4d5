#include "virtual-gpu/device/engine.h"

#include <immintrin.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/node/threads.h"

namespace rocprofd::vgpu {
namespace {

// A silent doorbell cannot hold 0, which the first ring of an AQL doorbell stores.
constexpr uint64_t kSilentDoorbell = ~uint64_t{0};
constexpr int kPacketsPerTurn = 64;

// The spin is long enough to catch back-to-back launches, and short because the submitter may need
// this core.
constexpr uint64_t kSpinNs = 10'000;
constexpr uint64_t kShortestNapNs = 10'000;
constexpr uint64_t kLongestNapNs = 1'000'000;
constexpr uint64_t kIdleTimePerNapTime = 16;
constexpr uint64_t kTimerSlackNs = 1'000;

// Unrung work is timed in looks, not by the clock, so that a stopped or starved process does not
// fault.
constexpr uint64_t kLookPeriodNs = 10'000'000;
constexpr uint32_t kMaxUnrungLooks = 300;

}  // namespace

std::unique_lock<std::mutex> Engine::Pause() {
  ++pausers_;  // The mutex is not fair, so a busy engine has to be asked to let go.
  std::unique_lock lock(mutex_);
  --pausers_;
  return lock;
}

void Engine::AddQueue(uint32_t id, uint32_t gpu_index, std::unique_ptr<Queue> queue) {
  if (doorbells_[gpu_index]) doorbells_[gpu_index][id] = kSilentDoorbell;
  queues_[id] = {gpu_index, std::move(queue)};
  if (!std::exchange(started_, true)) StartHiddenThread([this] { Run(); });
}

void Engine::AttachDoorbells(uint32_t gpu_index, std::span<uint64_t, kDoorbellsPerGpu> doorbells) {
  std::ranges::fill(doorbells, kSilentDoorbell);
  doorbells_[gpu_index] = doorbells.data();
}

void Engine::DetachDoorbellsAt(uint64_t host_address) {
  // Queues that outlive their doorbells are leaked, and their memory may come to hold anything.
  for (auto& [id, mapped] : queues_) {
    const uint64_t* doorbells = doorbells_[mapped.gpu_index];
    if (doorbells && reinterpret_cast<uint64_t>(doorbells) == host_address) mapped.active = false;
  }
  std::ranges::replace(doorbells_, reinterpret_cast<uint64_t*>(host_address), nullptr);
}

void Engine::Run() {
  prctl(PR_SET_NAME, "vgpu-engine");
  prctl(PR_SET_TIMERSLACK, kTimerSlackNs);
  std::unique_lock lock(mutex_);
  for (uint64_t last_progress_ns = NowNs(), last_look_ns = 0;;) {
    const Round round = ServeQueues();
    const uint64_t now_ns = NowNs();
    if (round.progressed) last_progress_ns = now_ns;
    if (now_ns - last_look_ns >= kLookPeriodNs) {
      last_look_ns = now_ns;
      LookForUnrungWork();
    }
    const uint64_t idle_ns = now_ns - last_progress_ns;
    if (idle_ns < kSpinNs && pausers_ == 0) {
      _mm_pause();  // Yielding instead would cost a whole time slice on a busy host.
      continue;
    }
    const uint64_t nap_ns = std::clamp(
        std::min(idle_ns / kIdleTimePerNapTime, std::max(round.deadline_ns, now_ns) - now_ns),
        kShortestNapNs, kLongestNapNs);
    wake_.wait_for(lock, std::chrono::nanoseconds(nap_ns));
  }
}

Engine::Round Engine::ServeQueues() {
  Round round;
  for (auto& [id, mapped] : queues_) {
    if (!mapped.active || !doorbells_[mapped.gpu_index]) continue;
    const std::atomic_ref doorbell(doorbells_[mapped.gpu_index][id]);
    if (doorbell.load(std::memory_order_relaxed) != kSilentDoorbell) {
      // The doorbell is silenced before the write pointer is read, or a ring would be lost.
      mapped.queue->OnDoorbell(doorbell.exchange(kSilentDoorbell));
      mapped.unrung_looks = 0;
      round.progressed = true;
    }
    for (int packets = 0; packets < kPacketsPerTurn && mapped.queue->Step(); ++packets) {
      round.progressed = true;
    }
    round.deadline_ns = std::min(round.deadline_ns, mapped.queue->DeadlineNs());
  }
  return round;
}

// Hardware would leave unrung work in its ring for ever, or until something else woke the queue.
void Engine::LookForUnrungWork() {
  for (auto& [id, mapped] : queues_) {
    mapped.unrung_looks = mapped.active && mapped.queue->IsUnrung() ? mapped.unrung_looks + 1 : 0;
    if (mapped.unrung_looks > kMaxUnrungLooks) {
      Fault("queue %u has held work for 3 s, and its doorbell was never rung", id);
    }
  }
}

}  // namespace rocprofd::vgpu
