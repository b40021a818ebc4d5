#include "client/analysis/stall_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "base/units.h"
#include "capture/gpu_faults.h"
#include "client/analysis/faults.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kMaxFaultFindings = 3;
constexpr size_t kStalledKernelWidth = 96;
// A stall is worth a finding from this share of the session on.
constexpr double kLeastStallShare = 0.01;
constexpr uint64_t kLeastRepeats = 3;

std::string TitleOfAccount(const CaptureView& view, const v1::Process& process) {
  const auto known = std::ranges::find(view.processes(), process.key(), &Process::key);
  return known != view.processes().end() ? known->Title() : fmt::format("pid {}", process.pid());
}

std::string Because(const DriverTotal& total) {
  const std::string cause = DescribeDriverCause(total);
  return cause.empty() ? "" : ", because " + cause;
}

// Only the longest of an operation's totals gets a finding.
void AddDriverFinding(const Report& report, uint16_t operation, std::vector<Finding>& findings) {
  const auto found = std::ranges::find(report.stalls.driver, operation, &DriverTotal::operation);
  if (found == report.stalls.driver.end()) return;
  const DriverTotal& total = *found;
  const double share = Share(total.ns, report.session.time.length_ns());
  const std::string who = SubjectOf(total);
  const std::string times = total.count == 1 ? "once" : fmt::format("{} times", total.count);
  if (operation == ROCPROFD_DRIVER_RESET) {
    findings.push_back(
        {"gpu_reset",
         fmt::format("{} was reset {}{}.", who, times,
                     total.reset_cause.empty() ? "" : " (" + total.reset_cause + ")"),
         who, share});
  } else if (operation == ROCPROFD_DRIVER_THROTTLE) {
    findings.push_back(
        {"throttling",
         fmt::format("{} was too hot: the driver reported throttling {}.", who, times), who,
         share});
  } else if (share < kLeastStallShare) {
    return;
  } else if (operation == ROCPROFD_DRIVER_QUEUE_EVICTION) {
    findings.push_back({"eviction",
                        fmt::format("The driver stopped the queues of {} {}, for {}{}. A kernel "
                                    "that was running then seems longer than it is.",
                                    who, times, FormatDuration(total.ns), Because(total)),
                        who, share});
  } else {
    findings.push_back(
        {"paging",
         fmt::format("Managed memory: {} waited {} for {}. Prefetching avoids them.", who,
                     FormatDuration(total.ns), Counted(total.count, "page fault")),
         who, share});
  }
}

void AddScratchFinding(const Report& report, std::vector<Finding>& findings) {
  for (const ScratchTotal& total : report.stalls.scratch) {
    if (total.operation != ROCPROFD_SCRATCH_ALLOCATE || !total.is_for_one_dispatch ||
        total.count < kLeastRepeats) {
      continue;
    }
    return findings.push_back(
        {"scratch",
         fmt::format(
             "Scratch memory is allocated anew for each dispatch of {}: {} times {}, in {}. "
             "Give it a smaller stack, or raise HSA_SCRATCH_SINGLE_LIMIT.",
             total.kernel.empty() ? "a kernel" : ShortName(total.kernel, kStalledKernelWidth),
             total.count, FormatSize(total.largest_bytes), FormatDuration(total.ns)),
         total.kernel, Share(total.ns, report.session.time.length_ns())});
  }
}

}  // namespace

void AddFaultFindings(const CaptureView& view, std::vector<Finding>& findings) {
  const std::vector<FaultOfProcess> faults = ListGpuFaults(view);
  for (const auto& [account, whole] : faults | std::views::take(kMaxFaultFindings)) {
    v1::GpuFault fault = *whole;
    for (v1::GpuFault::Kernel& kernel : *fault.mutable_kernels())
      kernel.set_name(ShortName(kernel.name(), kStalledKernelWidth));
    const std::string title = TitleOfAccount(view, account->process());
    findings.push_back({"gpu_fault",
                        fmt::format("{}: {} {}.", account->has_death() ? "Crashed" : "Failed",
                                    title, capture::DescribeGpuFault(fault)),
                        whole->kernels_size() == 1 ? whole->kernels(0).name() : title, 1});
  }
  if (faults.size() > kMaxFaultFindings) {
    findings.back().text +=
        fmt::format(" {} followed.", Counted(faults.size() - kMaxFaultFindings, "more fault"));
  }
}

void AddStallFindings(const Report& report, std::vector<Finding>& findings) {
  for (const uint16_t operation : {ROCPROFD_DRIVER_RESET, ROCPROFD_DRIVER_THROTTLE,
                                   ROCPROFD_DRIVER_QUEUE_EVICTION, ROCPROFD_DRIVER_PAGE_FAULT}) {
    AddDriverFinding(report, operation, findings);
  }
  AddScratchFinding(report, findings);
}

}  // namespace rocprofd::analysis
