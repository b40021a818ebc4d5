// One session's counting for whole GPUs over time. The session owns it, on the event loop's thread.
#pragma once

#include "daemon/sources/counters/counts_output.h"
#include "daemon/sources/counters/device_counters.h"

namespace rocprofd::daemon {

class DeviceCounting final : public Source {
 public:
  DeviceCounting(DeviceCounters::Plan plan, std::unique_ptr<CountsOutput> output,
                 const CounterOptions& options, DeviceCountersPool& pool)
      : plan_(std::move(plan)), output_(std::move(output)), options_(options), pool_(pool) {}

  absl::Status Acquire(uint64_t now_ns) override;
  // A session begins only once its GPUs count, or have failed to.
  bool IsReady() const override {
    return counters_->AllHaveReached(CounterChild::State::kCounting);
  }
  void Begin(SourceContext& session) override;
  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  void RequestStop(SourceContext&) override;
  bool HasStopped() const override;

  std::vector<uint32_t> gpu_ids() const override { return plan_.lease.gpu_ids; }
  Usage usage() const override;
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  DeviceCounters::Plan plan_;
  const std::unique_ptr<CountsOutput> output_;
  const CounterOptions& options_;
  DeviceCountersPool& pool_;
  std::shared_ptr<DeviceCounters> counters_;
  bool has_begun_ = false;
  bool has_all_readings_ = false;
};

}  // namespace rocprofd::daemon
