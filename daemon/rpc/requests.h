#pragma once

#include <absl/functional/function_ref.h>

#include <functional>

#include "daemon/activity/activities.h"
#include "daemon/event_loop.h"
#include "daemon/sessions/sessions.h"
#include "daemon/storage/fetch.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::daemon {

// The parts of the daemon that requests act on. Only the loop's thread may touch the last three.
struct Core {
  const Options& options;  // For any thread, but for what a reload replaces.
  EventLoop& loop;
  Producers& producers;
  Sessions& sessions;
  Activities& activities;
};

// Carries out one caller's requests, and knows nothing of gRPC. Its methods block, on any thread
// but the loop's.
class Requests {
 public:
  // Whether the caller has stopped waiting.
  using Cancelled = absl::FunctionRef<bool()>;
  // Sends one response. False if the caller has gone.
  template <typename Response>
  using Send = absl::FunctionRef<bool(const Response&)>;

  Requests(Core core, Caller caller) : core_(core), caller_(std::move(caller)) {}

  v1::Diagnosis Diagnose();
  v1::ListProcessesResponse ListProcesses();
  absl::StatusOr<v1::Activity> GetActivity(const v1::GetActivityRequest& request);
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
  struct Snapshot {
    std::shared_ptr<BlockLog> log;
    v1::Session session;
    std::vector<uint64_t> offsets;
  };

  absl::StatusOr<Session*> Find(const std::string& id, std::optional<size_t> buffer = {});
  // Runs `act` on the loop, and then takes the snapshot.
  absl::StatusOr<Snapshot> Look(const std::string& id, std::optional<size_t> buffer = {},
                                const std::function<void(LiveSession&)>& act = {});
  // Waits for the agents too, and then runs `act`, which returns the offsets.
  absl::StatusOr<Snapshot> SyncAndLook(
      const std::function<absl::StatusOr<Session*>()>& find,
      const std::function<std::vector<uint64_t>(LiveSession&)>& act);
  absl::StatusOr<Snapshot> FlushAndLook(const std::string& id, std::optional<size_t> buffer);

  const Core core_;
  const Caller caller_;
};

}  // namespace rocprofd::daemon
