#include "daemon/sources/counters/counts_output.h"

#include <fmt/core.h>

#include <cstring>
#include <numeric>

#include "base/text.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/sources/lease_plan.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kLookPeriodNs = 100 * kMillisecond;
// A reading is withheld after this long, since a look can hang in sysfs.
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
  held_.push_back({&recording, header, std::move(values), now_ns});
  held_bytes_ += sizeof(Reading) + values_untrusted.size();
  if (may_share_ || is_shared_) Release(kNever, /*keep=*/may_share_);
}

uint64_t CountsOutput::Poll(SourceContext& session) {
  if (may_share_ || is_shared_) return kNever;
  const uint64_t now_ns = session.recording.loop.NowNs();
  Release(Before(now_ns, kMaxHoldNs), /*keep=*/false);
  if (is_looking_) return kNever;
  if (now_ns < next_look_ns_ && (held_.empty() || !session.recording.is_stopping)) {
    return next_look_ns_;
  }
  is_looking_ = true;
  next_look_ns_ = now_ns + kLookPeriodNs;
  session.recording.loop.Offload(ProcQueueOf(owner_), lifetime_,
                                 std::bind_front(GpusOfOtherTenants, owner_),
                                 [this, &session, now_ns](const std::vector<uint32_t>& shared) {
                                   OnLooked(session, now_ns, shared);
                                 });
  return kNever;
}

void CountsOutput::OnLooked(SourceContext& session, uint64_t began_ns,
                            const std::vector<uint32_t>& shared) {
  is_looking_ = false;
  for (const uint32_t gpu_id : shared) {
    const auto found = gpus_.find(gpu_id);
    if (found == gpus_.end() || !found->second.is_in_use) continue;
    is_shared_ = true;
    session.stop(
        v1::STOP_REASON_GPU_SHARED,
        fmt::format("another tenant began to use GPU {}, and its counters would show their "
                    "kernels too",
                    found->second.index));
  }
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
  if (malformed_ != 0) {
    account.add_problems(fmt::format(
        "It left out {} of the counters with a wrong size; a process has probably written to "
        "memory that it does not own.",
        Counted(malformed_, "reading")));
  }
}

}  // namespace rocprofd::daemon
