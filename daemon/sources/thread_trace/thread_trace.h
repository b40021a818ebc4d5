// One session's thread trace: its lease, and the processes that take turns with each GPU. The
// session owns it, on the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "daemon/sessions/source.h"
#include "daemon/sources/thread_trace/process_trace.h"

namespace rocprofd::daemon {

class ThreadTrace final : public Source {
 public:
  // The lease outlasts the agent's deadline by this, so that the hardware is off when it expires.
  static constexpr uint64_t kStoppingNs = 2 * kSecond;

  struct Gpu {
    v1::Gpu description;
    abi::ThreadTraceOffer offer;
    // A worker's verdict on lending it, which holds for a moment.
    absl::Status room;
    uint64_t room_until_ns = 0;
    bool is_checking_room = false;
  };

  struct Plan {
    v1::SessionConfig config;
    LeaseRequest lease;
    std::map<uint32_t, Gpu> gpus;
    // Whether the GPUs have room for it, and whether they might once the lease's holder is done.
    absl::Status room_now;
    absl::Status room_later;
  };

  ThreadTrace(Plan plan, const ThreadTraceOptions& options, GpuLeases& leases,
              TraceHolders& holders)
      : plan_(std::move(plan)), options_(options), leases_(leases), holders_(holders) {}

  absl::Status Acquire(uint64_t now_ns) override;
  bool IsReady() const override { return lease_->state() != GpuLease::State::kWaiting; }
  void Begin(SourceContext& session) override;
  void OnAttached(Recording& recording) override;
  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  void RequestStop(SourceContext& session) override;
  // All data are in, or their agents have had their time.
  bool HasStopped() const override;
  void Finish(SourceContext&) override { lease_ = nullptr; }

  std::vector<uint32_t> gpu_ids() const override { return plan_.lease.gpu_ids; }
  Usage usage() const override;
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  void Offer(const Process& process, const std::vector<uint32_t>& gpus_in_use);
  absl::StatusOr<ProcessTrace::Loan> Lend(uint32_t gpu_id, const Process& process);
  void StopIfDone(SourceContext& session, uint64_t now_ns) const;
  uint64_t DeadlineNs() const { return lease_->expiry_ns() - kStoppingNs; }

  Plan plan_;
  const ThreadTraceOptions& options_;
  GpuLeases& leases_;
  TraceHolders& holders_;
  EventLoop* loop_ = nullptr;  // Once it has begun.
  std::shared_ptr<const GpuLease> lease_;
  std::map<uint64_t, ProcessTrace> processes_;  // By key.
  std::optional<uint64_t> stop_deadline_ns_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
