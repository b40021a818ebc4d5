#include "client/cli/activity/hang_inquiry.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/text.h"
#include "base/units.h"
#include "client/connection/child.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

using activity::ProcessStatus;
using activity::State;

// A daemon waits 2 s for an agent that does not answer.
constexpr uint64_t kMinFirstLookNs = 2400 * kMillisecond;
constexpr uint64_t kInspectionNs = 800 * kMillisecond;
constexpr uint64_t kRoundTripNs = 300 * kMillisecond;
constexpr uint64_t kLookPeriodNs = 250 * kMillisecond;
// Most queues that are working move within this time.
constexpr uint64_t kShortWatchNs = 1500 * kMillisecond;
constexpr int kMaxInspectedOnHost = 64;
constexpr int kMaxStacksOnHost = 8;

bool MayBeHung(const activity::Job& job) {
  return job.verdict == activity::Verdict::kHung ||
         std::ranges::any_of(job.Members(), &ProcessStatus::MayBeStuck);
}

v1::ProcessActivity* FindProcess(activity::NodeAnswer& node, uint64_t key) {
  auto& processes = *node.activity->mutable_processes();
  const auto found = std::ranges::find(
      processes, key, [](const v1::ProcessActivity& each) { return each.process().key(); });
  return found != processes.end() ? &*found : nullptr;
}

}  // namespace

uint64_t HangInquiry::LeftNs() const {
  return deadline_ns_ - std::min(abi::BoottimeNs(), deadline_ns_ - kMillisecond);
}

absl::Status HangInquiry::Watch() {
  v1::GetActivityRequest request;
  request.set_watch_queues(true);
  // A host that is down uses up its whole timeout, so time is kept back for the inspection.
  auto ask = [&](uint64_t min_ns) {
    const uint64_t left_ns = LeftNs();
    return source_.Ask(request, std::clamp(left_ns - std::min(left_ns, kInspectionNs),
                                           std::min(min_ns, left_ns), left_ns));
  };
  nodes_ = ask(kMinFirstLookNs);
  RETURN_IF_ERROR(CheckAnswers(nodes_));
  constexpr uint64_t kReservedNs = kInspectionNs + kRoundTripNs;
  while (LeftNs() > kReservedNs && IsWorthAnotherLook(LeftNs() - kReservedNs)) {
    std::this_thread::sleep_for(
        std::chrono::nanoseconds(std::min(kLookPeriodNs, LeftNs() - kInspectionNs)));
    std::vector<activity::NodeAnswer> later = ask(kRoundTripNs);
    for (size_t i = 0; i < later.size(); ++i) {
      if (later[i].activity.ok()) nodes_[i] = std::move(later[i]);
    }
  }
  return absl::OkStatus();
}

// A queue that may be stuck is watched up to the threshold, if there is time for that.
bool HangInquiry::IsWorthAnotherLook(uint64_t spare_ns) const {
  for (const activity::Job& job : Diagnose().jobs) {
    for (const ProcessStatus* member : job.Members()) {
      if (!member->is_undecided) continue;
      const uint64_t age_ns = member->TimeInState();
      if (age_ns < kShortWatchNs) return true;
      if (member->MayBeStuck() && question_.threshold_ns - age_ns <= spare_ns) return true;
    }
  }
  return false;
}

std::vector<v1::Inspection> HangInquiry::PlanInspections(bool stacks) const {
  std::vector<v1::Inspection> inspections(nodes_.size());
  for (const activity::Job& job : Diagnose().jobs) {
    if (!stacks && !MayBeHung(job)) continue;
    size_t described = 0;
    for (const ProcessStatus* member : job.Members()) {
      // Any process that is on the host may be writing the checkpoint that the others wait for.
      const bool is_on_host = member->state == State::kIdle || member->state == State::kWorking;
      v1::Inspection& inspection = inspections[member->node - nodes_.data()];
      if (member->activity->has_ending() || !(member->is_odd || is_on_host) ||
          inspection.keys_size() == kMaxInspectedOnHost) {
        continue;
      }
      inspection.add_keys(member->process().key());
      if (stacks && member->is_odd && ++described <= activity::kMaxOddDescribed &&
          inspection.stack_keys_size() < kMaxStacksOnHost) {
        inspection.add_stack_keys(member->process().key());
        inspection.set_stack_timeout_ns(LeftNs() - std::min(LeftNs() / 2, kRoundTripNs));
      }
    }
  }
  return inspections;
}

void HangInquiry::Inspect(bool stacks) {
  const std::vector<v1::Inspection> inspections = PlanInspections(stacks);
  const std::vector<absl::StatusOr<v1::Activity>> answers = source_.Inspect(inspections, LeftNs());
  for (size_t i = 0; i < nodes_.size(); ++i) {
    if (inspections[i].keys().empty()) continue;
    if (!answers[i].ok()) {
      // A monitor is refused, and needs to hear of that only if it asked for more.
      if (!stacks && absl::IsPermissionDenied(answers[i].status())) continue;
      for (const uint64_t key : inspections[i].keys())
        FindProcess(nodes_[i], key)->mutable_host()->set_error(MessageOf(answers[i].status()));
      continue;
    }
    for (const v1::ProcessActivity& inspected : answers[i]->processes()) {
      v1::ProcessActivity* process = FindProcess(nodes_[i], inspected.process().key());
      if (process != nullptr && inspected.has_host()) *process->mutable_host() = inspected.host();
    }
    if (source_.IsLocal(i)) AddLocalStacks(i, inspections[i]);
  }
}

// The user may have a py-spy that the daemon lacks, as in their virtual environment.
void HangInquiry::AddLocalStacks(size_t node, const v1::Inspection& inspection) {
  for (const uint64_t key : inspection.stack_keys()) {
    v1::ProcessActivity& activity = *FindProcess(nodes_[node], key);
    const v1::Process& process = activity.process();
    // Inside a container, a process has another pid than the one that the daemon reports.
    if (!activity.host().lacks_py_spy() || process.uid() != getuid() ||
        !process.container_id().empty() || process.has_pod()) {
      continue;
    }
    const auto py_spy = client::Child::Start(
        {"py-spy", "dump", "--nonblocking", "--pid", std::to_string(process.pid())}, {});
    if (!py_spy.ok()) return;
    v1::Host& host = *activity.mutable_host();
    host.set_lacks_py_spy(false);
    const std::optional<int> status = (*py_spy)->Wait(LeftNs());
    if (status == 0) {
      host.set_python_stacks(ValidUtf8((*py_spy)->KeptOutput()));
    } else {
      host.set_python_stacks_error(status ? (*py_spy)->KeptErrors() : "py-spy took too long");
    }
  }
}

}  // namespace rocprofd::cli
