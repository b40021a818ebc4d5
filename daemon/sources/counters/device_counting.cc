#include "daemon/sources/counters/device_counting.h"

#include <fmt/core.h>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

bool UsesSq(const v1::CounterPlan& plan) {
  return std::ranges::any_of(plan.definitions(),
                             [](const auto& definition) { return definition.block() == "SQ"; });
}

}  // namespace

absl::Status DeviceCounting::Acquire(uint64_t) {
  ASSIGN_OR_RETURN(counters_, pool_.Start(plan_));
  return absl::OkStatus();
}

void DeviceCounting::Begin(SourceContext& session) {
  has_begun_ = true;
  // The agents have no part in counting for whole GPUs.
  session.recording.probes.kinds &= ~abi::KindBit(ROCPROFD_KIND_DEVICE_COUNTS);
  for (const uint32_t gpu_id : plan_.lease.gpu_ids) output_->gpu(gpu_id).is_in_use = true;
}

uint64_t DeviceCounting::Poll(SourceContext& session, const CpuBudget&) {
  const uint64_t now_ns = session.recording.loop.NowNs();
  for (CounterChild& child : counters_->children()) {
    output_->gpu(child.gpu_id()).leaves_out_sq = !child.why_blind().empty();
    for (const auto& [report, values] : child.TakeReadings()) {
      output_->Add(session.roster.OfDevices(),
                   {.record = {.kind = ROCPROFD_KIND_DEVICE_COUNTS,
                               .start_ns = report.start_ns,
                               .end_ns = report.end_ns},
                    .gpu_id = child.gpu_id(),
                    .group = report.group},
                   values, now_ns);
    }
  }
  has_all_readings_ = counters_->AllHaveReached(CounterChild::State::kCleaningUp);
  if (now_ns >= counters_->deadline_ns()) {
    StopForExpiredLease(session, options_);
  } else if (has_all_readings_) {
    StopForFailedCounting(session);
  }
  return output_->Poll(session);
}

void DeviceCounting::RequestStop(SourceContext&) { counters_->Stop(); }

bool DeviceCounting::HasStopped() const {
  if (!has_begun_) return counters_->AllHaveReached(CounterChild::State::kCleaningUp);
  return has_all_readings_ && output_->is_empty();
}

Source::Usage DeviceCounting::usage() const {
  const GpuLease* lease = counters_ ? counters_->lease() : nullptr;
  return {.memory_bytes = output_->bytes(),
          .holds_lease = lease != nullptr && lease->state() == GpuLease::State::kHeld};
}

void DeviceCounting::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  v1::CountingAccount& account = *session.mutable_counting();
  output_->Describe(account);
  if (counters_ == nullptr) return;
  for (const CounterChild& child : counters_->children()) {
    const CountsOutput::Gpu& gpu = output_->gpu(child.gpu_id());
    const auto add = [&](const std::string& problem) {
      account.add_problems(fmt::format("GPU {} {}.", gpu.index, problem));
    };
    if (!child.error().empty()) add("was not counted all the time: " + child.error());
    if (!child.why_blind().empty() && UsesSq(gpu.counting->plan)) {
      add(fmt::format("lacks the SQ block's counters: {}; or count for each dispatch",
                      child.why_blind()));
    }
    if (child.lost() != 0) {
      add(fmt::format("lost {} while the daemon was stopped or starved; raise --pmc-interval",
                      Counted(child.lost(), "reading")));
    }
    if (child.disturbed() != 0) {
      add(fmt::format("lost {} in which its counters were reset; stop any other profiler",
                      Counted(child.disturbed(), "reading")));
    }
  }
  std::ranges::copy(account.problems(), std::back_inserter(problems));
}

}  // namespace rocprofd::daemon
