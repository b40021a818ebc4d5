#include "daemon/process/processes.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/host/gpu_processes.h"
#include "daemon/host/process_state.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kCloseScanPeriodNs = 20 * kMillisecond;
constexpr uint64_t kLookPeriodNs = 200 * kMillisecond;
// A connected process is looked at every second, since the child of a _Fork() or a clone() keeps
// its socket open after its end.
constexpr uint64_t kLooksPerSecond = kSecond / kLookPeriodNs;
constexpr std::chrono::seconds kRefreshTimeout(2);
// An agent that has no daemon looks for one every second.
constexpr uint64_t kReconnectionNs = 2 * kSecond;
// After an upgrade, every job of the node is turned away.
constexpr uint64_t kNoticePeriodNs = 600 * kSecond;
constexpr size_t kMaxEndedProcesses = 1024;

}  // namespace

Processes::Processes(Services& services)
    : services_(services),
      began_ns_(services.loop.NowNs()),
      pending_(services.loop, std::bind_front(&Processes::Greet, this)),
      host_(services.loop, {std::bind_front(&Processes::KnownPids, this),
                            std::bind_front(&Processes::OnFound, this)}) {}

void Processes::Accept(UniqueFd socket, ProcessIdentity identity) {
  const pid_t pid = identity.id.pid;
  const Tenant owner = identity.tenant;
  if (!pending_.Add(std::move(socket), std::move(identity))) OnMissed(pid, owner);
}

void Processes::OnMissed(pid_t pid, const Tenant& owner) {
  for (Observer* observer : observers_) observer->OnMissed(pid, owner);
}

void Processes::Greet(Greeting greeting) {
  const auto shared = std::make_shared<Greeting>(std::move(greeting));
  services_.scheduler.Post(shared->identity.tenant, [this, shared] { Admit(std::move(*shared)); });
}

void Processes::Admit(Greeting greeting) {
  const ProcessId id = greeting.identity.id;
  const Tenant owner = greeting.identity.tenant;
  const uint64_t key = ProcessKey(id, greeting.hello_untrusted.instance);
  const bool is_foreign = greeting.hello_untrusted.protocol_version != abi::kProtocolVersion;

  // A process has one agent. If the old connection is still open, a forked child holds it.
  Process* earlier = FindRunning(id);
  if (earlier != nullptr && earlier->producer() != nullptr) {
    if (earlier->key() == key && is_foreign && earlier->producer()->turned_away())
      return earlier->KeepWaiting(std::move(greeting.socket));
    earlier->Disconnect(/*program_goes_on=*/earlier->key() == key);
    successors_.insert_or_assign(id, std::move(greeting));
    return;
  }
  const size_t agents = std::ranges::count_if(all(), [&](const Process& other) {
    return other.producer() != nullptr && other.tenant().SharesLimitsWith(owner);
  });
  if (agents >= kMaxAgentsPerTenant) return OnMissed(id.pid, owner);

  if (earlier != nullptr && !earlier->has_had_agent() &&
      earlier->identity().program() == greeting.identity.program()) {
    for (Observer* observer : observers_) observer->OnSuperseded(*earlier);
    Forget(earlier->key(), /*is_early=*/false);
  } else if (earlier != nullptr && earlier->key() != key) {
    earlier->OnStatus({.was_replaced = true});
  }
  const auto known = by_key_.find(key);
  const bool is_new = known == by_key_.end() || known->second->tenant() != owner;
  Process& process = is_new
                         ? Add(NewModel(greeting.identity, greeting.hello_untrusted.instance), {})
                         : *known->second;
  if (const absl::Status connected = process.Connect(std::move(greeting)); !connected.ok()) {
    if (is_new) Forget(key, /*is_early=*/false);
    LogWarning(fmt::format("refused the agent of process {}: {}", id.pid, MessageOf(connected)));
    return OnMissed(id.pid, owner);
  }
  if (const uint64_t now_ns = services_.loop.NowNs(); is_foreign && now_ns >= next_notice_ns_) {
    next_notice_ns_ = now_ns + kNoticePeriodNs;
    LogWarning(fmt::format("turned away process {}, and `rocprofctl ps` lists any others: {}",
                           id.pid, process.Describe().reason()));
  }
  for (Observer* observer : observers_) observer->OnProcess(process);
}

ProcessModel Processes::NewModel(ProcessIdentity identity, uint64_t instance) const {
  ProcessModel model{.description = Describe(identity, instance),
                     .recorded = {services_.loop.NowNs()}};
  model.identity = std::make_shared<const ProcessIdentity>(std::move(identity));
  const FlightRecorderOptions& recorder = services_.options.flight_recorder;
  if (recorder.enabled) model.ring.emplace(recorder.bytes);
  return model;
}

Process& Processes::Add(ProcessModel model, std::shared_ptr<ProcessWatch> watch) {
  const uint64_t key = model.description.key();
  if (by_key_.contains(key)) Forget(key, /*is_early=*/true);
  return *(by_key_[key] = std::make_shared<Process>(services_, std::move(model), std::move(watch),
                                                    std::bind_front(&Processes::OnChange, this)));
}

void Processes::Restore(ProcessModel model) {
  Add(std::move(model), nullptr).Look();
  next_expiry_ns_ = 0;
}

// The address of its stack tells this program from the process's other programs.
Process& Processes::AddWithoutAgent(ProcessIdentity identity, std::shared_ptr<ProcessWatch> watch) {
  const uint64_t instance = identity.stack_address;
  return Add(NewModel(std::move(identity), instance), std::move(watch));
}

Process& Processes::FindOrAddSampled(const ProcessIdentity& identity, uint32_t gpu_id) {
  if (Process* known = FindRunning(identity.id)) return *known;
  // The sample may be older than the end of its process.
  for (Process& ended : all()) {
    if (ended.identity().program() == identity.program()) return ended;
  }
  Process& added = AddWithoutAgent(identity, nullptr);
  added.OnStatus({.has_driver_open = true, .gpu_ids = {gpu_id}});
  added.Look();
  return added;
}

void Processes::OnFound(ProcessIdentity identity, std::shared_ptr<ProcessWatch> watch,
                        const ProcessStatus& status) {
  Process* known = FindRunning(identity.id);
  if (known != nullptr && known->has_had_agent()) return;
  if (known != nullptr && known->identity().program() == identity.program())
    return known->OnStatus(status);
  if (known != nullptr) known->OnStatus({.was_replaced = true});
  // Its agent may have come and gone while it was being identified.
  const bool has_exited = std::ranges::any_of(all(), [&](const Process& ended) {
    return ended.identity().id == identity.id && !ended.model().ending->exec();
  });
  if (has_exited || status.has_ended) return;
  AddWithoutAgent(std::move(identity), std::move(watch)).OnStatus(status);
}

// A process that has had no queue so far is looked at again by every scan.
std::set<pid_t> Processes::KnownPids() const {
  std::set<pid_t> pids;
  for (const Process& process : all()) {
    if (process.has_used_gpu() && !process.has_ended()) pids.insert(process.identity().id.pid);
  }
  return pids;
}

Process* Processes::Find(uint64_t key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? found->second.get() : nullptr;
}

Process* Processes::FindRunning(const ProcessId& id) const {
  for (Process& process : all()) {
    if (process.identity().id == id && !process.has_ended()) return &process;
  }
  return nullptr;
}

bool Processes::MayYetConnect(const Process& process) const {
  return process.producer() == nullptr && !process.has_ended() &&
         StartTimeNs(process.identity().id) < began_ns_ &&
         services_.loop.NowNs() < began_ns_ + kReconnectionNs;
}

double Processes::dropped_untrusted() const {
  double sum = dropped_by_forgotten_;
  for (const Process& process : all()) sum += process.dropped_untrusted();
  return sum;
}

void Processes::OnChange(Process& process, Process::Change change) {
  next_expiry_ns_ = 0;
  switch (change) {
    case Process::Change::kDisconnected:
      if (auto successor = successors_.extract(process.identity().id))
        Greet(std::move(successor.mapped()));
      return;
    case Process::Change::kEnded:
      for (Observer* observer : observers_) observer->OnEnded(process);
      return;
    case Process::Change::kUsesAnotherGpu:
      for (Observer* observer : observers_) observer->OnProcess(process);
      return;
  }
}

std::shared_ptr<void> Processes::WatchClosely() {
  std::shared_ptr<void> watch = close_watch_.lock();
  if (!watch) {
    close_watch_ = watch = std::make_shared<bool>();
    next_scan_ns_ = 0;
  }
  return watch;
}

// The scan comes second, since a process that has become another program is then found again.
void Processes::Refresh(const Tenant& viewer, const DoneToken& token) {
  const DoneToken looks = WhenDone([this, token, alive = lifetime_.watch()] {
    if (!alive.expired()) host_.Scan(token);
  });
  for (Process& process : all()) {
    const Producer* producer = process.producer();
    if (viewer.Sees(process.tenant()) && (producer == nullptr || producer->has_hung_up()))
      process.Look(looks);
  }
}

void Processes::AwaitRefresh(const Tenant& viewer) {
  const auto done = std::make_shared<std::promise<void>>();
  services_.scheduler.Call(viewer,
                           [&] { Refresh(viewer, WhenDone([done] { done->set_value(); })); });
  done->get_future().wait_for(kRefreshTimeout);
}

std::vector<ProcessInfo> Processes::List(const Tenant& viewer) const {
  std::vector<ProcessInfo> list;
  for (const Process& process : all()) {
    if (!viewer.Sees(process.tenant())) continue;
    ProcessInfo info = process.Info();
    info.may_yet_connect = MayYetConnect(process);
    if (info.is_running || info.has_history) list.push_back(std::move(info));
  }
  // A process's latest program comes first.
  std::ranges::sort(list, {}, [&](const ProcessInfo& info) {
    const uint64_t met_ns = by_key_.at(info.description.key())->model().recorded.from_ns;
    return std::pair(info.description.pid(), ~met_ns);
  });
  return list;
}

uint64_t Processes::Tick(uint64_t now_ns) {
  uint64_t due_ns = pending_.Tick(now_ns);
  if (now_ns >= next_expiry_ns_) next_expiry_ns_ = ForgetExpired(now_ns);
  const Options& options = services_.options;
  const bool is_close = !close_watch_.expired();
  if (is_close || options.flight_recorder.enabled) {
    if (now_ns >= next_scan_ns_) {
      next_scan_ns_ = NextMultiple(now_ns, is_close ? kCloseScanPeriodNs : kLookPeriodNs);
      host_.Scan();
    }
    due_ns = std::min(due_ns, next_scan_ns_);
  }
  if (now_ns >= next_look_ns_) {
    next_look_ns_ = NextMultiple(now_ns, kLookPeriodNs);
    LookAtAll(is_close || options.flight_recorder.enabled, ++looks_ % kLooksPerSecond == 0);
  }
  return std::min(due_ns, next_expiry_ns_);
}

// The looks need no timer of their own, since whoever traces or scans wakes the loop often enough.
void Processes::LookAtAll(bool unconnected, bool traced) {
  for (Process& process : all()) {
    const Producer* producer = process.producer();
    const bool is_due = producer != nullptr ? traced && producer->kinds() != 0
                                            : unconnected || process.has_had_agent();
    if (is_due) process.Look();
  }
}

uint64_t Processes::ForgetExpired(uint64_t now_ns) {
  uint64_t due_ns = kNever;
  std::vector<uint64_t> expired;
  std::map<std::string, std::vector<const Process*>> ended_by_account;
  size_t ended = 0;
  for (const auto& [key, process] : by_key_) {
    if (process->producer() != nullptr) continue;
    // A process that runs on without its agent is found again by a scan.
    const bool is_dispensable =
        process->has_had_agent() && !process->model().ring && process->followed_kinds() == 0;
    const uint64_t until_ns = process->has_ended() ? process->KeptUntilNs()
                              : is_dispensable     ? 0
                                                   : kNever;
    if (process.use_count() > 1) {
      if (until_ns != kNever) due_ns = std::min(due_ns, now_ns + kLookPeriodNs);
    } else if (until_ns <= now_ns) {
      expired.push_back(key);
    } else if (process->has_ended()) {
      due_ns = std::min(due_ns, until_ns);
      ended_by_account[process->tenant().account()].push_back(process.get());
      ++ended;
    }
  }
  for (const uint64_t key : expired) Forget(key, /*is_early=*/false);

  // Whoever has the most gives way, so that one tenant's short programs cost no other's.
  for (; ended > kMaxEndedProcesses; --ended) {
    auto& [account, most] = *std::ranges::max_element(
        ended_by_account, {}, [](const auto& entry) { return entry.second.size(); });
    const auto oldest = std::ranges::min_element(
        most, {}, [](const Process* process) { return process->model().ending->time_ns(); });
    Forget((*oldest)->key(), /*is_early=*/true);
    most.erase(oldest);
  }
  return due_ns;
}

void Processes::Forget(uint64_t key, bool is_early) {
  const std::shared_ptr<Process> process = std::move(by_key_.extract(key).mapped());
  dropped_by_forgotten_ += process->dropped_untrusted();
  for (Observer* observer : observers_) observer->OnForgotten(*process, is_early);
}

}  // namespace rocprofd::daemon
