#include "daemon/jobs/job_record.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

using Period = v1::StoredJob::Period;
using Summary = v1::JobSummary;

constexpr size_t kMaxTextBytes = 256;
constexpr int kKeptKernels = 10;
constexpr int kListedKernels = 5;
constexpr size_t kRunningPeriods = 96;
constexpr size_t kEndedPeriods = 24;
// An ended job is mostly asked about much later, when its last minute matters no more than another.
constexpr uint64_t kAgeWhenAskedNs = 3600 * kSecond;

std::string Shortened(std::string_view text) { return ValidUtf8(text.substr(0, kMaxTextBytes)); }

Summary::Kind KindOf(const Placement& placement) {
  if (!placement.job.empty()) return Summary::KIND_JOB;
  if (!placement.pod_uid.empty()) return Summary::KIND_POD;
  return placement.container_id.empty() ? Summary::KIND_PROCESS : Summary::KIND_CONTAINER;
}

void MergeKernels(std::span<const JobKernel> more, int count, Summary& summary) {
  auto& kernels = *summary.mutable_kernels();
  for (const JobKernel& kernel : more) {
    const std::string name = Shortened(kernel.name());
    const auto same = std::ranges::find(kernels, name, &JobKernel::name);
    JobKernel& sum = same != kernels.end() ? *same : *kernels.Add();
    sum.set_name(name);
    sum.set_calls(sum.calls() + kernel.calls());
    sum.set_total_ns(sum.total_ns() + kernel.total_ns());
  }
  std::stable_sort(kernels.pointer_begin(), kernels.pointer_end(),
                   [](const auto* a, const auto* b) { return a->total_ns() > b->total_ns(); });
  if (kernels.size() > count) kernels.DeleteSubrange(count, kernels.size() - count);
}

// `Message` is a Period or a JobSummary, which have the same fields for these figures.
template <typename Message>
void AddFigures(const Period& period, double part, Message& sum) {
  auto of = [&](uint64_t ns) { return part == 1 ? ns : static_cast<uint64_t>(part * ns); };
  sum.set_held_ns(sum.held_ns() + of(period.held_ns()));
  sum.set_busy_ns(sum.busy_ns() + of(period.busy_ns()));
  sum.set_idle_ns(sum.idle_ns() + of(period.idle_ns()));
  if (period.has_energy_joules())
    sum.set_energy_joules(sum.energy_joules() + part * period.energy_joules());
}

void Widen(uint64_t from_unix_ns, uint64_t until_unix_ns, Summary& summary) {
  if (summary.first_unix_ns() == 0 || from_unix_ns < summary.first_unix_ns())
    summary.set_first_unix_ns(from_unix_ns);
  summary.set_last_unix_ns(std::max(summary.last_unix_ns(), until_unix_ns));
}

}  // namespace

std::string JobRecord::KeyOf(const ProcessIdentity& process) {
  const Placement& placement = process.placement;
  const uid_t uid = process.tenant.uid;
  switch (KindOf(placement)) {
    case Summary::KIND_JOB:
      return fmt::format("{} job {} {}", uid, placement.job, placement.pod_uid);
    case Summary::KIND_POD:
      return fmt::format("{} pod {}", uid, placement.pod_uid);
    case Summary::KIND_CONTAINER:
      return fmt::format("{} container {}", uid, placement.container_id);
    default:
      return fmt::format("{} process {} {} {}", uid, BootId(), process.id.pid,
                         process.id.start_ticks);
  }
}

JobRecord::JobRecord(const ProcessIdentity& first) {
  stored_.set_key(KeyOf(first));
  stored_.set_container(first.tenant.container);
  stored_.set_job_sluid(first.placement.job_sluid);
  const v1::Process process = daemon::Describe(first, 0);
  Summary& summary = mutable_summary();
  summary.set_kind(KindOf(first.placement));
  summary.set_uid(process.uid());
  summary.set_job(process.job());
  if (process.has_pod()) *summary.mutable_pod() = process.pod();
  summary.set_container_id(process.container_id());
  summary.set_pid(process.pid());
  summary.set_name(process.name());
  summary.set_command(Shortened(absl::StrJoin(first.command, " ")));
}

JobRecord::JobRecord(v1::StoredJob stored) : stored_(std::move(stored)) {
  if (stored_.boot_id() == BootId()) {
    for (const v1::StoredJob::RunningProcess& process : stored_.running())
      running_.insert({static_cast<pid_t>(process.pid()), process.start_ticks()});
  }
  was_interrupted_ = !running_.empty();
  stored_.clear_running();
}

// Only the administrator sees the sums of pods, and of root's containers.
JobRecord JobRecord::MakeOthers() const {
  JobRecord others;
  others.stored_.set_key("others " + group());
  Summary& sum = others.mutable_summary();
  sum.set_kind(Summary::KIND_OTHERS);
  if (summary().has_pod()) {
    sum.mutable_pod()->set_namespace_(summary().pod().namespace_());
  } else {
    sum.set_uid(summary().uid());
  }
  return others;
}

Placement JobRecord::placement() const {
  const v1::Pod& pod = summary().pod();
  return {summary().job(),  summary().container_id(), pod.uid(),          pod.name(),
          pod.namespace_(), pod.container(),          stored_.job_sluid()};
}

std::string JobRecord::group() const {
  return summary().has_pod() ? "namespace " + summary().pod().namespace_()
                             : fmt::format("user {}", summary().uid());
}

uint64_t JobRecord::HeldNs() const {
  uint64_t ns = 0;
  for (const Period& period : stored_.periods()) ns += period.held_ns();
  return ns;
}

void JobRecord::AddProcess(const ProcessIdentity& process) {
  if (!running_.insert(process.id).second) return;
  Summary& summary = mutable_summary();
  summary.set_processes(summary.processes() + 1);
  // A job's containers do not see each other, so then only their user on the host sees the sum.
  if (process.tenant.container != stored_.container()) stored_.clear_container();
  // The kubelet may have named the pod only after its first process began.
  if (summary.has_pod() && summary.pod().name().empty())
    *summary.mutable_pod() = daemon::Describe(process, 0).pod();
}

void JobRecord::RemoveProcess(const ProcessId& process) {
  running_.erase(process);
  if (!running_.empty()) return;
  was_interrupted_ = false;
  Coarsen(kEndedPeriods, kAgeWhenAskedNs);
}

void JobRecord::AddSuccess() { mutable_summary().set_succeeded(summary().succeeded() + 1); }

void JobRecord::AddFailure(Summary::Failure failure) {
  mutable_summary().set_failed(summary().failed() + 1);
  if (!summary().has_first_failure() || failure.unix_ns() < summary().first_failure().unix_ns())
    *mutable_summary().mutable_first_failure() = std::move(failure);
}

void JobRecord::AddGpu(uint32_t index, uint64_t vram_bytes, bool is_sampled, bool is_shared) {
  Summary& summary = mutable_summary();
  if (std::ranges::count(summary.gpus(), index) == 0) {
    summary.add_gpus(index);
    std::sort(summary.mutable_gpus()->begin(), summary.mutable_gpus()->end());
  }
  summary.set_peak_vram_bytes(std::max(summary.peak_vram_bytes(), vram_bytes));
  summary.set_busy_is_sampled(summary.busy_is_sampled() || is_sampled);
  summary.set_shared_gpu(summary.shared_gpu() || is_shared);
}

void JobRecord::AddPeriod(uint64_t from_unix_ns, uint64_t until_unix_ns, const GpuTime& time) {
  Summary& summary = mutable_summary();
  if (std::exchange(was_interrupted_, false)) {
    summary.set_unobserved_ns(summary.unobserved_ns() +
                              Before(from_unix_ns, summary.last_unix_ns()));
  }
  Widen(from_unix_ns, until_unix_ns, summary);
  Period& period = *stored_.add_periods();
  period.set_from_unix_ns(from_unix_ns);
  period.set_until_unix_ns(until_unix_ns);
  period.set_held_ns(time.held_ns);
  period.set_busy_ns(time.busy_ns);
  period.set_idle_ns(time.idle_ns);
  if (time.joules) period.set_energy_joules(*time.joules);
  Coarsen(kRunningPeriods, kSecond);
}

void JobRecord::AddKernels(std::span<const JobKernel> kernels) {
  MergeKernels(kernels, kKeptKernels, mutable_summary());
}

void JobRecord::Absorb(const JobRecord& other) {
  const Summary& more = other.summary();
  for (const uint32_t gpu : more.gpus())
    AddGpu(gpu, more.peak_vram_bytes(), more.busy_is_sampled(), more.shared_gpu());
  AddKernels(std::vector(more.kernels().begin(), more.kernels().end()));
  Summary& sum = mutable_summary();
  Widen(more.first_unix_ns(), more.last_unix_ns(), sum);
  sum.set_unobserved_ns(sum.unobserved_ns() + more.unobserved_ns());
  sum.set_processes(sum.processes() + more.processes());
  sum.set_succeeded(sum.succeeded() + more.succeeded());
  sum.set_failed(sum.failed() + more.failed());
  auto& periods = *stored_.mutable_periods();
  periods.MergeFrom(other.stored_.periods());
  std::sort(periods.pointer_begin(), periods.pointer_end(),
            [](const auto* a, const auto* b) { return a->from_unix_ns() < b->from_unix_ns(); });
  Coarsen(kRunningPeriods, kAgeWhenAskedNs);
}

void JobRecord::ForgetBefore(uint64_t unix_ns) {
  auto& periods = *stored_.mutable_periods();
  const auto kept = std::ranges::find_if(
      periods, [&](const Period& period) { return period.until_unix_ns() >= unix_ns; });
  periods.erase(periods.begin(), kept);
}

// Each step joins the two neighbours that are shortest for their age.
void JobRecord::Coarsen(size_t count, uint64_t age_of_last_ns) {
  auto& periods = *stored_.mutable_periods();
  while (std::cmp_greater(periods.size(), count)) {
    auto until = [&](int i) {
      return std::max(periods[i].until_unix_ns(), periods[i + 1].until_unix_ns());
    };
    auto cost = [&](int i) {
      return static_cast<double>(Before(until(i), periods[i].from_unix_ns())) /
             static_cast<double>(Before(summary().last_unix_ns(), until(i)) + age_of_last_ns);
    };
    int best = 0;
    for (int i = 1; i + 1 < periods.size(); ++i) {
      if (cost(i) < cost(best)) best = i;
    }
    periods[best].set_until_unix_ns(until(best));
    AddFigures(periods[best + 1], 1, periods[best]);
    periods.DeleteSubrange(best + 1, 1);
  }
}

std::optional<Summary> JobRecord::Describe(uint64_t since_unix_ns,
                                           std::span<const JobKernel> live_kernels) const {
  if (summary().last_unix_ns() <= since_unix_ns) return std::nullopt;
  Summary described = summary();
  for (const Period& period : stored_.periods()) {
    const uint64_t from = period.from_unix_ns(), until = period.until_unix_ns();
    if (until <= since_unix_ns) continue;
    AddFigures(period,
               from >= since_unix_ns
                   ? 1
                   : static_cast<double>(until - since_unix_ns) / static_cast<double>(until - from),
               described);
  }
  described.set_running(running_.size());
  MergeKernels(live_kernels, kListedKernels, described);
  return described;
}

v1::StoredJob JobRecord::Store(std::span<const JobKernel> live_kernels) const {
  v1::StoredJob stored = stored_;
  stored.set_boot_id(BootId());
  for (const ProcessId& id : running_) {
    v1::StoredJob::RunningProcess& process = *stored.add_running();
    process.set_pid(id.pid);
    process.set_start_ticks(id.start_ticks);
  }
  MergeKernels(live_kernels, kKeptKernels, *stored.mutable_summary());
  return stored;
}

}  // namespace rocprofd::daemon
