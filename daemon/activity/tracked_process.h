#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "daemon/activity/process_state.h"
#include "daemon/activity/work_state.h"
#include "daemon/producers/producer.h"
#include "daemon/tenants/ledger.h"

namespace rocprofd::daemon {

// Keeps one process's WorkState up to date and within its tenant's means, and outlives the process.
class TrackedProcess final : public RecordSink {
 public:
  static constexpr uint64_t kMaxBytes = 64 << 20;

  // Attaches itself. `on_gone` runs when its agent has gone.
  TrackedProcess(Producer& producer, Ledger& ledger, abi::KindSet kinds,
                 std::function<void(const TrackedProcess&)> on_gone);
  ~TrackedProcess() override;

  const ProcessIdentity& identity() const { return identity_; }
  const std::string& tag() const { return tag_; }
  const v1::Process& process() const { return process_; }
  const WorkState& work() const { return work_; }
  // Whether it has done anything, while it was tracked, that work() knows nothing of.
  bool has_unseen_work() const { return !unseen_.empty(); }
  // Null once its agent has gone.
  Producer* producer() const { return producer_; }
  // Absent while it lives, also if it has only lost its connection.
  const std::optional<v1::Ending>& ending() const { return ending_; }

  // `answered` if its agent has just synced. The state is then ANSWERED, or else SILENT or ENDED.
  v1::ProcessActivity Describe(bool answered, size_t max_kernels) const;

  void AddProbesTo(abi::Probes& probes) const override { probes.kinds |= kinds_; }
  void OnCatalog(const rocprofd_record_t& record) override;
  void OnEvents(RecordRange records) override;
  void OnCompletions(std::span<const abi::Completion> completions) override;
  void OnDrops(unsigned kind, uint64_t count) override;
  void OnGap(v1::Gap gap) override;
  void OnProducerGone(bool program_goes_on) override;

 private:
  void Charge();

  Producer* producer_;
  const ProcessIdentity identity_;
  const std::string tag_;
  const uint32_t world_size_;
  const abi::KindSet kinds_;
  const std::function<void(const TrackedProcess&)> on_gone_;
  v1::Process process_;
  const uint64_t since_ns_ = abi::BoottimeNs();
  uint64_t first_sync_ = 0;
  bool was_traced_from_start_ = false;  // Set when the producer goes.
  std::optional<v1::Ending> ending_;
  MemoryCharge charge_;
  WorkState work_;
  std::set<v1::Gap> unseen_;
};

}  // namespace rocprofd::daemon
