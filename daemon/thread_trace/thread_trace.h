#pragma once

#include <map>
#include <memory>
#include <optional>

#include "daemon/options.h"
#include "daemon/thread_trace/traced_process.h"

namespace rocprofd::daemon {

// One session's thread trace: its lease, and the processes that take turns with each GPU.
class ThreadTrace {
 public:
  // What all sessions share.
  struct Shared {
    const ThreadTraceOptions& options;
    GpuLeases& leases;
    TraceHolders& holders;
    const Producers& producers;
  };
  struct Request {
    const std::string& session_id;
    const v1::SessionConfig& config;
    const Selector& selector;
    const Tenant& owner;
    const v1::Node& node;
    uint64_t free_quota_bytes;
  };
  struct Ending {
    v1::StopReason reason;
    std::string message;
  };

  // Checks the session's parameters against its GPUs, and leases those or joins their queue.
  static absl::StatusOr<std::unique_ptr<ThreadTrace>> Create(const Request& request,
                                                             const Shared& shared);

  bool has_lease() const { return lease_->state() != GpuLease::State::kWaiting; }
  const std::vector<uint32_t>& gpu_ids() const { return lease_->request().gpu_ids; }

  // Once it has the lease. Before the producer's next sync.
  void Attach(Producer& producer, Recording& recording);

  // Takes no data unless `has_room`. Returns when it is due again.
  uint64_t Tick(uint64_t now_ns, bool has_room);
  // Why the session should stop, if it should.
  std::optional<Ending> Verdict(uint64_t now_ns) const;

  void RequestEnd(uint64_t now_ns);
  // After RequestEnd: all data are in, or their agents have had their time.
  bool HasEnded() const;

  uint64_t ChargedBytes() const;
  uint64_t MemoryBytes() const;
  void Describe(v1::ProcessAccount& account) const;

 private:
  struct Gpu {
    v1::Gpu description;
    abi::ThreadTraceOffer offer;
  };

  ThreadTrace(const Request& request, const Shared& shared);

  uint64_t DeadlineNs() const;
  absl::StatusOr<bool> Lend(uint32_t gpu_id, uint64_t process_key, const ProcessId& process);

  const v1::SessionConfig config_;
  const Tenant owner_;
  const Shared shared_;
  const KernelFilter by_name_;
  std::map<uint32_t, Gpu> gpus_;
  std::shared_ptr<const GpuLease> lease_;
  std::map<uint64_t, TracedProcess> processes_;  // By key.
  std::optional<uint64_t> patience_ends_ns_;
};

}  // namespace rocprofd::daemon
