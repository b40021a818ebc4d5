// A source whose agents drive the hardware: it has the session's lease, and lets the processes take
// turns with each GPU. The session owns it, on the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "daemon/sources/agent_leases/process_leases.h"
#include "daemon/sources/lease_plan.h"

namespace rocprofd::daemon {

class AgentLeaseSource : public Source {
 public:
  struct Gpu {
    LeaseTerms terms;  // The deadline is filled in at each offer.
    Leftover leftover;
    // Checks whether the GPU may be lent now. It runs on a worker, and must own all that it uses.
    std::function<absl::Status()> check;
    // Why the GPU is not part of the lease, if so. That matters only to a process that then needs
    // it.
    absl::Status left_out;

    // The last verdict of `check`, which holds for a moment.
    absl::Status room;
    uint64_t room_until_ns = 0;
    bool is_checking_room = false;
  };

  struct Plan {
    v1::SessionConfig config;
    LeaseRequest lease;
    std::map<uint32_t, Gpu> gpus;
    uint64_t max_results = 0;
    // Whether the GPUs have room for the session now, and whether they might once the lease's
    // holder is done.
    absl::Status room_now;
    absl::Status room_later;
  };

  AgentLeaseSource(Plan plan, LeaseHolders& holders) : plan_(std::move(plan)), holders_(holders) {}

  absl::Status Acquire(uint64_t now_ns) override;
  bool IsReady() const override { return lease_->state() != GpuLease::State::kWaiting; }
  void Begin(SourceContext& session) override { loop_ = &session.recording.loop; }
  void OnAttached(Recording& recording) override;
  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  void RequestStop(SourceContext& session) override;
  // All data are in, or their agents have had their time.
  bool HasStopped() const override;
  void Finish(SourceContext&) override { lease_ = nullptr; }

  std::vector<uint32_t> gpu_ids() const override { return plan_.lease.gpu_ids; }
  Usage usage() const override;

 protected:
  enum class End { kHasAll, kExpired, kFailed };

  virtual void OnLent(uint32_t /*gpu_id*/) {}
  // Whether the session can take more chunks. While it cannot, the agents keep their data.
  virtual bool HasRoom(const SourceContext& session) const = 0;
  virtual void OnChunk(Recording& recording, const abi::LeaseMemory::Chunk& chunk) = 0;
  virtual void StopSession(SourceContext& session, End end, uint64_t results) const = 0;

  // Returns whether the session has ended without a result, and without another reason for that.
  bool DescribeProcesses(
      v1::Session& session,
      absl::FunctionRef<void(const LeaseTally&, v1::ProcessAccount&)> describe) const;

 private:
  void Offer(const Process& process, const std::vector<uint32_t>& gpus_in_use);
  absl::StatusOr<ProcessLeases::Loan> Lend(uint32_t gpu_id, const Process& process);
  void StopIfDone(SourceContext& session, uint64_t now_ns) const;
  uint64_t DeadlineNs() const { return lease_->expiry_ns() - kLeaseStoppingNs; }

  Plan plan_;
  LeaseHolders& holders_;
  EventLoop* loop_ = nullptr;  // Begin() sets it.
  std::shared_ptr<const GpuLease> lease_;
  std::map<uint64_t, ProcessLeases> processes_;  // By key.
  std::optional<uint64_t> stop_deadline_ns_;
  Lifetime lifetime_;
};

// Copies the session's ranges of kernel iterations into the offer, which gets `otherwise` if there
// are none.
void SetIterations(const v1::Trace& trace, abi::LeaseOffer::Iterations otherwise,
                   abi::LeaseOffer& offer);
// Checks the number of those ranges, and how long a dispatch may be held back.
absl::Status CheckDispatchLimits(const v1::Trace& trace, uint64_t serialize_timeout_ns);
inline constexpr uint64_t kDefaultSerializeTimeoutNs = 5 * kSecond;

}  // namespace rocprofd::daemon
