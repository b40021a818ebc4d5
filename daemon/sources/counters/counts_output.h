// Turns readings of counters into a session's records. Counts include all that runs on a GPU, so it
// holds each reading until a later look has found no other tenant there, and stops the session if
// one has come. It marks a dispatch's reading if another process was running kernels meanwhile. A
// counting source owns it, on the event loop's thread.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "daemon/sessions/source.h"
#include "daemon/sources/counters/counter_catalogs.h"

namespace rocprofd::daemon {

// The refusal of a GPU that another tenant uses.
absl::Status SharedGpuError(const v1::Gpu& gpu);

// Both modes of counting stop their session with the same words.
void StopForExpiredLease(SourceContext& session, const CounterOptions& options);
void StopForFailedCounting(SourceContext& session);

class CountsOutput {
 public:
  struct Gpu {
    uint32_t index;
    std::shared_ptr<const CountingPlan> counting;
    bool is_in_use = false;
    bool leaves_out_sq = false;
  };

  CountsOutput(Tenant owner, const CounterOptions& options, bool is_per_dispatch)
      : owner_(std::move(owner)),
        may_share_(options.on_shared_gpus || owner_.is_administrator()),
        is_per_dispatch_(is_per_dispatch) {}

  void AddGpu(const v1::Gpu& gpu, std::shared_ptr<const CountingPlan> counting);
  Gpu& gpu(uint32_t gpu_id) { return gpus_.at(gpu_id); }

  // `header` has all that the records share. A reading that does not fit its group is left out.
  void Add(Recording& recording, const rocprofd_counts_t& header, std::string_view values_untrusted,
           uint64_t now_ns);
  // Returns when it is due again.
  uint64_t Poll(SourceContext& session);

  bool is_empty() const { return held_.empty(); }
  uint64_t bytes() const { return held_bytes_; }
  // Adds the plans, and its problems.
  void Describe(v1::CountingAccount& account) const;

 private:
  struct Reading {
    Recording* recording;
    rocprofd_counts_t header;
    std::vector<uint64_t> values;
    uint64_t arrived_ns;
    pid_t pid;
  };

  // Whether each process that has queues on a GPU has waves there, by gpu_id and pid. It lists only
  // the GPUs that have several such processes.
  using Neighbours = std::map<uint32_t, std::map<pid_t, bool>>;
  struct Look {
    std::vector<uint32_t> gpus_of_other_tenants;
    Neighbours neighbours;
  };

  static Neighbours FindNeighbours(const std::vector<uint32_t>& gpu_ids);
  bool needs_looks() const { return !is_shared_ && (is_per_dispatch_ || !may_share_); }
  void OnLooked(SourceContext& session, uint64_t began_ns, Look look);
  bool HadBusyNeighbour(const Reading& reading, const Neighbours& now) const;
  // Stores or withholds the readings that arrived before that time.
  void Release(uint64_t before_ns, bool keep);
  void Store(const Reading& reading) const;

  const Tenant owner_;
  const bool may_share_;
  const bool is_per_dispatch_;
  std::map<uint32_t, Gpu> gpus_;
  v1::CountingAccount plans_;
  std::deque<Reading> held_;
  uint64_t held_bytes_ = 0;
  uint64_t next_look_ns_ = 0;
  Neighbours neighbours_;  // As of the last look.
  bool is_looking_ = false;
  bool is_shared_ = false;
  uint64_t withheld_ = 0;
  uint64_t malformed_ = 0;
  uint64_t not_alone_ = 0;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
