#include "daemon/sources/snapshots/snapshot_provider.h"

#include <fmt/core.h>

#include "daemon/sources/snapshots/snapshot.h"

namespace rocprofd::daemon {
namespace {

// A client's clock may be a little ahead of the node's.
constexpr uint64_t kMaxSkewNs = 10 * kSecond;

// Places a time of the wall clock on the records' clock.
absl::StatusOr<uint64_t> ToBoottime(uint64_t unix_ns, const v1::ClockPair& now) {
  const uint64_t ago_ns = Before(now.unix_ns(), unix_ns);
  if (unix_ns > now.unix_ns() + kMaxSkewNs) {
    return absl::InvalidArgumentError(fmt::format("{} has yet to come; the node's time is {}",
                                                  FormatTime(unix_ns), FormatTime(now.unix_ns())));
  }
  if (ago_ns < now.boottime_ns()) return now.boottime_ns() - ago_ns;
  return absl::FailedPreconditionError(
      fmt::format("the flight recorder has nothing of {}, since the node was booted at {}",
                  FormatTime(unix_ns), FormatTime(now.unix_ns() - now.boottime_ns())));
}

}  // namespace

absl::Status SnapshotProvider::AddNeeds(const v1::SessionConfig& config,
                                        SessionNeeds& needs) const {
  for (const int kind : config.trace().kinds()) {
    if ((HistoryKinds() | kHistoryEventKinds) & abi::KindBit(kind)) continue;
    return absl::InvalidArgumentError(
        fmt::format("the flight recorder keeps dispatches, copies, markers and collectives; for "
                    "{}, start a session",
                    capture::FindSchema(kind)->plural));
  }
  if (!config.trace().kernel_iterations().empty()) {
    return absl::InvalidArgumentError(
        "a snapshot lacks a kernel's first dispatches, so it cannot count iterations");
  }
  if (config.duration_ns() != 0)
    return absl::InvalidArgumentError("a snapshot ends by itself, and has no duration");
  if (!options_.enabled) {
    return absl::FailedPreconditionError(
        "the flight recorder is off, so there is no past to save; start rocprofd with "
        "--flight-recorder, or record from now on with `rocprofctl session start`");
  }
  needs.past = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Source>> SnapshotProvider::Plan(const SourceRequest& request,
                                                               SessionNeeds&) {
  const v1::Snapshot& wanted = request.config.snapshot();
  Snapshot::Plan plan{.last_ns = wanted.last_ns(),
                      .cause = request.cause.empty() ? "a snapshot was asked for" : request.cause};
  if (wanted.at_unix_ns() != 0) {
    ASSIGN_OR_RETURN(plan.at_ns, ToBoottime(wanted.at_unix_ns(), request.node.clock()));
  }
  return std::make_unique<Snapshot>(std::move(plan), processes_, recorder_);
}

void SnapshotProvider::Diagnose(const v1::Node&, std::span<const ProcessInfo>,
                                v1::Diagnosis& diagnosis) {
  const absl::Status off = absl::UnavailableError(
      "`snapshot` and `hang` need it; start rocprofd with --flight-recorder");
  AddAvailability("flight_recorder", options_.enabled ? absl::OkStatus() : off,
                  FormatSize(options_.bytes) + " for each process", diagnosis);
}

}  // namespace rocprofd::daemon
