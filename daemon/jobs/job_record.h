// The summary of one job, pod, container or lone process. The job book owns it, in the summaries'
// queue of the workers.
//
// Its use of the GPUs is kept as a few periods, short ones for the recent past and longer ones
// before that, so that a query for the last hours of a long job counts only those.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "daemon/host/identity.h"
#include "daemon/jobs/gpu_time.h"
#include "rocprofd/v1/job_state.pb.h"

namespace rocprofd::daemon {

using JobKernel = v1::JobSummary::Kernel;

class JobRecord {
 public:
  // Returns a key that is equal for all the processes of one summary.
  static std::string KeyOf(const ProcessIdentity& process);

  explicit JobRecord(const ProcessIdentity& first);
  explicit JobRecord(v1::StoredJob stored);
  // Returns an empty record of the kind OTHERS, for this record's group.
  JobRecord MakeOthers() const;

  const std::string& key() const { return stored_.key(); }
  Tenant tenant() const { return {summary().uid(), stored_.container(), {}}; }
  Placement placement() const;
  // The summaries of a user, or of a namespace's pods, are bounded together.
  std::string group() const;
  // The summary lacks the figures of its periods.
  const v1::JobSummary& summary() const { return stored_.summary(); }
  uint64_t HeldNs() const;

  const std::set<ProcessId>& running() const { return running_; }
  void AddProcess(const ProcessIdentity& process);
  void RemoveProcess(const ProcessId& process);
  void AddSuccess();
  void AddFailure(v1::JobSummary::Failure failure);

  void AddGpu(uint32_t index, uint64_t vram_bytes, bool is_sampled, bool is_shared);
  void AddPeriod(uint64_t from_unix_ns, uint64_t until_unix_ns, const GpuTime& time);
  void AddKernels(std::span<const JobKernel> kernels);
  void Absorb(const JobRecord& other);
  void ForgetBefore(uint64_t unix_ns);

  // Returns nothing if the job has held no GPU since then. `live_kernels` are those of its running
  // processes, which the record has yet to be given.
  std::optional<v1::JobSummary> Describe(uint64_t since_unix_ns,
                                         std::span<const JobKernel> live_kernels) const;
  v1::StoredJob Store(std::span<const JobKernel> live_kernels) const;

 private:
  JobRecord() = default;

  v1::JobSummary& mutable_summary() { return *stored_.mutable_summary(); }
  void Coarsen(size_t periods, uint64_t age_of_last_ns);

  v1::StoredJob stored_;  // The running processes are kept apart.
  std::set<ProcessId> running_;
  // An earlier daemon left it running, and this one has yet to see it hold a GPU.
  bool was_interrupted_ = false;
};

}  // namespace rocprofd::daemon
