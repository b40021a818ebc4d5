#include "daemon/jobs/job_book.h"

#include <algorithm>
#include <functional>
#include <set>

#include "daemon/host/gpu_processes.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

// A crash loses at most this much of a running job, which then counts as unobserved.
constexpr uint64_t kSavePeriodNs = 60 * kSecond;
// Busy time that does not fit before a sample, since its end was read late, waits for the next.
constexpr uint64_t kMaxWaitingBusyNs = 10 * kSecond;

uint64_t UnixNsOf(uint64_t boottime_ns, const v1::ClockPair& now) {
  return Before(now.unix_ns(), Before(now.boottime_ns(), boottime_ns));
}

void AddQueue(uint32_t gpu_id, std::vector<v1::GpuHolding>& holdings) {
  const auto known = std::ranges::find(holdings, gpu_id, &v1::GpuHolding::gpu_id);
  v1::GpuHolding& holding = known != holdings.end() ? *known : holdings.emplace_back();
  holding.set_gpu_id(gpu_id);
  holding.set_has_queue(true);
}

std::vector<JobKernel> NameKernels(const std::vector<KernelTotal>& totals, KernelNamer& namer) {
  std::vector<JobKernel> kernels;
  for (const KernelTotal& total : totals) {
    if (total.calls == 0) continue;
    JobKernel& kernel = kernels.emplace_back();
    kernel.set_name(total.NameBy(namer));
    kernel.set_calls(total.calls);
    kernel.set_total_ns(total.ns);
  }
  return kernels;
}

void AddEnding(const ProcessSample& process, const v1::ClockPair& now, JobRecord& job) {
  if (process.death) {
    v1::JobSummary::Failure failure;
    failure.set_pid(process.identity->id.pid);
    failure.set_name(process.identity->name);
    failure.set_unix_ns(UnixNsOf(process.death->time_ns(), now));
    *failure.mutable_death() = *process.death;
    // Only the fault's type is kept, since its addresses and kernels are large, and a monitor may
    // not see them.
    if (process.death->has_gpu_fault()) {
      failure.mutable_death()->mutable_gpu_fault()->Clear();
      failure.mutable_death()->mutable_gpu_fault()->set_type(process.death->gpu_fault().type());
    }
    job.AddFailure(std::move(failure));
  } else if (process.ending->has_exit_status() && process.ending->exit_status() == 0) {
    job.AddSuccess();
  }
}

}  // namespace

void JobBook::Open(const v1::ClockPair& now) {
  previous_ns_ = now.boottime_ns();
  store_.Load(now.unix_ns());
}

std::vector<GpuShare> JobBook::Add(const NodeSample& sample) {
  const uint64_t now_ns = sample.time.boottime_ns();
  KernelNamer namer;
  Shares shares;
  for (const ProcessSample& process : sample.processes) AddProcess(process, sample, namer, shares);
  Credit(sample, shares);
  if (EndProcesses(sample)) store_.KeepWithinLimits();
  previous_ns_ = now_ns;
  previous_gpus_ = sample.gpus;

  const bool is_due = now_ns >= next_save_ns_;
  if (is_due) {
    next_save_ns_ = now_ns + kSavePeriodNs;
    store_.ForgetBefore(Before(sample.time.unix_ns(), retention_ns_));
  }
  store_.Save(/*only_urgent=*/!is_due, std::bind_front(&JobBook::LiveKernelsOf, this));
  std::vector<GpuShare> all;
  all.reserve(shares.size());
  for (auto& [key, one] : shares) all.push_back(std::move(one.share));
  return all;
}

void JobBook::AddProcess(const ProcessSample& process, const NodeSample& sample, KernelNamer& namer,
                         Shares& shares) {
  const auto [entry, is_new] = members_.try_emplace(process.key);
  Member& member = entry->second;
  if (member.has_ended) return;
  if (is_new) {
    member.job = JobRecord::KeyOf(*process.identity);
    const auto job = store_.all().find(member.job);
    member.is_counted =
        job != store_.all().end() && job->second.running().contains(process.identity->id);
  }
  if (std::exchange(member.counted_since_ns, process.counted_since_ns) !=
      process.counted_since_ns) {
    HandOverKernels(member);
    member.credited_ns.clear();
  }
  member.kernels = NameKernels(process.kernels, namer);
  const bool was_traced = std::exchange(member.was_traced, process.is_traced);
  const bool has_losses = std::exchange(member.losses, process.losses) < process.losses;
  const bool is_traced = was_traced && process.is_traced && !has_losses;

  // A process may come and go between two samples, and then only its work tells of its GPUs.
  const uint64_t now_ns = sample.time.boottime_ns();
  const bool was_met_since = process.met_ns >= previous_ns_ && process.met_ns <= now_ns;
  if (!process.ending) member.holdings = process.holdings.value_or(std::vector<v1::GpuHolding>());
  for (const auto& [gpu_id, work] : process.work) {
    if (sample.gpus.contains(gpu_id) && work.busy_ns > member.credited_ns[gpu_id])
      AddQueue(gpu_id, member.holdings);
  }
  if (!process.holdings && was_met_since) {
    for (const uint32_t gpu_id : process.queue_gpu_ids) AddQueue(gpu_id, member.holdings);
  }

  const uint64_t from_ns = was_met_since ? process.met_ns : previous_ns_;
  const uint64_t until_ns =
      process.ending ? std::clamp(process.ending->time_ns(), from_ns, now_ns) : now_ns;
  for (const v1::GpuHolding& holding : member.holdings) {
    if (!sample.gpus.contains(holding.gpu_id())) continue;
    if (!std::exchange(member.is_counted, true))
      store_.Add(JobRecord(*process.identity)).AddProcess(*process.identity);
    auto& [share, vram_bytes] = shares[{member.job, holding.gpu_id()}];
    share.from_ns = share.identity ? std::min(share.from_ns, from_ns) : from_ns;
    share.until_ns = std::max(share.until_ns, until_ns);
    if (!share.identity) share.identity = process.identity;
    share.gpu_id = holding.gpu_id();
    share.has_untraced_work |= holding.has_queue() && !is_traced;
    share.time.held_ns =
        std::min(share.time.held_ns + (until_ns - from_ns), share.until_ns - share.from_ns);
    share.time.busy_ns += TakeBusyNs(process, sample, share.gpu_id, until_ns - from_ns, member);
    vram_bytes += holding.vram_bytes();
  }
}

// A kernel that runs for hours counts while it runs, unless the driver says that nothing does: a
// dispatch may also wait behind a barrier.
uint64_t JobBook::TakeBusyNs(const ProcessSample& process, const NodeSample& sample,
                             uint32_t gpu_id, uint64_t held_ns, Member& member) const {
  const auto work = process.work.find(gpu_id);
  if (work == process.work.end()) return 0;
  const bool is_at_rest = LoadOf(gpu_id, sample, process.ending.has_value()).busy_ratio == 0.0;
  const uint64_t total_ns = work->second.busy_ns + (is_at_rest ? 0 : work->second.in_flight_ns);
  uint64_t& credited_ns = member.credited_ns[gpu_id];
  credited_ns = std::max(credited_ns, Before(total_ns, held_ns + kMaxWaitingBusyNs));
  const uint64_t busy_ns = std::min(Before(total_ns, credited_ns), held_ns);
  credited_ns += busy_ns;
  return busy_ns;
}

// The sensors say nothing of a job that has left, so the sample before stands for its last moments.
GpuLoad JobBook::LoadOf(uint32_t gpu_id, const NodeSample& sample, bool has_been_left) const {
  const NodeSample::Gpu& gpu = sample.gpus.at(gpu_id);
  const auto previous = previous_gpus_.find(gpu_id);
  const v1::GpuUsage& before =
      previous != previous_gpus_.end() ? previous->second.usage : v1::GpuUsage::default_instance();
  const v1::GpuUsage& usage = has_been_left ? before : gpu.usage;
  GpuLoad load;
  load.elapsed_ns = sample.time.boottime_ns() - previous_ns_;
  if (usage.has_busy_percent()) load.busy_ratio = std::min(1.0, usage.busy_percent() / 100.0);
  if (before.has_energy_joules() && gpu.usage.energy_joules() > before.energy_joules() &&
      load.elapsed_ns != 0) {
    load.watts = (gpu.usage.energy_joules() - before.energy_joules()) * kSecond / load.elapsed_ns;
  } else if (usage.has_power_watts() || gpu.usage.has_power_watts()) {
    load.watts = (usage.has_power_watts() ? usage : gpu.usage).power_watts();
  }
  if (load.watts) *load.watts /= gpu.partitions;
  return load;
}

void JobBook::Credit(const NodeSample& sample, Shares& shares) {
  std::map<uint32_t, std::vector<GpuShare*>> by_gpu;
  std::map<std::string, std::set<std::string>> jobs_of_device;
  for (auto& [key, one] : shares) {
    by_gpu[key.second].push_back(&one.share);
    jobs_of_device[sample.gpus.at(key.second).device].insert(key.first);
  }
  for (const auto& [gpu_id, holders] : by_gpu) {
    const bool has_been_left = std::ranges::all_of(holders, [&](const GpuShare* share) {
      return share->until_ns < sample.time.boottime_ns();
    });
    DivideGpu(LoadOf(gpu_id, sample, has_been_left), holders);
  }
  std::map<std::string, GpuShare> sums;
  for (const auto& [key, one] : shares) {
    const NodeSample::Gpu& gpu = sample.gpus.at(key.second);
    store_.Change(key.first, /*is_urgent=*/false)
        ->AddGpu(gpu.index, one.vram_bytes, one.share.has_untraced_work,
                 jobs_of_device[gpu.device].size() > 1);
    const auto [entry, is_first] = sums.try_emplace(key.first, one.share);
    if (is_first) continue;
    GpuShare& sum = entry->second;
    sum.from_ns = std::min(sum.from_ns, one.share.from_ns);
    sum.until_ns = std::max(sum.until_ns, one.share.until_ns);
    sum.time += one.share.time;
  }
  for (const auto& [job, sum] : sums) {
    store_.Change(job, /*is_urgent=*/false)
        ->AddPeriod(UnixNsOf(sum.from_ns, sample.time), UnixNsOf(sum.until_ns, sample.time),
                    sum.time);
  }
}

bool JobBook::EndProcesses(const NodeSample& sample) {
  bool has_any_ended = false;
  auto remove = [&](JobRecord& job, const ProcessId& id) {
    job.RemoveProcess(id);
    has_any_ended |= job.running().empty();
  };
  std::set<uint64_t> staying;
  std::set<ProcessId> running;
  for (const ProcessSample& process : sample.processes) {
    if (!process.ending || process.awaits_cause) staying.insert(process.key);
    if (!process.ending) running.insert(process.identity->id);
  }
  for (const ProcessSample& process : sample.processes) {
    Member& member = members_.at(process.key);
    if (!process.ending || !member.is_counted) continue;
    JobRecord* job = store_.Change(member.job, /*is_urgent=*/true);
    if (job == nullptr) continue;
    // After an exec the process may go on as another member.
    if (!std::exchange(member.has_ended, true) && !running.contains(process.identity->id))
      remove(*job, process.identity->id);
    if (!process.awaits_cause) AddEnding(process, sample.time, *job);
  }
  for (auto entry = members_.begin(); entry != members_.end();) {
    const bool stays = staying.contains(entry->first);
    if (!stays) HandOverKernels(entry->second);
    entry = stays ? std::next(entry) : members_.erase(entry);
  }
  // After a restart, the registry may have yet to find a process, or never will.
  std::vector<std::pair<std::string, ProcessId>> gone;
  for (const auto& [key, job] : store_.all()) {
    for (const ProcessId& id : job.running()) {
      if (!running.contains(id) && !(id.IsAlive() && HasDriverOpen(id.pid)))
        gone.emplace_back(key, id);
    }
  }
  for (const auto& [key, id] : gone) remove(*store_.Change(key, /*is_urgent=*/true), id);
  return has_any_ended;
}

void JobBook::HandOverKernels(Member& member) {
  const std::vector<JobKernel> kernels = std::exchange(member.kernels, {});
  if (!member.is_counted || kernels.empty()) return;
  if (JobRecord* job = store_.Change(member.job, /*is_urgent=*/true)) job->AddKernels(kernels);
}

std::vector<JobKernel> JobBook::LiveKernelsOf(const std::string& job) const {
  std::vector<JobKernel> kernels;
  for (const auto& [key, member] : members_) {
    if (member.job == job)
      kernels.insert(kernels.end(), member.kernels.begin(), member.kernels.end());
  }
  return kernels;
}

void JobBook::SaveAll() {
  store_.Save(/*only_urgent=*/false, std::bind_front(&JobBook::LiveKernelsOf, this));
}

v1::ListJobsResponse JobBook::List(const Tenant& viewer, const PlacementQuery& query,
                                   uint64_t last_ns, uint64_t now_unix_ns) const {
  const uint64_t kept_since_ns = Before(now_unix_ns, retention_ns_);
  const uint64_t since_ns =
      std::max(kept_since_ns, last_ns != 0 ? Before(now_unix_ns, last_ns) : 0);
  v1::ListJobsResponse response;
  response.set_kept_since_unix_ns(std::max(kept_since_ns, store_.since_unix_ns()));
  auto& jobs = *response.mutable_jobs();
  for (const auto& [key, job] : store_.all()) {
    if (!viewer.Sees(job.tenant()) || !query.Matches(job.placement())) continue;
    if (std::optional<v1::JobSummary> summary = job.Describe(since_ns, LiveKernelsOf(key)))
      jobs.Add(*std::move(summary));
  }
  std::stable_sort(jobs.pointer_begin(), jobs.pointer_end(),
                   [](const auto* a, const auto* b) { return a->idle_ns() > b->idle_ns(); });
  return response;
}

}  // namespace rocprofd::daemon
