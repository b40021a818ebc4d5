// Samples the node's processes and GPUs for the job book, with or without their agents. main() owns
// it, on the event loop's thread. The book, the driver's files and the disk are used only in one
// queue of the workers.
//
// Samples are 5 s apart, and closer for a while after a process has begun or ended, so that a short
// program gets several. With many processes they are further apart.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "daemon/host/placement_query.h"
#include "daemon/jobs/gpu_time.h"
#include "daemon/jobs/process_sample.h"
#include "daemon/process/processes.h"
#include "rocprofd/v1/jobs.pb.h"

namespace rocprofd::daemon {

class JobSampler final : private Processes::Observer {
 public:
  // The listener runs on a worker after each sample, and must own all that it uses.
  using Listener = std::function<void(std::span<const GpuShare>, uint64_t now_ns)>;

  JobSampler(Services& services, Processes& processes);
  // Takes a last sample, and stores every summary.
  ~JobSampler() override;

  void set_listener(Listener listener) { listener_ = std::move(listener); }
  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

  // Takes a fresh sample, and lists the jobs. It blocks, and is for any thread but the loop's.
  absl::StatusOr<v1::ListJobsResponse> List(const Tenant& viewer, const PlacementQuery& query,
                                            uint64_t last_ns);

 private:
  struct Worker;

  void OnProcess(Process&) override { changed_ns_ = services_.loop.NowNs(); }
  void OnEnded(Process& process) override;

  void StartSample(uint64_t now_ns);
  // Returns the work for the queue.
  std::function<bool()> CloseSample();

  Services& services_;
  Processes& processes_;
  const std::shared_ptr<Worker> worker_;
  Listener listener_;
  std::map<uint64_t, ProcessSample> samples_;  // They make up the next sample, by process key.
  std::vector<std::shared_ptr<Process>> awaiting_cause_;
  bool is_sampling_ = false;
  uint64_t sampled_ns_;
  uint64_t changed_ns_ = 0;
  uint64_t live_processes_ = 0;  // They were counted at the last sample.
  uint64_t refreshed_ns_ = 0;
  // Set while a query waits for the next sample.
  std::shared_ptr<std::promise<void>> wanted_;
  std::shared_future<void> wanted_sample_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
