#include "daemon/sessions/session_starter.h"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "base/random_id.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/host/topology.h"
#include "daemon/sessions/config.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxRequestIdBytes = 256;
constexpr uint64_t kMaxStartLeadNs = 365 * kDay;
constexpr std::chrono::milliseconds kRetryPause(100);

// A request id of this form becomes the session's id, so that a client can give a session one id on
// several nodes.
bool NamesSession(const std::string& request_id) {
  return request_id.size() == 16 &&
         request_id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

absl::Status CheckStartTime(const v1::SessionConfig& config, uint64_t now_unix_ns) {
  if (!config.has_start_unix_ns()) return absl::OkStatus();
  // Nodes that are told one time hear of it at different moments, so a little lateness is normal.
  const uint64_t at = config.start_unix_ns();
  if (at <= now_unix_ns + kMaxStartLeadNs && at + 10 * kSecond >= now_unix_ns)
    return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "the start time, {}, {}; the node's time is {}", FormatTime(at),
      at < now_unix_ns ? "has passed" : "is over a year ahead", FormatTime(now_unix_ns)));
}

}  // namespace

absl::StatusOr<std::string> SessionStarter::Start(const Caller& caller,
                                                  v1::SessionConfig config_untrusted,
                                                  const std::string& request_id,
                                                  const std::string& cause) {
  if (request_id.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a request id may have at most {} bytes", kMaxRequestIdBytes));
  }
  const Tenant& owner = caller.process.tenant;
  SessionPlan checked;
  RETURN_IF_ERROR(services_.loop.workers().Call(
      ComputeQueueOf(owner), [&] { return Normalize(config_untrusted, checked); }));
  for (;; std::this_thread::sleep_for(kRetryPause)) {
    SessionPlan plan{.owner = owner,
                     .kernels = checked.kernels,
                     .probes = checked.probes,
                     .needs = checked.needs};
    plan.state.set_container(owner.container);
    plan.state.set_boot_id(BootId());
    plan.state.set_request_id(request_id);
    plan.state.mutable_session()->set_owner_uid(owner.uid);
    *plan.state.mutable_session()->mutable_config() = config_untrusted;
    absl::StatusOr<std::string> id = TryStart(caller, cause, std::move(plan));
    // Agents take up to a second to find a restarted daemon.
    if (!absl::IsAborted(id.status())) return id;
  }
}

absl::Status SessionStarter::Normalize(v1::SessionConfig& config_untrusted,
                                       SessionPlan& plan) const {
  auto normalize_sources = [&](v1::SessionConfig& config) {
    for (const SourceProvider* provider : providers_) RETURN_IF_ERROR(provider->Normalize(config));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(NormalizeConfig(config_untrusted, normalize_sources));
  const v1::SessionConfig& config = config_untrusted;
  ASSIGN_OR_RETURN(plan.kernels, KernelChoice::Compile(config.trace()));
  plan.probes = ProbesOf(config.trace());
  for (const SourceProvider* provider : providers_) {
    if (provider->IsWanted(config)) RETURN_IF_ERROR(provider->AddNeeds(config, plan.needs));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> SessionStarter::TryStart(const Caller& caller, const std::string& cause,
                                                     SessionPlan plan) {
  const Tenant& owner = caller.process.tenant;
  const std::string request_id = plan.state.request_id();
  v1::Session& session = *plan.state.mutable_session();
  processes_.AwaitRefresh(owner);
  std::vector<ProcessInfo> processes;
  uint64_t disk_room_bytes = 0;
  auto find_earlier = [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const Sessions::Entry* earlier,
                     sessions_.CheckStart(owner, session.config(), request_id, plan.needs.lease));
    if (earlier != nullptr) return earlier->state.session().id();
    session.set_id(NamesSession(request_id) && !sessions_.Has(request_id) ? request_id
                                                                          : RandomId());
    processes = processes_.List(owner);
    disk_room_bytes = services_.ledger.AllowanceOf(owner, Resource::kDisk).room();
    return "";
  };
  ASSIGN_OR_RETURN(std::string earlier, services_.scheduler.Call(owner, find_earlier));
  if (!earlier.empty()) return earlier;

  plan.node = ReadNode();
  *plan.node.mutable_clock() = ReadClocks(services_.loop.clock());
  RETURN_IF_ERROR(CheckStartTime(session.config(), plan.node.clock().unix_ns()));
  RETURN_IF_ERROR(services_.loop.workers().Call(ComputeQueueOf(owner), [&] {
    return PlanSources(caller, std::move(processes), disk_room_bytes, cause, plan);
  }));

  // A chosen id may be that of a session whose files are still being removed.
  const std::string directory =
      sessions_.directory() + "/" + (session.id() == request_id ? RandomId() : session.id());
  RETURN_IF_ERROR(BlockLog::MakeDirectory(directory));
  bool uses_directory = false;
  auto start = [&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const Sessions::Entry* started,
                     sessions_.Start(std::move(plan), directory, caller.connection));
    uses_directory = started->resources.log->directory() == directory;
    return started->state.session().id();
  };
  absl::StatusOr<std::string> id = services_.scheduler.Call(owner, start);
  if (std::error_code harmless; !uses_directory) std::filesystem::remove(directory, harmless);
  return id;
}

absl::Status SessionStarter::PlanSources(const Caller& caller, std::vector<ProcessInfo> processes,
                                         uint64_t disk_room_bytes, const std::string& cause,
                                         SessionPlan& plan) {
  const v1::Session& session = plan.state.session();
  ASSIGN_OR_RETURN(
      plan.selector,
      Selector::Resolve(session.config().selector(), caller.process, plan.node, processes,
                        {.only_with_agent = plan.needs.agents, .also_ended = plan.needs.past}));
  for (bool is_first = true; SourceProvider * provider : providers_) {
    if (!provider->IsWanted(session.config())) continue;
    if (std::exchange(is_first, false)) {
      std::erase_if(processes, [&](const ProcessInfo& process) {
        return !(process.is_running || plan.needs.past) || !plan.selector.Matches(process);
      });
    }
    const SourceRequest request{session.id(), session.config(), plan.selector,   plan.owner,
                                plan.node,    processes,        disk_room_bytes, cause};
    ASSIGN_OR_RETURN(plan.sources.emplace_back(), provider->Plan(request, plan.needs));
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
