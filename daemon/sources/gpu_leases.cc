#include "daemon/sources/gpu_leases.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

using State = GpuLease::State;

bool IsDrivenByAgent(GpuMode mode) {
  return mode == GpuMode::kThreadTrace || mode == GpuMode::kDispatchCounting;
}

bool SendsCommands(GpuMode mode) {
  return IsDrivenByAgent(mode) || mode == GpuMode::kDeviceCounting ||
         mode == GpuMode::kCounterMonitoring;
}

// Commands in a queue and BAR accesses both move GRBM_GFX_INDEX without the driver's lock, so
// either would redirect another mode's register accesses. Reads through the driver are safe.
bool MayOverlap(const LeaseRequest& a, const LeaseRequest& b) {
  // A cleanup is only ever adopted. The next agent may have its lease meanwhile, since LeaseHolders
  // keeps it from starting.
  if (b.mode == GpuMode::kCleanup) return IsDrivenByAgent(a.mode);
  if (SendsCommands(a.mode) || SendsCommands(b.mode)) return false;
  if (a.mode == GpuMode::kBarRegisters || b.mode == GpuMode::kBarRegisters) return a.mode == b.mode;
  if (a.mode == GpuMode::kKfdSampling && b.mode == a.mode) return a.setting == b.setting;
  return true;
}

auto FindSharedGpu(const LeaseRequest& a, const LeaseRequest& b) {
  return std::ranges::find_first_of(a.gpu_ids, b.gpu_ids);
}

std::string_view NameOf(GpuMode mode) {
  switch (mode) {
    case GpuMode::kWaveRegisters:
      return "PC sampling through debugfs";
    case GpuMode::kBarRegisters:
      return "PC sampling through the PCI BAR";
    case GpuMode::kKfdSampling:
      return "KFD PC sampling";
    case GpuMode::kDispatchCounting:
      return "counting for each dispatch";
    case GpuMode::kDeviceCounting:
      return "counting for the whole GPU";
    case GpuMode::kCounterMonitoring:
      return "monitoring";
    case GpuMode::kCleanup:
      return "the cleanup after a thread trace or counting";
    case GpuMode::kThreadTrace:
      break;
  }
  return "thread trace";
}

absl::Status Refusal(const LeaseRequest& request, const GpuLease& obstacle, uint64_t now_ns) {
  const LeaseRequest& holder = obstacle.request();
  const auto index = request.gpu_indices.find(*FindSharedGpu(request, holder));
  std::string text = fmt::format(
      "{} is {} for {}",
      index == request.gpu_indices.end() ? "the GPU" : fmt::format("GPU {}", index->second),
      obstacle.state() == State::kHeld ? "leased" : "reserved", NameOf(holder.mode));
  if (!holder.setting.empty()) text += fmt::format(" ({})", holder.setting);
  text += request.owner.Sees(holder.owner)
              ? fmt::format(" by session {} of uid {}", holder.session_id, holder.owner.uid)
              : " by another user";
  if (obstacle.state() == State::kWaiting) {
    text += ", which is waiting its turn";
  } else if (obstacle.expiry_ns() == 0) {
    text += " until that session is stopped";
  } else {
    text += fmt::format(" for at most another {}", FormatDuration(obstacle.expiry_ns() - now_ns));
  }
  if (holder.mode != request.mode) {
    text += fmt::format(", and {} cannot overlap with that", NameOf(request.mode));
  }
  return absl::FailedPreconditionError(text + "; try later, or queue with --wait-for-lease");
}

}  // namespace

absl::StatusOr<std::shared_ptr<const GpuLease>> GpuLeases::Acquire(LeaseRequest request,
                                                                   uint64_t now_ns) {
  auto lease = std::make_shared<GpuLease>(std::move(request));
  leases_.push_back(lease);
  Advance(now_ns);
  if (lease->state_ == State::kHeld || lease->request_.wait) return lease;
  const bool is_monitoring = lease->request_.mode == GpuMode::kCounterMonitoring;
  const auto obstacle = FindObstacle(*lease, /*ignore_monitoring=*/!is_monitoring);
  if (obstacle == nullptr) return lease;
  return Refusal(lease->request_, *obstacle, now_ns);
}

std::shared_ptr<const GpuLease> GpuLeases::Adopt(LeaseRequest request, uint64_t expiry_ns) {
  auto lease = std::make_shared<GpuLease>(std::move(request));
  lease->state_ = State::kHeld;
  lease->expiry_ns_ = expiry_ns;
  leases_.push_back(lease);
  return lease;
}

void GpuLeases::Advance(uint64_t now_ns) {
  std::erase_if(leases_, [&](const std::weak_ptr<GpuLease>& entry) {
    const auto lease = entry.lock();
    if (lease && lease->expiry_ns_ != 0 && lease->expiry_ns_ <= now_ns) {
      lease->state_ = State::kExpired;
    }
    return !lease || lease->state_ == State::kExpired;
  });
  for (const auto& entry : leases_) {
    const auto lease = entry.lock();
    if (lease->state_ != State::kWaiting || FindObstacle(*lease)) continue;
    lease->state_ = State::kHeld;
    if (const uint64_t duration_ns = lease->request_.duration_ns; duration_ns != 0) {
      lease->expiry_ns_ =
          now_ns + std::min(duration_ns, std::numeric_limits<uint64_t>::max() - now_ns);
    }
  }
}

bool GpuLeases::IsWantedBySession(const GpuLease& monitoring) const {
  return std::ranges::any_of(List(), [&](const auto& other) {
    return other->state_ == State::kWaiting &&
           FindSharedGpu(other->request_, monitoring.request_) != other->request_.gpu_ids.end() &&
           !FindObstacle(*other, /*ignore_monitoring=*/true);
  });
}

std::vector<std::shared_ptr<const GpuLease>> GpuLeases::List() const {
  std::vector<std::shared_ptr<const GpuLease>> live;
  for (const auto& entry : leases_) {
    if (auto lease = entry.lock()) live.push_back(std::move(lease));
  }
  return live;
}

std::shared_ptr<const GpuLease> GpuLeases::FindObstacle(const GpuLease& lease,
                                                        bool ignore_monitoring) const {
  const LeaseRequest& request = lease.request_;
  std::shared_ptr<const GpuLease> queued;
  bool is_ahead = true;
  for (const auto& other : List()) {
    if (ignore_monitoring && other->request_.mode == GpuMode::kCounterMonitoring) continue;
    if (other.get() == &lease) {
      is_ahead = false;
    } else if (FindSharedGpu(request, other->request_) != request.gpu_ids.end() &&
               !MayOverlap(request, other->request_)) {
      if (other->state_ == State::kHeld) return other;
      if (is_ahead && !queued) queued = other;
    }
  }
  return queued;
}

}  // namespace rocprofd::daemon
