#include "daemon/sources/counters/counts_output.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "base/text.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/occupancy.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/sources/lease_plan.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kLookPeriodNs = 100 * kMillisecond;
// A reading is held no longer than this, since a look can hang in sysfs.
constexpr uint64_t kMaxHoldNs = 10 * kSecond;

}  // namespace

absl::Status SharedGpuError(const v1::Gpu& gpu) {
  return absl::PermissionDeniedError(fmt::format(
      "another tenant is using GPU {}, and its counters would show their kernels too; choose "
      "another with --gpu, or ask the operator for rocprofd --counters-on-shared-gpus",
      gpu.index()));
}

void StopForExpiredLease(SourceContext& session, const CounterOptions& options) {
  session.stop(v1::STOP_REASON_LEASE_EXPIRED,
               fmt::format("its lease ended after {}, the daemon's --counters-max-lease",
                           FormatDuration(options.max_lease_ns)));
}

void StopForFailedCounting(SourceContext& session) {
  session.stop(v1::STOP_REASON_COUNTING_ENDED, "its counting failed");
}

void CountsOutput::AddGpu(const v1::Gpu& gpu, std::shared_ptr<const CountingPlan> counting) {
  AddToAccount(counting->plan, gpu.gpu_id(), plans_);
  gpus_[gpu.gpu_id()] = {gpu.index(), std::move(counting)};
}

void CountsOutput::Add(Recording& recording, const rocprofd_counts_t& header,
                       std::string_view values_untrusted, uint64_t now_ns) {
  const abi::CounterSettings& settings = gpus_.at(header.gpu_id).counting->settings;
  if (header.group >= settings.group_count ||
      values_untrusted.size() !=
          settings.ValuesOf(settings.groups[header.group]) * sizeof(uint64_t)) {
    ++malformed_;
    return;
  }
  std::vector<uint64_t> values(values_untrusted.size() / sizeof(uint64_t));
  std::memcpy(values.data(), values_untrusted.data(), values_untrusted.size());
  const pid_t pid = recording.process() ? recording.process()->identity().id.pid : 0;
  held_.push_back({&recording, header, std::move(values), now_ns, pid});
  held_bytes_ += sizeof(Reading) + values_untrusted.size();
  if (!needs_looks()) Release(kNever, /*keep=*/may_share_);
}

uint64_t CountsOutput::Poll(SourceContext& session) {
  if (!needs_looks()) return kNever;
  const uint64_t now_ns = session.recording.loop.NowNs();
  Release(Before(now_ns, kMaxHoldNs), /*keep=*/may_share_);
  if (is_looking_) return kNever;
  if (now_ns < next_look_ns_ && (held_.empty() || !session.recording.is_stopping)) {
    return next_look_ns_;
  }
  is_looking_ = true;
  next_look_ns_ = now_ns + kLookPeriodNs;
  std::vector<uint32_t> gpu_ids;
  for (const auto& [gpu_id, its_gpu] : gpus_) {
    if (is_per_dispatch_ && its_gpu.is_in_use) gpu_ids.push_back(gpu_id);
  }
  session.recording.loop.Offload(
      ProcQueueOf(owner_), lifetime_,
      [owner = owner_, may_share = may_share_, gpu_ids] {
        return Look{may_share ? std::vector<uint32_t>() : GpusOfOtherTenants(owner),
                    FindNeighbours(gpu_ids)};
      },
      [this, &session, now_ns](Look look) { OnLooked(session, now_ns, std::move(look)); });
  return kNever;
}

CountsOutput::Neighbours CountsOutput::FindNeighbours(const std::vector<uint32_t>& gpu_ids) {
  Neighbours found;
  if (gpu_ids.empty()) return found;
  for (const pid_t pid : GpuProcesses()) {
    for (const uint32_t gpu_id : GpusOfProcess(pid)) found[gpu_id][pid] = false;
  }
  std::erase_if(found, [&](const auto& entry) {
    return entry.second.size() < 2 || std::ranges::count(gpu_ids, entry.first) == 0;
  });
  for (auto& [gpu_id, processes] : found) {
    for (auto& [pid, has_waves] : processes) has_waves = HasWaves(pid, gpu_id) == true;
  }
  return found;
}

// The reading was taken between the last look and this one.
bool CountsOutput::HadBusyNeighbour(const Reading& reading, const Neighbours& now) const {
  return std::ranges::any_of(std::array{&neighbours_, &now}, [&](const Neighbours* look) {
    const auto processes = look->find(reading.header.gpu_id);
    if (processes == look->end() || !processes->second.contains(reading.pid)) return false;
    return std::ranges::any_of(processes->second, [&](const auto& process) {
      return process.first != reading.pid && process.second;
    });
  });
}

void CountsOutput::OnLooked(SourceContext& session, uint64_t began_ns, Look look) {
  is_looking_ = false;
  for (const uint32_t gpu_id : look.gpus_of_other_tenants) {
    const auto found = gpus_.find(gpu_id);
    if (found == gpus_.end() || !found->second.is_in_use) continue;
    is_shared_ = true;
    session.stop(
        v1::STOP_REASON_GPU_SHARED,
        fmt::format("another tenant began to use GPU {}, and its counters would show their "
                    "kernels too",
                    found->second.index));
  }
  for (Reading& reading : held_) {
    uint16_t& status = reading.header.record.status;
    if (is_shared_ || status != ROCPROFD_COUNT_WHOLE || !HadBusyNeighbour(reading, look.neighbours))
      continue;
    status = ROCPROFD_COUNT_NOT_ALONE;
    ++not_alone_;
  }
  neighbours_ = std::move(look.neighbours);
  Release(is_shared_ ? kNever : began_ns + 1, /*keep=*/!is_shared_);
  session.recording.wake();
}

void CountsOutput::Release(uint64_t before_ns, bool keep) {
  for (; !held_.empty() && held_.front().arrived_ns < before_ns; held_.pop_front()) {
    held_bytes_ -= sizeof(Reading) + held_.front().values.size() * sizeof(uint64_t);
    if (keep) Store(held_.front());
    withheld_ += !keep;
  }
}

void CountsOutput::Store(const Reading& reading) const {
  const Gpu& its_gpu = gpus_.at(reading.header.gpu_id);
  const auto& [plan, settings] = *its_gpu.counting;
  const abi::CounterSettings::Group& group = settings.groups[reading.header.group];
  std::span<const uint64_t> rest = reading.values;
  std::vector<uint64_t> words;
  for (int i = 0; i < group.event_count; ++i) {
    const std::span<const uint64_t> values = rest.first(settings.ValuesOf(group.events[i]));
    rest = rest.subspan(values.size());
    rocprofd_counts_t counts = reading.header;
    counts.counter_id = plan.groups(static_cast<int>(counts.group)).counters(i);
    const v1::CounterDefinition& counter = plan.definitions(static_cast<int>(counts.counter_id));
    if (its_gpu.leaves_out_sq && counter.block() == "SQ") continue;
    counts.record.size = sizeof counts;
    counts.record.data_size = values.size_bytes() + counter.name().size();
    counts.sum = std::accumulate(values.begin(), values.end(), uint64_t{0});
    counts.xccs = settings.xccs;
    counts.instances = group.events[i].instances;
    counts.engines = group.events[i].engines;

    words.assign(abi::TotalSize(counts.record) / sizeof(uint64_t), 0);
    char* const bytes = reinterpret_cast<char*>(words.data());
    std::memcpy(bytes, &counts, sizeof counts);
    std::memcpy(bytes + sizeof counts, values.data(), values.size_bytes());
    counter.name().copy(bytes + sizeof counts + values.size_bytes(), counter.name().size());
    reading.recording->Add(*reinterpret_cast<const rocprofd_record_t*>(bytes));
  }
}

void CountsOutput::Describe(v1::CountingAccount& account) const {
  *account.mutable_plans() = plans_.plans();
  if (withheld_ != 0) {
    account.add_problems(fmt::format(
        "It left out {} of the counters, which may have included another tenant's kernels; count "
        "on a GPU of your own.",
        Counted(withheld_, "reading")));
  }
  if (not_alone_ != 0) {
    account.add_problems(fmt::format(
        "The counts of {} may include the kernels of another process, which was busy on the same "
        "GPU; give the process a GPU of its own.",
        Counted(not_alone_, "dispatch", "dispatches")));
  }
  if (malformed_ != 0) {
    account.add_problems(fmt::format(
        "It left out {} of the counters with a wrong size; a process has probably written to "
        "memory that it does not own.",
        Counted(malformed_, "reading")));
  }
}

}  // namespace rocprofd::daemon
