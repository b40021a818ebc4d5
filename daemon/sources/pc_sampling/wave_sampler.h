// The thread that sweeps one GPU for all the sessions that sample it. Nobody joins it, so a GPU
// that stops answering holds up nothing else. The provider and those sessions share it, from any
// thread.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "daemon/host/identity.h"
#include "daemon/sources/pc_sampling/sweep.h"

namespace rocprofd::daemon {

class WaveSampler {
 public:
  using Opener = std::function<absl::StatusOr<std::unique_ptr<WaveSource>>()>;

  struct OwnedSweep : Sweep {
    // The owner of each sample, by its PASID.
    std::map<uint32_t, std::shared_ptr<const ProcessIdentity>> owners;
  };
  using Sweeps = std::vector<std::shared_ptr<const OwnedSweep>>;

  // The thread runs while any subscription exists.
  class Subscription {
   public:
    explicit Subscription(std::shared_ptr<WaveSampler> sampler);
    Subscription(const Subscription&) = delete;
    // The last subscription waits briefly for the thread to let go of the GPU.
    ~Subscription();

    // Returns the sweeps since the last call. Fails if the thread has, or if the GPU has stopped
    // answering.
    absl::StatusOr<Sweeps> Take();

   private:
    const std::shared_ptr<WaveSampler> sampler_;
    std::list<Sweeps>::iterator inbox_;
  };

  // `cpu_share` is of one core, from 0 to 1.
  WaveSampler(uint32_t gpu_id, WaveLayout layout, Opener open, double cpu_share)
      : gpu_id_(gpu_id),
        layout_(std::move(layout)),
        open_(std::move(open)),
        cpu_share_(cpu_share) {}

  // Fails while the thread has been stuck on the GPU for too long. Never waits.
  absl::Status CheckDeadline() const;

 private:
  void Run();
  absl::Status SweepWhileWanted(std::unique_lock<std::mutex>& lock);

  const uint32_t gpu_id_;
  const WaveLayout layout_;
  const Opener open_;
  const double cpu_share_;
  std::atomic<uint64_t> busy_since_ns_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Sweeps> inboxes_;
  bool has_thread_ = false;
  absl::Status failure_;
};

}  // namespace rocprofd::daemon
