#include "client/merge/cluster_session.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <numeric>
#include <semaphore>
#include <set>
#include <thread>

#include "base/random_id.h"
#include "base/text.h"
#include "client/connection/download.h"
#include "client/merge/merged_capture.h"
#include "client/merge/merged_session.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::merge {
namespace {

using client::Connection;
using client::Host;

// The start lies this far ahead, so that every node hears of it in time.
constexpr uint64_t kLeadNs = 200 * kMillisecond;
constexpr uint64_t kLeadPerNodeNs = 5 * kMillisecond;
constexpr uint64_t kLeadRoundTrips = 4;
constexpr uint64_t kStartPollNs = 2 * kMillisecond;
constexpr uint64_t kWorkPatienceNs = 10 * kSecond;
// Each takes some megabytes, and they share one link.
constexpr int kMaxDownloads = 16;

void SleepUntil(uint64_t boottime_ns) {
  std::this_thread::sleep_for(
      std::chrono::nanoseconds(static_cast<int64_t>(boottime_ns - abi::BoottimeNs())));
}

// A daemon takes a request id of this form for the session's id. Two users' words must differ.
std::string SharedId(const std::string& request_id) {
  if (!request_id.empty())
    return fmt::format("{:016x}",
                       XXH3_64bits_withSeed(request_id.data(), request_id.size(), getuid()));
  return RandomId();
}

absl::Status UpdateClock(Connection& daemon, NodePart& part) {
  ASSIGN_OR_RETURN(const ClockReading now, ReadClock(daemon));
  part.clock = {part.clock ? part.clock->first : now, now};
  return absl::OkStatus();
}

absl::StatusOr<v1::Session> StartOn(Connection& daemon, v1::StartSessionRequest request) {
  // One that ends by itself need not end with a link that may come back.
  if (request.config().duration_ns() != 0 &&
      daemon.target().transport != client::Target::Transport::kUnix)
    request.mutable_config()->set_stop_on_disconnect(false);
  return daemon.StartSession(request);
}

// The daemon takes it that a client which has gone wanted no more.
void NoteBrokenLink(v1::Session& session) {
  if (session.stop_reason() != v1::STOP_REASON_CLIENT_GONE || !session.completeness().complete())
    return;
  session.mutable_completeness()->set_complete(false);
  session.mutable_completeness()->add_problems(
      "The session ended early, when the connection broke; one with a --duration outlasts that.");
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

ClusterSession::ClusterSession(const client::Cluster& cluster, const std::string& id, Notify notify)
    : cluster_(cluster), id_(ValidUtf8(id)), notify_(std::move(notify)) {
  for (uint32_t index = 0; index < cluster.size(); ++index)
    parts_.push_back({.index = index, .host = cluster.host(index).name()});
}

absl::Status ClusterSession::Connect(uint64_t patience_ns) {
  patience_ns_ = patience_ns;
  return Step([&](Host& host, NodePart& part) {
    return host.Call(patience_ns, [&](Connection& daemon) {
      part.node = daemon.node();
      return is_single() ? absl::OkStatus() : UpdateClock(daemon, part);
    });
  });
}

absl::StatusOr<v1::Session> ClusterSession::Start(v1::StartSessionRequest request) {
  is_ours_ = true;
  v1::SessionConfig& config = *request.mutable_config();
  config.mutable_selector()->set_job(cluster_.job());
  if (is_single()) {
    ASSIGN_OR_RETURN(v1::Session session,
                     Ask([&](Connection& daemon) { return StartOn(daemon, request); }));
    id_ = session.id();
    return session;
  }
  const bool may_repeat = !request.request_id().empty();
  id_ = SharedId(request.request_id());
  request.set_request_id(id_);
  if (config.has_snapshot())
    return Ask([&](Connection& daemon) { return StartOn(daemon, request); });
  RETURN_IF_ERROR(StartTogether(request, may_repeat));
  return Describe();
}

absl::Status ClusterSession::StartTogether(const v1::StartSessionRequest& request,
                                           bool may_repeat) {
  const v1::SessionConfig& config = request.config();
  uint64_t slowest_trip_ns = 0;
  for (const NodePart& part : parts_) {
    if (part.clock) slowest_trip_ns = std::max(slowest_trip_ns, 2 * part.clock->last.error_ns);
  }
  const uint64_t lead_ns =
      kLeadNs + kLeadPerNodeNs * parts_.size() + kLeadRoundTrips * slowest_trip_ns;
  const uint64_t start_ns =
      abi::BoottimeNs() + (config.has_start_unix_ns()
                               ? config.start_unix_ns() - abi::ReadNs(CLOCK_REALTIME)
                               : std::max(lead_ns, config.delay_ns()));

  RETURN_IF_ERROR(CallEach([&](Connection& daemon, NodePart& part) -> absl::Status {
    const ClockReading& clock = part.clock->last;
    uint64_t start_unix_ns = clock.node.unix_ns() + (start_ns - clock.our_ns);
    if (may_repeat) {  // The daemon compares the whole config with the first request's.
      if (const auto earlier = daemon.GetSession(id_); earlier.ok())
        start_unix_ns = earlier->config().start_unix_ns();
    }
    v1::StartSessionRequest own = request;
    own.mutable_config()->set_start_unix_ns(start_unix_ns);
    ASSIGN_OR_RETURN(part.session, StartOn(daemon, own));
    if (part.session->id() != id_) {
      daemon.DeleteSession(part.session->id()).IgnoreError();
      return absl::AlreadyExistsError("the request id is taken; choose another");
    }
    if (const uint64_t heard_ns = part.session->created().unix_ns(); heard_ns > start_unix_ns)
      notify_(
          fmt::format("{} started {} late", part.host, FormatDuration(heard_ns - start_unix_ns)));
    return absl::OkStatus();
  }));
  if (config.start_case() != v1::SessionConfig::START_NOT_SET || config.wait_for_lease())
    return absl::OkStatus();
  SleepUntil(start_ns);
  return CallEach(AwaitRecording);
}

absl::StatusOr<v1::Session> ClusterSession::Ask(
    absl::FunctionRef<absl::StatusOr<v1::Session>(Connection&)> ask) {
  RETURN_IF_ERROR(CallEach([&](Connection& daemon, NodePart& part) -> absl::Status {
    ASSIGN_OR_RETURN(part.session, ask(daemon));
    return absl::OkStatus();
  }));
  return Describe();
}

absl::StatusOr<v1::Session> ClusterSession::Await() {
  RETURN_IF_ERROR(Step([&](Host& host, NodePart& part) -> absl::Status {
    ASSIGN_OR_RETURN(part.session,
                     client::AwaitEnd(host, id_, stop_.get_token(),
                                      [&](const absl::Status& cause) { NotifyOfBreak(cause); }));
    return absl::OkStatus();
  }));
  return Describe();
}

void ClusterSession::RequestStop() {
  stop_.request_stop();
  cluster_.ForEach([&](size_t index) {
    if (std::optional<Connection> daemon = cluster_.host(index).connection())
      daemon->StopSession(id_).IgnoreError();
  });
}

absl::StatusOr<v1::Session> ClusterSession::Fetch(v1::FetchRequest request, CaptureSink& sink) {
  request.set_id(id_);
  if (!is_single()) {
    RETURN_IF_ERROR(FetchAndMerge(request, sink));
    v1::Session merged = Describe();
    RETURN_IF_ERROR(sink.Write(MergedEnding(merged)));
    return merged;
  }
  RETURN_IF_ERROR(Step([&](Host& host, NodePart& part) {
    auto take = [&](const v1::FetchBlocksResponse& response) {
      if (response.has_session()) part.session = response.session();
      sink.Progress(response.next_offset(), response.end_offset());
      return sink.Write(response.data());
    };
    return client::Download(host, request, take, [&](auto& cause) { NotifyOfBreak(cause); });
  }));
  return Describe();
}

absl::Status ClusterSession::FetchAndMerge(const v1::FetchRequest& request, CaptureSink& sink) {
  // The capture's first block needs those of all nodes.
  std::vector<uint64_t> done(cluster_.size()), totals(cluster_.size());
  v1::FetchRequest peek = request;
  peek.set_follow(false);
  auto read_start = [&](Connection& daemon, NodePart& part) -> absl::Status {
    RETURN_IF_ERROR(UpdateClock(daemon, part));
    absl::Status fetched = daemon.FetchBlocks(peek, [&](const auto& response) -> absl::Status {
      ASSIGN_OR_RETURN(const v1::CaptureStart start, ParseCaptureStart(response.data()));
      part.node = start.node();
      part.session = start.session();
      if (!request.follow()) totals[part.index] = response.end_offset();
      return absl::CancelledError();
    });
    return absl::IsCancelled(fetched) ? absl::OkStatus() : fetched;
  };
  RETURN_IF_ERROR(CallEach(read_start));
  for (NodePart& part : parts_) {
    if (!part.status.ok()) part.clock.reset();  // Too old to be the capture's.
  }
  ForgetRepeatedDaemons();
  Align(parts_);
  RETURN_IF_ERROR(sink.Write(MergedBeginning(parts_)));

  std::mutex sink_mutex;
  absl::Status written;
  std::counting_semaphore<> turns(request.follow() ? parts_.size() : kMaxDownloads);
  const absl::Status fetched = Step([&](Host& host, NodePart& part) {
    turns.acquire();
    const absl::Cleanup next = [&] { turns.release(); };
    BlockTranslator translator(part);
    auto take = [&](const v1::FetchBlocksResponse& response) -> absl::Status {
      if (response.has_session()) part.session = response.session();
      ASSIGN_OR_RETURN(const std::string_view blocks, translator.Translate(response.data()));
      const std::scoped_lock lock(sink_mutex);
      done[part.index] = response.next_offset();
      sink.Progress(std::reduce(done.begin(), done.end()),
                    std::reduce(totals.begin(), totals.end()));
      if (written.ok()) written = sink.Write(blocks);
      return written;
    };
    return client::Download(host, request, take, [&](auto& cause) { NotifyOfBreak(cause); });
  });
  return written.ok() ? fetched : written;
}

void ClusterSession::Discard() {
  CallEach([&](Connection& daemon, NodePart&) { return daemon.DeleteSession(id_); }).IgnoreError();
}

// A daemon that the list reaches by two names has one session, which must not count twice.
void ClusterSession::ForgetRepeatedDaemons() {
  std::set<std::string> births;
  std::erase_if(parts_, [&](const NodePart& part) {
    return part.status.ok() && part.session &&
           !births.insert(part.node.boot_id() + part.session->created().SerializeAsString()).second;
  });
}

absl::Status ClusterSession::Step(absl::FunctionRef<absl::Status(Host&, NodePart&)> step) {
  cluster_.ForEach([&](size_t index) {
    const auto part = std::ranges::find(parts_, index, &NodePart::index);
    if (part != parts_.end() && part->status.ok()) part->status = step(cluster_.host(index), *part);
  });
  if (is_single()) return std::exchange(parts_[0].status, absl::OkStatus());
  if (std::ranges::any_of(parts_, &absl::Status::ok, &NodePart::status)) return absl::OkStatus();
  // A daemon's refusal says more than a dead node's silence.
  auto telling = std::ranges::find_if_not(parts_, absl::IsUnavailable, &NodePart::status);
  if (telling == parts_.end()) telling = parts_.begin();
  return WithContext(telling->status,
                     fmt::format("all {} hosts failed; {}", cluster_.size(), telling->host));
}

absl::Status ClusterSession::CallEach(
    absl::FunctionRef<absl::Status(Connection&, NodePart&)> call) {
  // Stopping and flushing wait for agents and the disk.
  const uint64_t patience_ns =
      is_single() ? client::kUsualPatience : patience_ns_ + kWorkPatienceNs;
  return Step([&](Host& host, NodePart& part) {
    return host.Call(patience_ns, [&](Connection& daemon) { return call(daemon, part); });
  });
}

void ClusterSession::NotifyOfBreak(const absl::Status& cause) const {
  notify_(MessageOf(cause) + "; reconnecting");
}

v1::Session ClusterSession::Describe() {
  for (NodePart& part : parts_) {
    if (is_ours_ && part.session) NoteBrokenLink(*part.session);
  }
  if (is_single()) return parts_[0].session.value_or(v1::Session());
  ForgetRepeatedDaemons();
  Align(parts_);
  return MergeSessions(parts_);
}

}  // namespace rocprofd::merge
