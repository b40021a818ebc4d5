// Adds samples of the node's processes and GPUs up into a summary for each job. The job sampler
// owns it, and uses it only in the summaries' queue of the workers.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "daemon/host/placement_query.h"
#include "daemon/jobs/job_store.h"
#include "daemon/jobs/process_sample.h"
#include "rocprofd/v1/jobs.pb.h"

namespace rocprofd::daemon {

// The node at one moment.
struct NodeSample {
  struct Gpu {
    uint32_t index = 0;
    std::string device;       // The partitions of one device have the same.
    uint32_t partitions = 1;  // This counts the partitions of that device.
    v1::GpuUsage usage;       // It is empty unless somebody holds the GPU.
  };

  v1::ClockPair time;
  std::map<uint32_t, Gpu> gpus;  // By the driver's id.
  std::vector<ProcessSample> processes;
};

class JobBook {
 public:
  JobBook(std::string directory, uint64_t retention_ns, JobStore::Limits limits = {})
      : store_(std::move(directory), limits), retention_ns_(retention_ns) {}

  void Open(const v1::ClockPair& now);
  // Returns what each job has had of each GPU since the sample before.
  std::vector<GpuShare> Add(const NodeSample& sample);
  void SaveAll();

  // Lists the jobs that `viewer` may see.
  v1::ListJobsResponse List(const Tenant& viewer, const PlacementQuery& query, uint64_t last_ns,
                            uint64_t now_unix_ns) const;

 private:
  // One process, for as long as samples have it.
  struct Member {
    std::string job;
    bool is_counted = false;  // Its job counts it among its processes.
    bool has_ended = false;
    bool was_traced = true;
    uint64_t counted_since_ns = 0;
    uint64_t losses = 0;
    // Its job has been given this much of each GPU's busy time.
    std::map<uint32_t, uint64_t> credited_ns;
    std::vector<v1::GpuHolding> holdings;
    std::vector<JobKernel> kernels;  // Its job has yet to be given these.
  };
  struct Share {
    GpuShare share;
    uint64_t vram_bytes = 0;
  };
  using Shares = std::map<std::pair<std::string, uint32_t>, Share>;  // By job and GPU.

  void AddProcess(const ProcessSample& process, const NodeSample& sample, KernelNamer& namer,
                  Shares& shares);
  uint64_t TakeBusyNs(const ProcessSample& process, const NodeSample& sample, uint32_t gpu_id,
                      uint64_t held_ns, Member& member) const;
  GpuLoad LoadOf(uint32_t gpu_id, const NodeSample& sample, bool has_been_left) const;
  void Credit(const NodeSample& sample, Shares& shares);
  // Returns whether any job has ended.
  bool EndProcesses(const NodeSample& sample);
  void HandOverKernels(Member& member);
  std::vector<JobKernel> LiveKernelsOf(const std::string& job) const;

  JobStore store_;
  const uint64_t retention_ns_;
  std::map<uint64_t, Member> members_;  // By the process's key.
  uint64_t previous_ns_ = 0;
  std::map<uint32_t, NodeSample::Gpu> previous_gpus_;
  uint64_t next_save_ns_ = 0;
};

}  // namespace rocprofd::daemon
