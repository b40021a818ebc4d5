// Carries out one caller's requests, and knows nothing of gRPC. Each call of the service makes one.
// Its methods block, on any thread but the event loop's, and what they ask of the loop runs in the
// caller's turn.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

#include "daemon/sessions/session_starter.h"
#include "daemon/sessions/sessions.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::daemon {

class JobSampler;
class CounterCatalogs;

// The parts of the daemon that requests act on.
struct Core {
  Services& services;
  Processes& processes;
  Sessions& sessions;
  SessionStarter& starter;
  JobSampler& jobs;
  CounterCatalogs& counter_catalogs;
};

class Requests {
 public:
  // Whether the caller has stopped waiting.
  using Cancelled = absl::FunctionRef<bool()>;
  // Sends one response. Returns false if the caller has gone. It may change the response's data.
  template <typename Response>
  using Send = absl::FunctionRef<bool(Response&)>;

  Requests(Core core, Caller caller) : core_(core), caller_(std::move(caller)) {}

  v1::Diagnosis Diagnose();
  absl::StatusOr<v1::ListCountersResponse> ListCounters(const v1::ListCountersRequest& request);
  v1::ListProcessesResponse ListProcesses();
  absl::StatusOr<v1::Activity> GetActivity(const v1::GetActivityRequest& request);
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request);
  v1::ListSessionsResponse ListSessions();
  absl::StatusOr<v1::Session> Start(const v1::StartSessionRequest& request);
  absl::StatusOr<v1::Session> Stop(const std::string& id, Cancelled cancelled);
  absl::StatusOr<v1::Session> Get(const v1::GetSessionRequest& request, Cancelled cancelled);
  absl::Status Delete(const std::string& id);
  absl::StatusOr<v1::FlushSessionResponse> Flush(const v1::FlushSessionRequest& request);
  absl::StatusOr<v1::Session> DestroyBuffer(const v1::DestroyBufferRequest& request);
  absl::Status FetchBlocks(const v1::FetchRequest& request, Cancelled cancelled,
                           Send<v1::FetchBlocksResponse> send);
  absl::Status FetchRecords(const v1::FetchRequest& request, Cancelled cancelled,
                            Send<v1::FetchRecordsResponse> send);

 private:
  // A session's log and account at one moment, and the offsets that had been published by then.
  struct View {
    std::shared_ptr<BlockLog> log;
    v1::Session session;
    std::vector<uint64_t> offsets;
  };

  template <typename Function>
  auto OnLoop(Function function) {
    return core_.services.scheduler.Call(caller_.process.tenant, std::move(function));
  }
  absl::StatusOr<Sessions::Entry*> Find(const std::string& id, std::optional<size_t> buffer = {});
  // Runs `act` on the loop if the session is live, and then takes the view.
  absl::StatusOr<View> Look(const std::string& id, std::optional<size_t> buffer = {},
                            const std::function<void(Session&)>& act = {});
  // Waits for the agents before it takes the view. With `flush`, it also publishes what has
  // arrived.
  absl::StatusOr<View> SyncAndLook(const std::string& id, std::optional<size_t> buffer, bool flush);

  const Core core_;
  const Caller caller_;
};

}  // namespace rocprofd::daemon
