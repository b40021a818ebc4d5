#include "client/merge/joint_start.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "rocprofd/abi/clock.h"

namespace rocprofd::merge {
namespace {

using client::Connection;

// The start lies this far ahead, so that every node hears of it in time.
constexpr uint64_t kLeadNs = 200 * kMillisecond;
constexpr uint64_t kLeadPerNodeNs = 5 * kMillisecond;
constexpr uint64_t kLeadRoundTrips = 4;
constexpr uint64_t kStartPollNs = 2 * kMillisecond;

void SleepUntil(uint64_t boottime_ns) {
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(static_cast<int64_t>(boottime_ns - abi::BoottimeNs())));
}

// Returns a time on our boot clock.
uint64_t ChooseStart(std::span<const NodePart> parts, const v1::SessionConfig& config) {
  if (config.has_start_unix_ns())
    return abi::BoottimeNs() + (config.start_unix_ns() - abi::ReadNs(CLOCK_REALTIME));
  uint64_t slowest_trip_ns = 0;
  for (const NodePart& part : parts) {
    if (part.clock) slowest_trip_ns = std::max(slowest_trip_ns, 2 * part.clock->last.error_ns);
  }
  const uint64_t lead_ns =
      kLeadNs + kLeadPerNodeNs * parts.size() + kLeadRoundTrips * slowest_trip_ns;
  return abi::BoottimeNs() + std::max(lead_ns, config.delay_ns());
}

// A flush returns when the agents have heard what to record.
absl::Status AwaitRecording(Connection& daemon, NodePart& part) {
  v1::FlushSessionRequest flush;
  flush.set_id(part.session->id());
  while (part.session->state() == v1::SESSION_STATE_WAITING) {
    SleepUntil(abi::BoottimeNs() + kStartPollNs);
    ASSIGN_OR_RETURN(part.session, daemon.GetSession(flush.id()));
  }
  return daemon.FlushSession(flush).status();
}

}  // namespace

absl::StatusOr<v1::Session> StartOn(Connection& daemon, v1::StartSessionRequest request) {
  if (request.config().duration_ns() != 0 &&
      daemon.target().transport != client::Target::Transport::kUnix)
    request.mutable_config()->set_stop_on_disconnect(false);
  return daemon.StartSession(request);
}

absl::Status StartTogether(Participants& hosts, const v1::StartSessionRequest& request,
                           bool may_repeat) {
  const std::string& id = request.request_id();
  const v1::SessionConfig& config = request.config();
  const uint64_t start_ns = ChooseStart(hosts.parts(), config);
  auto schedule = [&](Connection& daemon, NodePart& part) -> absl::Status {
    const ClockReading& clock = part.clock->last;
    uint64_t start_unix_ns = clock.node.unix_ns() + (start_ns - clock.our_ns);
    if (may_repeat) {  // The daemon compares the whole config with the first request's.
      if (const auto earlier = daemon.GetSession(id); earlier.ok())
        start_unix_ns = earlier->config().start_unix_ns();
    }
    v1::StartSessionRequest own = request;
    own.mutable_config()->set_start_unix_ns(start_unix_ns);
    ASSIGN_OR_RETURN(part.session, StartOn(daemon, own));
    if (part.session->id() != id) {
      daemon.DeleteSession(part.session->id()).IgnoreError();
      return absl::AlreadyExistsError("the request id is taken; choose another");
    }
    if (const uint64_t heard_ns = part.session->created().unix_ns(); heard_ns > start_unix_ns) {
      hosts.Tell(
          fmt::format("{} started {} late", part.host, FormatDuration(heard_ns - start_unix_ns)));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(hosts.CallEach(schedule));
  if (config.start_case() != v1::SessionConfig::START_NOT_SET || config.wait_for_lease())
    return absl::OkStatus();
  SleepUntil(start_ns);
  return hosts.CallEach(AwaitRecording);
}

}  // namespace rocprofd::merge
