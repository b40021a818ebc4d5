#include "daemon/host/host_monitor.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/topology.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kGpuListPeriodNs = 250 * kMillisecond;

}  // namespace

void HostMonitor::Scan(DoneToken token) {
  wants_all_ |= token != nullptr;
  if (scan_.Request(std::move(token), loop_.NowNs())) StartScan();
}

void HostMonitor::StartScan() {
  loop_.Offload(
      "scan", lifetime_,
      [known = callbacks_.known(), all = std::exchange(wants_all_, false)] {
        std::vector<pid_t> pids = GpuProcesses();
        // Until a process has a queue, it has done nothing that a session could miss.
        std::erase_if(pids, [&](pid_t pid) {
          return known.contains(pid) || (!all && GpusOfProcess(pid).empty());
        });
        return pids;
      },
      [this](const std::vector<pid_t>& pids) {
        for (const pid_t pid : pids) {
          if (identifying_[pid].Request(scan_.token(), loop_.NowNs())) Identify(pid);
        }
        if (scan_.Finish(loop_.NowNs())) StartScan();
      });
}

// Each process has a queue of its own, since its tenant is not known yet.
void HostMonitor::Identify(pid_t pid) {
  struct Found {
    ProcessIdentity identity;
    std::shared_ptr<ProcessWatch> watch;
    ProcessStatus status;
  };
  loop_.Offload(
      fmt::format("identify/{}", pid), lifetime_,
      [pid]() -> std::optional<Found> {
        absl::StatusOr<ProcessIdentity> identity = IdentifyGpuProcess(pid);
        if (!identity.ok()) return std::nullopt;
        const auto watch = std::make_shared<ProcessWatch>(identity->program());
        return Found{*std::move(identity), watch, watch->Look(/*with_gpus=*/true)};
      },
      [this, pid](std::optional<Found> found) {
        if (found) callbacks_.found(std::move(found->identity), found->watch, found->status);
        identifying_.erase(pid);
      });
}

bool HostMonitor::HasLostGpu(uint32_t gpu_id, uint64_t since_ns) {
  if (const uint64_t now_ns = loop_.NowNs();
      !is_listing_gpus_ && now_ns >= gpus_listed_ns_ + kGpuListPeriodNs) {
    is_listing_gpus_ = true;
    loop_.Offload("gpus", lifetime_, ListGpuIds,
                  [this, now_ns](const absl::StatusOr<std::vector<uint32_t>>& listed) {
                    is_listing_gpus_ = false;
                    gpus_listed_ns_ = now_ns;
                    gpu_ids_ = listed.ok() ? std::optional(*listed) : std::nullopt;
                  });
  }
  return gpu_ids_ && gpus_listed_ns_ >= since_ns && std::ranges::count(*gpu_ids_, gpu_id) == 0;
}

}  // namespace rocprofd::daemon
