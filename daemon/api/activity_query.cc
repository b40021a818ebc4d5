#include "daemon/api/activity_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "capture/gpu_faults.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/gpu_usage.h"
#include "daemon/host/occupancy.h"
#include "daemon/host/process_state.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/host/topology.h"
#include "daemon/process/outside_reading.h"
#include "daemon/process/queue_positions.h"
#include "daemon/process/work_summary.h"
#include "daemon/runtime/pending_read.h"
#include "daemon/sessions/selector.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kMaxTraceNs = 60 * kSecond;
// A process that stays stopped this long is not waited for. strace stops its process all the time,
// but only briefly.
constexpr uint64_t kStoppedTimeoutNs = 200 * kMillisecond;
constexpr uint64_t kSensorTimeoutNs = 300 * kMillisecond;
// The first limit is for all the reading from outside, and the second for that together with the
// wait for agents.
constexpr uint64_t kOutsideTimeoutNs = 2 * kSecond;
constexpr uint64_t kTotalTimeoutNs = 3 * kSecond;
constexpr auto kPollInterval = std::chrono::milliseconds(10);
// This limits the kernels of all the processes in one answer.
constexpr size_t kMaxKernelBytes = 2 * kMB;

bool IsSuspended(const ProcessId& process) {
  return WhySilent(process) != v1::ProcessActivity::STATE_SILENT;
}

bool StaysSuspended(const ProcessId& process) {
  constexpr int kLooksAtDebugged = 5;
  for (int look = 1; look < kLooksAtDebugged; ++look) {
    if (WhySilent(process) != v1::ProcessActivity::STATE_TRACED) break;
    std::this_thread::sleep_for(kPollInterval);
  }
  return IsSuspended(process);
}

// One process of the answer.
struct Subject {
  std::shared_ptr<const ProcessIdentity> identity;
  uint64_t key;
  bool may_yet_connect;
  std::optional<Process::Sync> sync;
  std::optional<v1::ProcessActivity> activity;
  std::optional<WorkSummary> work;
  uint64_t asked_ns = 0;
  std::shared_ptr<const QueueReading> queues;
  std::shared_ptr<const QueueReading> last_outside_reading;
};

// The latest program of each process that is running, or has ended and is still remembered.
std::map<ProcessId, Subject> FindSubjects(const Selector& selector, const Processes& processes,
                                          uint64_t now_ns) {
  std::map<ProcessId, const Process*> latest;
  for (const Process& process : processes.all()) {
    const ProcessModel& model = process.model();
    const bool is_of_interest = process.has_ended()
                                    ? process.has_had_agent() && !process.is_passive() &&
                                          !model.ended_unobserved && process.KeptUntilNs() > now_ns
                                    : process.is_running();
    if (!is_of_interest || !selector.MatchesAllButName(model)) continue;
    const Process*& chosen = latest[model.identity->id];
    if (!chosen || chosen->model().recorded.from_ns < model.recorded.from_ns) chosen = &process;
  }
  std::map<ProcessId, Subject> subjects;
  for (const auto& [id, process] : latest) {
    subjects[id] = {process->model().identity, process->key(),
                    process->has_had_agent() && processes.MayYetConnect(*process)};
  }
  return subjects;
}

void Describe(const Process& process, Subject& subject) {
  using Activity = v1::ProcessActivity;
  const bool has_answered = subject.sync && process.HasSynced(*subject.sync);
  Activity& activity = subject.activity.emplace();
  *activity.mutable_process() = process.Describe();
  activity.set_world_size(activity.process().world_size());
  activity.set_started_ns(StartTimeNs(process.identity().id));
  const std::vector<v1::GpuFault>& faults = process.model().gpu_faults;
  activity.mutable_gpu_faults()->Assign(faults.begin(), faults.end());
  activity.set_state(process.has_ended() ? Activity::STATE_ENDED
                     : has_answered      ? Activity::STATE_ANSWERED
                     : subject.sync      ? Activity::STATE_SILENT
                                         : Activity::STATE_NOT_ASKED);
  if (process.has_ended()) *activity.mutable_ending() = *process.model().ending;
  subject.last_outside_reading = process.outside_reading();
  if (has_answered) {
    const auto& reading = process.producer()->queue_reading();
    if (reading && reading->taken_ns >= subject.asked_ns) {
      subject.queues = reading;
      *activity.mutable_communicators() = reading->communicators;
    }
  }
  if (process.followed_kinds() == 0) return;
  std::span<const abi::BlockedQueue> blocked;
  if (has_answered) blocked = process.producer()->blocked_queues_untrusted();
  subject.work = WorkSummary::Of(process.model(), process.followed_kinds(), blocked);
}

bool NeedsOutsideReading(const Subject& subject) {
  if (!subject.activity || subject.activity->has_ending()) return false;
  return subject.queues ? subject.queues->missed_queues != 0 : !subject.work;
}

// One request's view of the node, on that request's thread.
class Query {
 public:
  Query(const v1::GetActivityRequest& request, const ProcessIdentity& caller, Services& services,
        Processes& processes)
      : request_(request), caller_(caller), services_(services), processes_(processes) {}

  absl::Status Choose(const v1::Node& node) {
    // A Selector refuses a process that has ended, or has no agent.
    v1::Selector any_pid = request_.selector();
    any_pid.clear_pids();
    ASSIGN_OR_RETURN(const Selector selector,
                     Compute([&] { return Selector::Resolve(any_pid, caller_, node, {}, {}); }));
    processes_.AwaitRefresh(caller_.tenant);
    for (;; std::this_thread::sleep_for(kPollInterval)) {
      subjects_ =
          OnLoop([&] { return FindSubjects(selector, processes_, services_.loop.NowNs()); });
      if (std::ranges::none_of(subjects_ | std::views::values, &Subject::may_yet_connect)) break;
    }
    const auto& pids = request_.selector().pids();
    std::set<uint32_t> missing(pids.begin(), pids.end());
    auto is_left_out = [&](const auto& entry) {
      const ProcessIdentity& process = *entry.second.identity;
      const uint32_t pid = process.PidSeenBy(caller_);
      if (!pids.empty() && (pid == 0 || std::ranges::count(pids, pid) == 0)) return true;
      if (!selector.MatchesName(process)) return true;
      missing.erase(pid);
      return false;
    };
    auto narrow = [&] { return std::erase_if(subjects_, is_left_out); };
    selector.has_name() ? Compute(narrow) : narrow();
    if (missing.empty()) return absl::OkStatus();
    return absl::NotFoundError(fmt::format(
        "you have no GPU process {}; `rocprofctl ps` lists those that you have", *missing.begin()));
  }

  void Ask() {
    ForEachAwaited([&](Process& process, Subject& subject) {
      if (request_.trace_for_ns() != 0)
        process.Follow(services_.loop.NowNs() + request_.trace_for_ns());
      subject.asked_ns = services_.loop.NowNs();
      if (request_.watch_queues() && process.producer() != nullptr && !process.is_passive()) {
        subject.sync = process.RequestActivity(/*is_for_hang=*/true);
      } else if (process.followed_kinds() != 0) {
        subject.sync = process.RequestSync();
      }
    });
  }

  // Describes each process as soon as it has answered, before newer work clouds the answer. Returns
  // those that have yet to.
  std::vector<ProcessId> TakeAnswers(bool is_last_chance) {
    std::vector<ProcessId> awaited;
    ForEachAwaited([&](const Process& process, Subject& subject) {
      if (!is_last_chance && subject.sync && process.IsAwaiting(*subject.sync)) {
        return awaited.push_back(process.identity().id);
      }
      Describe(process, subject);
    });
    return awaited;
  }

  // Reads the processes whose agents have not shown all their queues, if they have agents at all.
  void ReadFromOutside(uint64_t deadline_ns) {
    std::map<ProcessId, PendingRead<OutsideReading>> pending;
    for (const auto& [id, subject] : subjects_) {
      if (!NeedsOutsideReading(subject)) continue;
      const std::string queue = InspectorQueueOf(caller_.tenant, pending.size());
      pending.try_emplace(id, services_.loop.workers().QueueNamed(queue), deadline_ns,
                          std::bind_front(OutsideReading::Take, *subject.identity,
                                          subject.last_outside_reading, deadline_ns));
    }
    for (auto& [id, read] : pending) AddOutsideReading(read.Await(), subjects_.at(id));
  }

  void Finish(v1::Activity& activity) {
    KernelNamer namer;
    for (auto& [id, subject] : subjects_) {
      if (!subject.activity) continue;
      v1::ProcessActivity& process = *activity.add_processes() = *std::move(subject.activity);
      const bool has_no_agent_to_ask =
          process.state() == v1::ProcessActivity::STATE_NOT_ASKED && request_.watch_queues();
      if (process.state() == v1::ProcessActivity::STATE_SILENT ||
          (has_no_agent_to_ask && StaysSuspended(id))) {
        process.set_state(WhySilent(id));
      }
      if (subject.queues && request_.watch_queues()) {
        *process.mutable_watch() =
            LocateWork(*subject.queues, std::bind_front(HasWaves, id.pid), namer);
      }
      if (!subject.work) continue;
      *process.mutable_work() =
          subject.work->Describe(process.has_ending() ? 0 : request_.max_kernels(), namer);
      auto& kernels = *process.mutable_work()->mutable_kernels();
      size_t bytes = 0;
      const auto beyond_share = std::ranges::find_if(kernels, [&](const v1::KernelTime& kernel) {
        return (bytes += kernel.ByteSizeLong()) * subjects_.size() > kMaxKernelBytes;
      });
      kernels.erase(beyond_share, kernels.end());
    }
  }

 private:
  void AddOutsideReading(absl::StatusOr<OutsideReading> reading, Subject& subject) {
    v1::ProcessActivity& activity = *subject.activity;
    if (!reading.ok()) {
      if (!subject.queues) activity.set_unwatched_reason(MessageOf(reading.status()));
      return;
    }
    if (reading->rank && !activity.process().has_rank()) {
      activity.mutable_process()->set_rank(*reading->rank);
      activity.mutable_process()->set_world_size(reading->world_size);
      activity.set_world_size(reading->world_size);
    }
    subject.queues = std::make_shared<QueueReading>(reading->queues);
    reading->queues.kernel_names.clear();
    const auto kept = std::make_shared<QueueReading>(std::move(reading->queues));
    OnLoop([&] {
      if (Process* process = processes_.Find(subject.key)) process->set_outside_reading(kept);
    });
  }

  template <typename Function>
  std::invoke_result_t<Function> OnLoop(Function function) {
    return services_.scheduler.Call(caller_.tenant, std::move(function));
  }
  template <typename Function>
  std::invoke_result_t<Function> Compute(Function function) {
    return services_.loop.workers().Call(ComputeQueueOf(caller_.tenant), std::move(function));
  }
  void ForEachAwaited(absl::FunctionRef<void(Process&, Subject&)> visit) {
    OnLoop([&] {
      for (auto& [id, subject] : subjects_) {
        Process* process = processes_.Find(subject.key);
        if (process != nullptr && !subject.activity) visit(*process, subject);
      }
    });
  }

  const v1::GetActivityRequest& request_;
  const ProcessIdentity& caller_;
  Services& services_;
  Processes& processes_;
  std::map<ProcessId, Subject> subjects_;
};

v1::Node ReadNodeBriefly() {
  v1::Node node = ReadNode();
  node.clear_cpus();
  for (v1::Gpu& gpu : *node.mutable_gpus()) gpu.clear_properties();
  return node;
}

}  // namespace

absl::StatusOr<v1::Activity> QueryActivity(const v1::GetActivityRequest& request,
                                           const ProcessIdentity& caller, Services& services,
                                           Processes& processes) {
  if (request.trace_for_ns() > kMaxTraceNs) {
    return absl::InvalidArgumentError("trace_for_ns is over a minute; ask again to go on tracing");
  }
  v1::Activity activity;
  const v1::Node& node = *activity.mutable_node() = ReadNodeBriefly();
  Query query(request, caller, services, processes);
  RETURN_IF_ERROR(query.Choose(node));
  const uint64_t asked_ns = services.loop.NowNs();
  query.Ask();
  if (request.gpu_usage()) {
    for (const v1::GpuUsage& usage : ReadGpuUsage(node, kSensorTimeoutNs)) {
      *activity.add_gpu_usage() = usage;
    }
  }
  for (;; std::this_thread::sleep_for(kPollInterval)) {
    const std::vector<ProcessId> awaited = query.TakeAnswers(/*is_last_chance=*/false);
    const uint64_t waited_ns = services.loop.NowNs() - asked_ns;
    if (awaited.empty() || waited_ns >= kAgentTimeoutNs) break;
    if (waited_ns >= kStoppedTimeoutNs && std::ranges::all_of(awaited, IsSuspended)) break;
  }
  query.TakeAnswers(/*is_last_chance=*/true);
  if (request.watch_queues()) {
    query.ReadFromOutside(
        std::min(services.loop.NowNs() + kOutsideTimeoutNs, asked_ns + kTotalTimeoutNs));
  }
  *activity.mutable_node()->mutable_clock() = ReadClocks(services.loop.clock());
  activity.set_traces_always(services.options.flight_recorder.enabled ||
                             services.options.metrics.dispatches);
  query.Finish(activity);
  for (v1::ProcessActivity& process : *activity.mutable_processes()) {
    if (!request.gpu_usage() || process.has_ending()) continue;
    if (const auto held = HoldingsOf(process.process().pid()))
      process.mutable_holdings()->Assign(held->begin(), held->end());
  }
  return activity;
}

void Anonymize(v1::Activity& activity) {
  for (v1::ProcessActivity& process : *activity.mutable_processes()) {
    process.mutable_process()->clear_command();
    process.clear_communicators();
    if (process.has_watch()) {
      for (v1::WatchedQueue& queue : *process.mutable_watch()->mutable_queues()) {
        queue.clear_kernel();
        queue.clear_kernel_before();
        for (v1::Packet& packet : *queue.mutable_packets()) packet.clear_kernel();
      }
    }
    for (v1::GpuFault& fault : *process.mutable_gpu_faults()) capture::Anonymize(fault);
    if (!process.has_work()) continue;
    v1::Work& work = *process.mutable_work();
    if (work.has_last_kernel()) work.mutable_last_kernel()->clear_name();
    for (v1::QueueActivity& queue : *work.mutable_queues()) queue.clear_kernel();
    for (v1::OpenMarker& marker : *work.mutable_open_markers()) marker.clear_text();
    work.clear_kernels();
  }
}

}  // namespace rocprofd::daemon
