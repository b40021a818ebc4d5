#include "daemon/rpc/requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "capture/block.h"
#include "daemon/activity/activity_query.h"
#include "daemon/diagnosis.h"
#include "daemon/rpc/record_stream.h"

namespace rocprofd::daemon {
namespace {

// How long a waiting request takes to notice that its caller has gone.
constexpr int kPatienceMs = 100;

absl::Status CallerGone() { return absl::CancelledError("the request was cancelled"); }

template <typename Request>
std::optional<size_t> BufferOf(const Request& request) {
  return request.has_buffer() ? std::optional<size_t>(request.buffer()) : std::nullopt;
}

// Of `only`, or else of all the session's.
std::vector<size_t> BuffersToFree(const v1::Session& session, std::optional<size_t> only) {
  std::vector<size_t> buffers;
  for (size_t i = 0; std::cmp_less(i, session.buffers_size()); ++i) {
    if (only.value_or(i) == i && session.config().buffers(i).free_when_delivered()) {
      buffers.push_back(i);
    }
  }
  return buffers;
}

absl::StatusOr<v1::Session> AwaitEnd(BlockLog& log, Requests::Cancelled cancelled) {
  while (!cancelled()) {
    if (std::optional<v1::Session> ended = log.AwaitEnd(kPatienceMs)) return *std::move(ended);
  }
  return CallerGone();
}

}  // namespace

v1::Diagnosis Requests::Diagnose() {
  return daemon::Diagnose(caller_, core_.options, core_.loop, core_.producers, core_.sessions);
}

v1::ListProcessesResponse Requests::ListProcesses() {
  const auto processes =
      core_.loop.Call([&] { return core_.producers.DescribeFor(caller_.process.tenant); });
  v1::ListProcessesResponse response;
  response.mutable_processes()->Assign(processes.begin(), processes.end());
  if (caller_.role == Role::kMonitor) {
    for (v1::Process& process : *response.mutable_processes()) process.clear_command();
  }
  return response;
}

absl::StatusOr<v1::Activity> Requests::GetActivity(const v1::GetActivityRequest& request) {
  const bool is_monitor = caller_.role == Role::kMonitor;
  if (is_monitor && !request.selector().name_regex().empty()) {
    return absl::PermissionDeniedError(
        "your certificate has the role monitor, which may not search command lines");
  }
  v1::GetActivityRequest allowed = request;
  if (is_monitor) allowed.clear_trace_for_ns();
  ASSIGN_OR_RETURN(v1::Activity activity, QueryActivity(allowed, caller_.process, core_.loop,
                                                        core_.producers, core_.activities));
  if (is_monitor) Anonymize(activity);
  return activity;
}

v1::ListSessionsResponse Requests::ListSessions() {
  const auto sessions =
      core_.loop.Call([&] { return core_.sessions.List(caller_.process.tenant); });
  v1::ListSessionsResponse response;
  response.mutable_sessions()->Assign(sessions.begin(), sessions.end());
  return response;
}

absl::StatusOr<v1::Session> Requests::Start(const v1::StartSessionRequest& request) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(kPatienceMs))) {
    absl::StatusOr<Snapshot> started = SyncAndLook(
        [&] { return core_.sessions.Start(caller_, request.config(), request.request_id()); },
        [](LiveSession&) { return std::vector<uint64_t>(); });
    if (started.ok()) return std::move(started->session);
    // Agents take up to a second to find a restarted daemon.
    if (!absl::IsAborted(started.status())) return started.status();
  }
}

absl::StatusOr<v1::Session> Requests::Stop(const std::string& id, Cancelled cancelled) {
  ASSIGN_OR_RETURN(const Snapshot stopping, Look(id, {}, [](LiveSession& live) {
                     live.Stop(v1::STOP_REASON_REQUESTED, "it was asked to stop");
                   }));
  return AwaitEnd(*stopping.log, cancelled);
}

absl::StatusOr<v1::Session> Requests::Get(const v1::GetSessionRequest& request,
                                          Cancelled cancelled) {
  ASSIGN_OR_RETURN(Snapshot now, Look(request.id()));
  return request.wait() ? AwaitEnd(*now.log, cancelled) : std::move(now.session);
}

absl::Status Requests::Delete(const std::string& id) {
  return core_.loop.Call([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Session* session, Find(id));
    RETURN_IF_ERROR(session->log->CheckDeletable());
    core_.sessions.Delete(*session);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::FlushSessionResponse> Requests::Flush(const v1::FlushSessionRequest& request) {
  ASSIGN_OR_RETURN(const Snapshot flushed, FlushAndLook(request.id(), BufferOf(request)));
  v1::FlushSessionResponse response;
  response.mutable_offsets()->Assign(flushed.offsets.begin(), flushed.offsets.end());
  for (const v1::BufferStatus& buffer : flushed.session.buffers()) {
    response.add_dropped(buffer.dropped());
  }
  return response;
}

absl::StatusOr<v1::Session> Requests::DestroyBuffer(const v1::DestroyBufferRequest& request) {
  ASSIGN_OR_RETURN(Snapshot after, Look(request.id(), request.buffer(), [&](LiveSession& live) {
                     live.DestroyBuffer(request.buffer());
                   }));
  return std::move(after.session);
}

absl::Status Requests::FetchBlocks(const v1::FetchRequest& request, Cancelled cancelled,
                                   Send<v1::FetchBlocksResponse> send) {
  Fetch::Range range{.buffer = BufferOf(request), .offset = request.offset()};
  ASSIGN_OR_RETURN(Snapshot snapshot, request.follow() ? Look(request.id(), range.buffer)
                                                       : FlushAndLook(request.id(), range.buffer));
  if (request.follow()) {
    range.buffers_to_free = BuffersToFree(snapshot.session, range.buffer);
  } else {
    range.limit = std::ranges::max(snapshot.offsets);
  }
  v1::FetchBlocksResponse response;
  response.set_end_offset(range.limit.value_or(0));
  Fetch fetch(snapshot.log, std::move(range));
  core_.loop.Post([] {});  // A tick, in which a waiting batch is published to this subscriber.

  for (bool needs_file_header = request.offset() == 0; !fetch.done();) {
    if (cancelled()) return CallerGone();
    std::string& data = *response.mutable_data();
    ASSIGN_OR_RETURN(const bool has_news, fetch.Next(kPatienceMs, data));
    if (!has_news) continue;
    if (std::exchange(needs_file_header, false)) data.insert(0, capture::FileHeader());
    response.set_next_offset(fetch.next_offset());
    response.set_dropped(fetch.dropped());
    response.set_missed(fetch.missed());
    if (!send(response)) return CallerGone();
  }

  if (std::optional<v1::Session> ended = snapshot.log->AwaitEnd(0); request.follow() && ended) {
    snapshot.session = *std::move(ended);
  } else if (request.follow()) {  // Its buffer was destroyed.
    ASSIGN_OR_RETURN(snapshot, Look(request.id()));
  }
  fetch.FitAccount(snapshot.session);
  response.set_data(capture::MakeMessageBlock(capture::kEndBlock, 0, snapshot.session));
  *response.mutable_session() = std::move(snapshot.session);
  return send(response) ? absl::OkStatus() : CallerGone();
}

absl::Status Requests::FetchRecords(const v1::FetchRequest& request, Cancelled cancelled,
                                    Send<v1::FetchRecordsResponse> send) {
  ASSIGN_OR_RETURN(const Snapshot snapshot, Look(request.id()));
  v1::FetchRequest whole_blocks = request;
  whole_blocks.set_offset(snapshot.log->StartOfBlockAt(request.offset()));
  auto send_or_fail = [&](const v1::FetchRecordsResponse& response) {
    return send(response) ? absl::OkStatus() : CallerGone();
  };
  RecordStream stream(request.offset(), send_or_fail);

  // A fetch that resumes needs the names that came before it.
  Fetch names(snapshot.log, {.catalog_only = true, .limit = whole_blocks.offset()});
  for (std::string blocks; !names.done();) {
    RETURN_IF_ERROR(names.Next(0, blocks).status());
    RETURN_IF_ERROR(stream.Recall(blocks));
  }
  absl::Status forwarding;
  const absl::Status fetching =
      FetchBlocks(whole_blocks, cancelled, [&](const v1::FetchBlocksResponse& blocks) {
        forwarding = stream.Forward(blocks);
        return forwarding.ok();
      });
  return forwarding.ok() ? fetching : forwarding;
}

absl::StatusOr<Session*> Requests::Find(const std::string& id, std::optional<size_t> buffer) {
  ASSIGN_OR_RETURN(Session * session, core_.sessions.Find(caller_.process.tenant, id));
  const size_t buffers = session->state.session().config().buffers_size();
  if (buffer.value_or(0) < buffers) return session;
  return absl::InvalidArgumentError(fmt::format(
      "the session's buffers are numbered 0 to {}, and there is no {}", buffers - 1, *buffer));
}

absl::StatusOr<Requests::Snapshot> Requests::Look(const std::string& id,
                                                  std::optional<size_t> buffer,
                                                  const std::function<void(LiveSession&)>& act) {
  return core_.loop.Call([&]() -> absl::StatusOr<Snapshot> {
    ASSIGN_OR_RETURN(const Session* session, Find(id, buffer));
    if (act && session->live) act(*session->live);
    return Snapshot{session->log, session->Describe()};
  });
}

absl::StatusOr<Requests::Snapshot> Requests::SyncAndLook(
    const std::function<absl::StatusOr<Session*>()>& find,
    const std::function<std::vector<uint64_t>(LiveSession&)>& act) {
  const auto result = std::make_shared<std::promise<absl::StatusOr<Snapshot>>>();
  core_.loop.Post([&find, &act, result] {
    const absl::StatusOr<Session*> found = find();
    if (!found.ok()) return result->set_value(found.status());
    const Session* session = *found;
    if (!session->live) {
      const v1::Session ended = session->Describe();
      return result->set_value(Snapshot{
          session->log, ended, std::vector<uint64_t>(ended.buffers_size(), session->log->end())});
    }
    // A live session runs all its syncs before it is let go.
    session->live->Sync([&act, result, session] {
      std::vector<uint64_t> offsets = act(*session->live);
      result->set_value(Snapshot{session->log, session->Describe(), std::move(offsets)});
    });
  });
  return result->get_future().get();
}

absl::StatusOr<Requests::Snapshot> Requests::FlushAndLook(const std::string& id,
                                                          std::optional<size_t> buffer) {
  return SyncAndLook([&] { return Find(id, buffer); },
                     [&](LiveSession& live) { return live.Flush(buffer); });
}

}  // namespace rocprofd::daemon
