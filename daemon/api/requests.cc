#include "daemon/api/requests.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <utility>

#include "capture/block.h"
#include "daemon/api/activity_query.h"
#include "daemon/api/diagnosis.h"
#include "daemon/api/inspection.h"
#include "daemon/api/metrics/readings.h"
#include "daemon/api/record_stream.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/host/topology.h"
#include "daemon/jobs/job_sampler.h"
#include "daemon/runtime/timed_read.h"
#include "daemon/sources/counters/counter_catalogs.h"
#include "daemon/storage/fetch.h"

namespace rocprofd::daemon {
namespace {

// How long a waiting request takes to notice that its caller has gone.
constexpr int kTimeoutMs = 100;

absl::Status CallerGone() { return absl::CancelledError("the request was cancelled"); }

template <typename Request>
std::optional<size_t> BufferOf(const Request& request) {
  return request.has_buffer() ? std::optional<size_t>(request.buffer()) : std::nullopt;
}

// Returns the buffers that free what has been delivered, among `only` or else among all the
// session's.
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
    if (std::optional<v1::Session> ended = log.AwaitEnd(kTimeoutMs)) return *std::move(ended);
  }
  return CallerGone();
}

// Whoever decodes for a tenant holds this, so that all their fetches together take at most one
// core.
std::shared_ptr<std::mutex> DecodingLockOf(const Tenant& tenant) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<std::mutex>> by_account;
  const std::lock_guard lock(mutex);
  std::erase_if(by_account, [](const auto& entry) { return entry.second.use_count() == 1; });
  return by_account.try_emplace(tenant.account(), std::make_shared<std::mutex>()).first->second;
}

}  // namespace

v1::Diagnosis Requests::Diagnose() { return daemon::Diagnose(caller_, core_); }

absl::StatusOr<v1::ListCountersResponse> Requests::ListCounters(
    const v1::ListCountersRequest& request) {
  const v1::Node node = ReadNode();
  return core_.services.loop.workers().Call(ComputeQueueOf(caller_.process.tenant), [&] {
    return core_.counter_catalogs.List(request, node);
  });
}

v1::ListProcessesResponse Requests::ListProcesses() {
  const Tenant& viewer = caller_.process.tenant;
  core_.processes.AwaitRefresh(viewer);
  v1::ListProcessesResponse response;
  for (ProcessInfo& process : OnLoop([&] { return core_.processes.List(viewer); })) {
    if (caller_.role == Role::kMonitor) process.description.clear_command();
    if (process.is_running) *response.add_processes() = std::move(process.description);
  }
  return response;
}

absl::StatusOr<v1::Activity> Requests::GetActivity(const v1::GetActivityRequest& request) {
  const bool is_monitor = caller_.role == Role::kMonitor;
  if (is_monitor && !request.selector().name_regex().empty()) {
    return absl::PermissionDeniedError(
        "your certificate has the role monitor, which may not search command lines");
  }
  if (request.has_inspect()) {
    if (!is_monitor)
      return Inspect(request.inspect(), caller_.process.tenant, core_.services, core_.processes);
    return absl::PermissionDeniedError(
        "your certificate has the role monitor, which may not see threads or stacks");
  }
  v1::GetActivityRequest allowed = request;
  if (is_monitor) allowed.clear_trace_for_ns();
  ASSIGN_OR_RETURN(v1::Activity activity,
                   QueryActivity(allowed, caller_.process, core_.services, core_.processes));
  if (is_monitor) Anonymize(activity);
  return activity;
}

absl::StatusOr<v1::ListJobsResponse> Requests::ListJobs(const v1::ListJobsRequest& request) {
  ASSIGN_OR_RETURN(const auto query, PlacementQuery::Parse(request.job(), request.pod()));
  ASSIGN_OR_RETURN(v1::ListJobsResponse response,
                   core_.jobs.List(caller_.process.tenant, query, request.last_ns()));
  std::set<uid_t> uids;
  for (const v1::JobSummary& job : response.jobs()) {
    if (!job.has_pod()) uids.insert(job.uid());
  }
  // A directory of users may hang, and the uids are answer enough.
  CachedWithTimeout<UserNames> names;
  names.Refresh([uids] { return NameUsers(uids, {}); }, kSecond);
  for (v1::JobSummary& job : *response.mutable_jobs()) {
    const auto name = names.value().find(job.uid());
    if (!job.has_pod() && name != names.value().end() && name->second != std::to_string(job.uid()))
      job.set_user(name->second);
    if (caller_.role != Role::kMonitor) continue;
    job.clear_command();
    job.clear_kernels();
  }
  return response;
}

v1::ListSessionsResponse Requests::ListSessions() {
  const auto sessions = OnLoop([&] { return core_.sessions.List(caller_.process.tenant); });
  v1::ListSessionsResponse response;
  response.mutable_sessions()->Assign(sessions.begin(), sessions.end());
  return response;
}

absl::StatusOr<v1::Session> Requests::Start(const v1::StartSessionRequest& request) {
  ASSIGN_OR_RETURN(const std::string id,
                   core_.starter.Start(caller_, request.config(), request.request_id()));
  ASSIGN_OR_RETURN(View started, SyncAndLook(id, {}, /*flush=*/false));
  return std::move(started.session);
}

absl::StatusOr<v1::Session> Requests::Stop(const std::string& id, Cancelled cancelled) {
  ASSIGN_OR_RETURN(const View stopping, Look(id, {}, [](Session& live) {
                     live.Stop(v1::STOP_REASON_REQUESTED, "it was asked to stop");
                   }));
  return AwaitEnd(*stopping.log, cancelled);
}

absl::StatusOr<v1::Session> Requests::Get(const v1::GetSessionRequest& request,
                                          Cancelled cancelled) {
  ASSIGN_OR_RETURN(View now, Look(request.id()));
  return request.wait() ? AwaitEnd(*now.log, cancelled) : std::move(now.session);
}

absl::Status Requests::Delete(const std::string& id) {
  return OnLoop([&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Sessions::Entry* session, Find(id));
    RETURN_IF_ERROR(session->resources.log->CheckDeletable());
    core_.sessions.Delete(*session);
    return absl::OkStatus();
  });
}

absl::StatusOr<v1::FlushSessionResponse> Requests::Flush(const v1::FlushSessionRequest& request) {
  ASSIGN_OR_RETURN(const View flushed,
                   SyncAndLook(request.id(), BufferOf(request), /*flush=*/true));
  v1::FlushSessionResponse response;
  response.mutable_offsets()->Assign(flushed.offsets.begin(), flushed.offsets.end());
  for (const v1::BufferStatus& buffer : flushed.session.buffers()) {
    response.add_dropped(buffer.dropped());
  }
  return response;
}

absl::StatusOr<v1::Session> Requests::DestroyBuffer(const v1::DestroyBufferRequest& request) {
  ASSIGN_OR_RETURN(View after, Look(request.id(), request.buffer(),
                                    [&](Session& live) { live.DestroyBuffer(request.buffer()); }));
  return std::move(after.session);
}

absl::Status Requests::FetchBlocks(const v1::FetchRequest& request, Cancelled cancelled,
                                   Send<v1::FetchBlocksResponse> send) {
  Fetch::Range range{.buffer = BufferOf(request), .offset = request.offset()};
  ASSIGN_OR_RETURN(View view, request.follow()
                                  ? Look(request.id(), range.buffer)
                                  : SyncAndLook(request.id(), range.buffer, /*flush=*/true));
  if (request.follow()) {
    range.buffers_to_free = BuffersToFree(view.session, range.buffer);
  } else {
    range.limit = std::ranges::max(view.offsets);
  }
  v1::FetchBlocksResponse response;
  response.set_end_offset(range.limit.value_or(0));
  Fetch fetch(view.log, std::move(range));
  // A batch that was waiting for a subscriber is published in the session's next turn.
  if (request.follow()) Look(request.id(), {}, &Session::Wake).IgnoreError();

  for (bool needs_file_header = request.offset() == 0; !fetch.done();) {
    if (cancelled()) return CallerGone();
    std::string& data = *response.mutable_data();
    ASSIGN_OR_RETURN(const bool has_news, fetch.Next(kTimeoutMs, data));
    if (!has_news) continue;
    if (std::exchange(needs_file_header, false)) data.insert(0, capture::FileHeader());
    response.set_next_offset(fetch.next_offset());
    response.set_dropped(fetch.dropped());
    response.set_missed(fetch.missed());
    if (!send(response)) return CallerGone();
  }

  if (std::optional<v1::Session> ended = view.log->AwaitEnd(0); request.follow() && ended) {
    view.session = *std::move(ended);
  } else if (request.follow()) {  // Its buffer was destroyed.
    ASSIGN_OR_RETURN(view, Look(request.id()));
  }
  fetch.FitAccount(view.session);
  response.set_data(capture::MakeMessageBlock(capture::kEndBlock, 0, view.session));
  *response.mutable_session() = std::move(view.session);
  return send(response) ? absl::OkStatus() : CallerGone();
}

absl::Status Requests::FetchRecords(const v1::FetchRequest& request, Cancelled cancelled,
                                    Send<v1::FetchRecordsResponse> send) {
  ASSIGN_OR_RETURN(const View view, Look(request.id()));
  v1::FetchRequest whole_blocks = request;
  whole_blocks.set_offset(view.log->StartOfBlockAt(request.offset()));
  const std::shared_ptr<std::mutex> decoding = DecodingLockOf(caller_.process.tenant);
  auto send_or_fail = [&](v1::FetchRecordsResponse& response) {
    decoding->unlock();  // A slow reader must not hold up the tenant's other fetches.
    const bool was_sent = send(response);
    decoding->lock();
    return was_sent ? absl::OkStatus() : CallerGone();
  };
  RecordStream stream(request.offset(), send_or_fail);

  // A fetch that resumes needs the names that came before it.
  Fetch names(view.log, {.catalog_only = true, .limit = whole_blocks.offset()});
  for (std::string blocks; !names.done();) {
    RETURN_IF_ERROR(names.Next(0, blocks).status());
    const std::lock_guard lock(*decoding);
    RETURN_IF_ERROR(stream.Recall(blocks));
  }
  absl::Status forwarding;
  const absl::Status fetching =
      FetchBlocks(whole_blocks, cancelled, [&](const v1::FetchBlocksResponse& blocks) {
        const std::lock_guard lock(*decoding);
        forwarding = stream.Forward(blocks);
        return forwarding.ok();
      });
  return forwarding.ok() ? fetching : forwarding;
}

absl::StatusOr<Sessions::Entry*> Requests::Find(const std::string& id,
                                                std::optional<size_t> buffer) {
  ASSIGN_OR_RETURN(Sessions::Entry * session, core_.sessions.Find(caller_.process.tenant, id));
  const size_t buffers = session->state.session().config().buffers_size();
  if (buffer.value_or(0) < buffers) return session;
  return absl::InvalidArgumentError(fmt::format(
      "the session's buffers are numbered 0 to {}, and there is no {}", buffers - 1, *buffer));
}

absl::StatusOr<Requests::View> Requests::Look(const std::string& id, std::optional<size_t> buffer,
                                              const std::function<void(Session&)>& act) {
  return OnLoop([&]() -> absl::StatusOr<View> {
    ASSIGN_OR_RETURN(const Sessions::Entry* session, Find(id, buffer));
    if (act && session->live) act(*session->live);
    return View{session->resources.log, session->Describe()};
  });
}

absl::StatusOr<Requests::View> Requests::SyncAndLook(const std::string& id,
                                                     std::optional<size_t> buffer, bool flush) {
  const auto result = std::make_shared<std::promise<View>>();
  auto sync = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Sessions::Entry* session, Find(id, buffer));
    const std::shared_ptr<BlockLog> log = session->resources.log;
    if (!session->live) {
      const v1::Session ended = session->Describe();
      result->set_value({log, ended, std::vector<uint64_t>(ended.buffers_size(), log->end())});
      return absl::OkStatus();
    }
    // A live session runs all its syncs before it is let go.
    session->live->Sync([=] {
      std::vector<uint64_t> offsets =
          flush ? session->live->Flush(buffer) : std::vector<uint64_t>();
      result->set_value({log, session->Describe(), std::move(offsets)});
    });
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(OnLoop(sync));
  return result->get_future().get();
}

}  // namespace rocprofd::daemon
