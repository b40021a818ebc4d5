#include "daemon/activity/activity_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "daemon/node/gpu_processes.h"
#include "daemon/node/gpu_usage.h"
#include "daemon/node/topology.h"
#include "daemon/sessions/selector.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kMaxTraceNs = 60 * kSecond;
// strace stops its process all the time, but never for so long.
constexpr uint64_t kStoppedPatienceNs = 200 * kMillisecond;
constexpr uint64_t kSensorPatienceNs = 300 * kMillisecond;
constexpr auto kPollInterval = std::chrono::milliseconds(10);
// For the kernels of all the processes in one answer.
constexpr size_t kMaxKernelBytes = 2 * kMB;

bool IsHeld(const ProcessId& process) {
  return WhySilent(process) != v1::ProcessActivity::STATE_SILENT;
}

// One request's view of the node. Ask(), TakeAnswers() and TakeTheRest() are for the loop's thread.
class Query {
 public:
  Query(const v1::GetActivityRequest& request, const ProcessIdentity& caller, Producers& producers,
        Activities& activities)
      : request_(request), caller_(caller), producers_(producers), activities_(activities) {}

  absl::Status Ask(const v1::Node& node) {
    // A Selector knows only the pids of the living.
    v1::Selector any_pid = request_.selector();
    any_pid.clear_pids();
    ASSIGN_OR_RETURN(selector_, Selector::Resolve(any_pid, caller_, node, producers_));
    for (Producer& producer : producers_.all()) {
      if (!Selects(producer.identity(), producer.Describe(), producer.tag())) continue;
      if (request_.trace_for_ns() != 0) {
        activities_.Follow(producer, abi::BoottimeNs() + request_.trace_for_ns());
      }
      if (activities_.Find(producer.key())) syncs_[producer.key()] = producer.RequestSync();
    }
    return absl::OkStatus();
  }

  // Describes each process as soon as it has answered, before newer work clouds the answer. Returns
  // those that have yet to.
  std::vector<ProcessId> TakeAnswers() {
    std::vector<ProcessId> awaited;
    for (const auto& [key, sync] : syncs_) {
      const TrackedProcess* process = activities_.Find(key);
      if (process == nullptr || process->producer() == nullptr) continue;
      if (found_.contains(process->identity().id)) continue;
      if (process->producer()->HasSynced(sync)) {
        Add(*process, /*answered=*/true);
      } else {
        awaited.push_back(process->identity().id);
      }
    }
    return awaited;
  }

  void TakeTheRest() {
    TakeAnswers();
    for (const TrackedProcess& process : activities_.all()) {
      const bool was_asked = syncs_.contains(process.process().key());
      if ((was_asked || process.ending()) && !found_.contains(process.identity().id) &&
          Selects(process.identity(), process.process(), process.tag())) {
        Add(process, /*answered=*/false);
      }
    }
    for (const Producer& producer : producers_.all()) {
      with_agent_.insert(producer.identity().id.pid);
      AddUnasked(producer.identity(), producer.Describe(), producer.tag(), producer.world_size());
    }
  }

  // Reading a process's command line can block, so this is kept from the loop.
  void AddThoseWithoutAgent() {
    for (const pid_t pid : GpuProcesses()) {
      if (with_agent_.contains(pid)) continue;
      if (const absl::StatusOr<ProcessIdentity> process = Identify(pid); process.ok()) {
        AddUnasked(*process, DescribeWithoutAgent(*process), "", 0);
      }
    }
  }

  absl::Status Finish(v1::Activity& activity) {
    for (const uint32_t pid : request_.selector().pids()) {
      if (pids_found_.contains(pid)) continue;
      return absl::NotFoundError(fmt::format(
          "you have no GPU process {}; `rocprofctl ps` lists those that you have", pid));
    }
    for (auto& [id, process] : found_) {
      if (process.state() == v1::ProcessActivity::STATE_SILENT) process.set_state(WhySilent(id));
      *activity.add_processes() = std::move(process);
    }
    return absl::OkStatus();
  }

 private:
  bool Selects(const ProcessIdentity& process, const v1::Process& described, std::string_view tag) {
    if (!selector_->Matches(process, described, tag)) return false;
    const auto& pids = request_.selector().pids();
    if (pids.empty()) return true;
    const uint32_t pid = process.PidSeenBy(caller_);
    if (pid == 0 || std::ranges::count(pids, pid) == 0) return false;
    pids_found_.insert(pid);
    return true;
  }

  void Add(const TrackedProcess& process, bool answered) {
    v1::ProcessActivity& added = found_[process.identity().id] =
        process.Describe(answered, process.ending() ? 0 : request_.max_kernels());
    auto& kernels = *added.mutable_work()->mutable_kernels();
    size_t bytes = 0;
    const auto beyond_share = std::ranges::find_if(kernels, [&](const v1::KernelTime& kernel) {
      return (bytes += kernel.ByteSizeLong()) * syncs_.size() > kMaxKernelBytes;
    });
    kernels.erase(beyond_share, kernels.end());
  }

  void AddUnasked(const ProcessIdentity& process, const v1::Process& described,
                  std::string_view tag, uint32_t world_size) {
    if (found_.contains(process.id) || !Selects(process, described, tag)) return;
    v1::ProcessActivity& added = found_[process.id];
    *added.mutable_process() = described;
    added.set_world_size(world_size);
    added.set_started_ns(StartTimeNs(process.id));
    added.set_state(v1::ProcessActivity::STATE_NOT_ASKED);
  }

  const v1::GetActivityRequest& request_;
  const ProcessIdentity& caller_;
  Producers& producers_;
  Activities& activities_;
  std::optional<Selector> selector_;
  std::map<uint64_t, uint64_t> syncs_;  // By process key.
  std::map<ProcessId, v1::ProcessActivity> found_;
  std::set<uint32_t> pids_found_;
  std::set<pid_t> with_agent_;
};

v1::Node ReadNodeBriefly() {
  v1::Node node = ReadNode();
  node.clear_cpus();
  for (v1::Gpu& gpu : *node.mutable_gpus()) gpu.clear_properties();
  return node;
}

}  // namespace

absl::StatusOr<v1::Activity> QueryActivity(const v1::GetActivityRequest& request,
                                           const ProcessIdentity& caller, EventLoop& loop,
                                           Producers& producers, Activities& activities) {
  if (request.trace_for_ns() > kMaxTraceNs) {
    return absl::InvalidArgumentError("trace_for_ns is over a minute; ask again to go on tracing");
  }
  v1::Activity activity;
  const v1::Node& node = *activity.mutable_node() = ReadNodeBriefly();
  const uint64_t asked_ns = abi::BoottimeNs();
  Query query(request, caller, producers, activities);
  RETURN_IF_ERROR(loop.Call([&] { return query.Ask(node); }));
  if (request.gpu_usage()) {
    for (const v1::GpuUsage& usage : ReadGpuUsage(node, kSensorPatienceNs)) {
      *activity.add_gpu_usage() = usage;
    }
  }
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const std::vector<ProcessId> awaited = loop.Call([&] { return query.TakeAnswers(); });
    const uint64_t waited_ns = abi::BoottimeNs() - asked_ns;
    if (awaited.empty() || waited_ns >= kAgentPatienceNs) break;
    if (waited_ns >= kStoppedPatienceNs && std::ranges::all_of(awaited, IsHeld)) break;
  }
  loop.Call([&] {
    query.TakeTheRest();
    activity.set_traces_always(activities.traces_always());
  });
  *activity.mutable_node()->mutable_clock() = ReadClocks();
  query.AddThoseWithoutAgent();
  RETURN_IF_ERROR(query.Finish(activity));
  return activity;
}

void Anonymize(v1::Activity& activity) {
  for (v1::ProcessActivity& process : *activity.mutable_processes()) {
    process.mutable_process()->clear_command();
    if (!process.has_work()) continue;
    v1::Work& work = *process.mutable_work();
    if (work.has_last_kernel()) work.mutable_last_kernel()->clear_name();
    for (v1::QueueActivity& queue : *work.mutable_queues()) queue.clear_kernel();
    for (v1::OpenMarker& marker : *work.mutable_open_markers()) marker.clear_text();
    work.clear_kernels();
  }
}

}  // namespace rocprofd::daemon
