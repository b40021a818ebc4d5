#include "client/activity/job_ranking.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace rocprofd::activity {
namespace {

using Summary = v1::JobSummary;

constexpr int kMaxKernels = 5;

void AddKernels(const Summary& more, Summary& sum) {
  auto& kernels = *sum.mutable_kernels();
  for (const Summary::Kernel& kernel : more.kernels()) {
    const auto same = std::ranges::find(kernels, kernel.name(), &Summary::Kernel::name);
    Summary::Kernel& total = same != kernels.end() ? *same : *kernels.Add();
    total.set_name(kernel.name());
    total.set_calls(total.calls() + kernel.calls());
    total.set_total_ns(total.total_ns() + kernel.total_ns());
  }
}

void Add(const std::string& host, const Summary& more, RankedJob& job) {
  Summary& sum = job.sum;
  if (more.has_first_failure() && (!sum.has_first_failure() || more.first_failure().unix_ns() <
                                                                   sum.first_failure().unix_ns())) {
    *sum.mutable_first_failure() = more.first_failure();
    job.host_of_first_failure = host;
  }
  job.nodes.push_back({host, &more});
  if (job.nodes.size() == 1) {
    sum = more;
    return sum.clear_gpus();
  }
  sum.set_first_unix_ns(std::min(sum.first_unix_ns(), more.first_unix_ns()));
  sum.set_last_unix_ns(std::max(sum.last_unix_ns(), more.last_unix_ns()));
  sum.set_held_ns(sum.held_ns() + more.held_ns());
  sum.set_busy_ns(sum.busy_ns() + more.busy_ns());
  sum.set_idle_ns(sum.idle_ns() + more.idle_ns());
  if (more.has_energy_joules()) sum.set_energy_joules(sum.energy_joules() + more.energy_joules());
  sum.set_peak_vram_bytes(std::max(sum.peak_vram_bytes(), more.peak_vram_bytes()));
  sum.set_busy_is_sampled(sum.busy_is_sampled() || more.busy_is_sampled());
  sum.set_shared_gpu(sum.shared_gpu() || more.shared_gpu());
  sum.set_unobserved_ns(std::max(sum.unobserved_ns(), more.unobserved_ns()));
  sum.set_processes(sum.processes() + more.processes());
  sum.set_running(sum.running() + more.running());
  sum.set_succeeded(sum.succeeded() + more.succeeded());
  sum.set_failed(sum.failed() + more.failed());
  AddKernels(more, sum);
}

}  // namespace

uint32_t RankedJob::CountGpus() const {
  uint32_t count = 0;
  for (const Node& node : nodes) count += node.summary->gpus_size();
  return count;
}

std::vector<RankedJob> RankJobs(std::span<const NodeJobs> nodes) {
  std::vector<RankedJob> jobs;
  std::map<std::tuple<std::string, uint32_t, std::string>, size_t> place_of_job;
  for (const NodeJobs& node : nodes) {
    for (const Summary& summary : node.listed.jobs()) {
      // Only a Slurm job spans nodes. A namespace may have a Slurm of its own, with its own
      // numbers.
      size_t place = jobs.size();
      if (summary.kind() == Summary::KIND_JOB) {
        place = place_of_job
                    .try_emplace({summary.job(), summary.uid(), summary.pod().namespace_()}, place)
                    .first->second;
      }
      if (place == jobs.size()) jobs.emplace_back();
      Add(node.host, summary, jobs[place]);
    }
  }
  for (RankedJob& job : jobs) {
    auto& kernels = *job.sum.mutable_kernels();
    std::stable_sort(kernels.pointer_begin(), kernels.pointer_end(),
                     [](const auto* a, const auto* b) { return a->total_ns() > b->total_ns(); });
    if (kernels.size() > kMaxKernels)
      kernels.DeleteSubrange(kMaxKernels, kernels.size() - kMaxKernels);
  }
  std::ranges::stable_sort(jobs, std::greater(),
                           [](const RankedJob& job) { return job.sum.idle_ns(); });
  return jobs;
}

}  // namespace rocprofd::activity
