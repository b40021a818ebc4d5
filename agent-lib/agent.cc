#include "agent-lib/agent.h"

#include <algorithm>
#include <utility>

#include "agent-lib/core/background_thread.h"
#include "agent-lib/core/environment.h"
#include "agent-lib/core/given_names.h"
#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/core/pauses.h"
#include "agent-lib/core/poll_until.h"
#include "agent-lib/libraries/early_markers.h"
#include "agent-lib/queue_report.h"

namespace rocprofd::agent {
namespace {

constexpr int kMaxHoldMs = 2000;
constexpr int kMaxWaitAtExitMs = 100;
constexpr int kFirstRetryMs = 50;
constexpr int kBusyTickMs = 2;        // Work is in flight.
constexpr int kRecordingTickMs = 10;  // A submission wakes nobody, so the thread polls.
constexpr int kIdleTickMs = 1000;
// This is shorter than the idle tick, so that every idle tick looks at the queues.
constexpr uint64_t kWatchPeriodNs = abi::kNsPerSecond / 2;
constexpr int kMaxRoomWaitMs = 200;

std::vector<NameableGpu> NameableGpus(const Devices& devices) {
  const std::vector<int> visible = Environment::Read().hip_devices;
  std::vector<NameableGpu> gpus;
  for (const Device& device : devices.all()) {
    if (device.gpu_id == 0) continue;
    const int place = static_cast<int>(gpus.size());
    const auto seen = std::ranges::find(visible, place);
    const int64_t chosen = seen != visible.end() ? seen - visible.begin() : -1;
    gpus.push_back({device.agent.handle, visible.empty() ? place : chosen, device.gpu_id});
  }
  return gpus;
}

// No later harvest will write the Completions that find shared memory full, so this waits for room.
void HarvestForLastTime(Runtime& runtime) {
  runtime.driver_events.Read(/*last_look=*/true);
  PollUntil(kMaxRoomWaitMs, [&] {
    WorkTracker::ForgetLackOfRoom();
    runtime.Harvest(/*last_look=*/true);
    return !WorkTracker::HasLackedRoom();
  });
}

void CountLostCompletions() {
  if (WorkTracker::HasLackedRoom()) CountDrops(abi::kDroppedWorkEnds, 1);
  WorkTracker::ForgetLackOfRoom();
}

}  // namespace

void Agent::OnLoad(TableHeader* tables, const std::string& library, Runtime::Listener listener) {
  // The agent is attached already if it came through rocprofiler-register, or was named twice.
  if (runtime_.get() != nullptr || thread_) return;
  const TableLayout layout(tables);
  const std::string passive_reason = layout.WhyUnknown();
  if (passive_reason.empty()) {
    Catalog& catalog = controller_.catalog();
    runtime_.Set(Runtime::Attach(layout, library, catalog, controller_.code_sender(), listener));
    Guarded([&] { SendNamesTo(catalog, NameableGpus(runtime_.get()->devices)); });
  } else {
    Log("passive: ", passive_reason.c_str());
  }
  const bool is_first = !g_probes.decided();
  if (is_first) FillHello(library, passive_reason);
  program_released_.Clear();
  program_is_held_ = true;
  StartThread();
  if (thread_) program_released_.Wait(kMaxHoldMs);
  program_is_held_ = false;
  g_probes.set_decided(true);
  if (is_first) FlushEarlyMarkers();
}

void Agent::OnUnload() {
  runtime_.End([](Runtime& runtime) {
    HarvestForLastTime(runtime);
    runtime.ShutDown();
    CountLostCompletions();
  });
  if (thread_) EndThread();
}

void Agent::OnRuntimeStillRunning() {
  if (thread_) return;
  Disconnect();
  abi::SetText(hello_.passive_reason,
               "two of its threads started HSA at once, which the agent can follow only if it is "
               "preloaded; start it with `rocprofctl exec`");
  StartThread();
}

void Agent::OnExit() {
  if (!g_probes.WantsAnything()) return;
  if (const auto lock = runtime_.TryLock(kMaxWaitAtExitMs)) {
    if (Runtime* runtime = runtime_.get()) HarvestForLastTime(*runtime);
    CountLostCompletions();
  }
  controller_.FlushAtEnd();
}

void Agent::OnGpuFault(const abi::GpuFault& fault) {
  std::optional<QueueReport> untraced_queues;
  // A refused free is reported from inside the runtime's allocator, and ends no kernel.
  if (fault.type != abi::GpuFault::Type::kMemoryError) {
    const auto lock = runtime_.TryLock(kMaxWaitAtExitMs);
    Runtime* runtime = lock ? runtime_.get() : nullptr;
    if (runtime != nullptr && g_probes.WantsAnything()) HarvestForLastTime(*runtime);
    if (runtime != nullptr && !g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH))
      untraced_queues.emplace().Read(*runtime, {.is_for_hang = 1});
  }
  if (untraced_queues) untraced_queues->SendTo(socket_);
  socket_.Send(fault);
}

void Agent::FillHello(const std::string& library, const std::string& passive_reason) {
  const Environment environment = Environment::Read();
  socket_path_ = environment.socket_path;
  SetRingWait(environment.ring_wait_ns);
  hello_.protocol_version = abi::kProtocolVersion;
  hello_.instance = abi::BoottimeNs();
  hello_.rank_plus_one = environment.rank ? *environment.rank + 1 : 0;
  hello_.world_size = environment.world_size;
  abi::SetText(hello_.agent_version, ROCPROFD_VERSION);
  abi::SetText(hello_.tag, environment.tag);
  abi::SetText(hello_.runtime_library, library);
  abi::SetText(hello_.passive_reason, passive_reason);
  if (const Runtime* runtime = runtime_.get()) {
    for (const Device& device : runtime->devices.all()) {
      if (device.gpu_id == 0 || hello_.gpu_count == abi::kMaxGpusPerProcess) continue;
      hello_.gpu_ids[hello_.gpu_count++] = device.gpu_id;
    }
  }
}

void Agent::StartThread() {
  auto run = [](void* agent) -> void* {
    static_cast<Agent*>(agent)->Run();
    return nullptr;
  };
  thread_must_end_.Clear();
  thread_ = StartBackgroundThread(run, this);
}

// Under a frozen daemon, the thread wakes by itself within a tick.
void Agent::EndThread() {
  if (g_probes.WantsAnything()) controller_.FlushAtEnd();
  thread_must_end_.Set();
  if (g_region == nullptr) socket_.ShutDown();
  const bool has_told = socket_.Send(abi::Suspend{});
  pthread_join(*std::exchange(thread_, std::nullopt), nullptr);
  // A connection that was made or lost just then would look to the daemon like a frozen agent's.
  if (has_told && g_region != nullptr) return controller_.StopSending();
  Disconnect();
}

void Agent::Run() {
  pthread_setname_np(pthread_self(), kAgentThreadName);
  for (int retry_ms = kFirstRetryMs; !thread_must_end_.is_set();) {
    if (Resume() || (socket_.Connect(socket_path_) && socket_.Send(hello_))) {
      Log("connected to ", socket_path_.c_str());
      Guarded([&] { Serve(); });
      if (thread_must_end_.is_set()) return;
      if (g_region != nullptr) retry_ms = kFirstRetryMs;
    } else if (retry_ms == kFirstRetryMs) {
      Log("no daemon answers at ", socket_path_.c_str());
    }
    Guarded([&] { Disconnect(); });
    program_is_held_ = false;
    program_released_.Set();
    WatchQueues();
    thread_must_end_.Wait(retry_ms);
    retry_ms = std::min(2 * retry_ms, kIdleTickMs);
  }
}

// Returns true if the connection of an earlier hsa_init still stands. The messages that came
// meanwhile are out of date, except for the offers of leases.
bool Agent::Resume() {
  if (g_region == nullptr) return false;
  DaemonSocket::Event event;
  do {
    int memfd = -1;
    event = socket_.Receive(/*timeout_ms=*/0, memfd);
    if (event == DaemonSocket::Event::kMessage) AcceptIfOffer(socket_.packet(), memfd);
    if (memfd >= 0) close(memfd);
  } while (event == DaemonSocket::Event::kMessage);
  if (event == DaemonSocket::Event::kTimeout && socket_.Send(abi::Resume{})) return true;
  Disconnect();
  return false;
}

// Returns when the connection is over, or the thread must end.
void Agent::Serve() {
  for (int tick_ms = kIdleTickMs; !thread_must_end_.is_set();) {
    int memfd = -1;
    const DaemonSocket::Event event = socket_.Receive(tick_ms, memfd);
    PublishThreadNames();
    bool ok = event != DaemonSocket::Event::kClosed;
    if (event == DaemonSocket::Event::kMessage) ok = Handle(socket_.packet(), memfd);
    if (memfd >= 0) close(memfd);
    if (!ok) return;

    WatchQueues();
    if (owes_lease_notice_) TellIfOrphanedLeasesEnded();
    tick_ms = owes_lease_notice_ ? kRecordingTickMs : kIdleTickMs;
    if (g_probes.WantsAnything()) tick_ms = controller_.Tick() ? kBusyTickMs : kRecordingTickMs;
  }
}

// Returns false if the connection must end.
bool Agent::Handle(std::span<const char> packet, int memfd) {
  if (abi::Welcome welcome; abi::ParseMessage(packet, welcome)) return Welcome(welcome, memfd);
  if (abi::Configure configure; abi::ParseMessage(packet, configure)) {
    return Configure(configure, memfd);
  }
  if (abi::ActivityRequest request; abi::ParseMessage(packet, request)) TellActivity(request);
  AcceptIfOffer(packet, memfd);
  return true;
}

void Agent::AcceptIfOffer(std::span<const char> packet, int memfd) {
  abi::LeaseOffer offer;
  if (!abi::ParseMessage(packet, offer)) return;
  const auto lock = runtime_.Lock();
  Runtime* runtime = runtime_.get();
  runtime != nullptr ? runtime->leased_gpus.Accept(offer, memfd) : LeasedGpus::Postpone(memfd);
}

bool Agent::Welcome(const abi::Welcome& welcome, int memfd) {
  if (g_region != nullptr || welcome.protocol_version != abi::kProtocolVersion) return false;
  if (thread_must_end_.is_set()) return false;
  SharedRegion* region = SharedRegion::Map(memfd, welcome);
  if (region == nullptr) {
    Log("cannot use the daemon's shared memory");
    return false;
  }
  // Only now is it certain that no daemon still reads the old one.
  if (last_region_ != nullptr) last_region_->Retire();
  g_probes.set_clock(welcome.clock);
  g_region = last_region_ = region;
  controller_.catalog().PublishQueueCounts();
  PublishPauses(*region, /*from_the_start=*/!g_probes.decided());
  return true;
}

bool Agent::Configure(const abi::Configure& configure, int memfd) {
  SharedRegion* region = g_region;
  if (region == nullptr) return false;
  abi::Probes probes = configure.probes;
  if (probes.NeedsMemory() && !region->MapData(memfd)) {
    ReportUnseen(abi::Unseen::kNoAddressSpace);
    probes = {};
  }
  const uint32_t resumes_at_dispatch = controller_.Apply(probes, *region);
  if (const auto state = controller_.Sample(probes)) socket_.Send(*state);
  if (g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH)) TellBlockedQueues();
  controller_.StopUnwantedSending(probes);
  // The answer goes first, since the program may end as soon as it is let go.
  const bool has_answered =
      socket_.Send(abi::Configured{.sequence = configure.sequence,
                                   .from_the_start = program_is_held_.exchange(false),
                                   .resumes_at_dispatch = resumes_at_dispatch});
  program_released_.Set();
  // The search cannot be left to the process's end, which a killed process does not reach.
  controller_.ReportHiddenLibraries();
  return has_answered;
}

// The queues are watched even without a daemon, so that one which starts later learns how long a
// queue has stood still.
void Agent::WatchQueues() {
  const uint64_t now_ns = abi::BoottimeNs();
  if (now_ns < next_watch_ns_) return;
  next_watch_ns_ = now_ns + kWatchPeriodNs;
  runtime_.With([](Runtime& runtime) { runtime.queues.Watch(); });
}

void Agent::TellActivity(const abi::ActivityRequest& request) {
  Guarded([&] {
    QueueReport report;
    runtime_.With([&](Runtime& runtime) { report.Read(runtime, request); });
    report.SendTo(socket_);
  });
}

void Agent::TellBlockedQueues() {
  abi::BlockedQueues blocked;
  runtime_.With([&](Runtime& runtime) { runtime.queues.ListBlocked(blocked); });
  socket_.Send(blocked);
}

// A restarted daemon keeps its predecessor's leases until it gets LeasesEnded.
void Agent::TellIfOrphanedLeasesEnded() {
  bool ended = true;
  runtime_.With([&](Runtime& runtime) { ended = runtime.leased_gpus.OrphansHaveEnded(); });
  if (ended && socket_.Send(abi::LeasesEnded{})) owes_lease_notice_ = false;
}

void Agent::Disconnect() {
  if (SharedRegion* region = g_region) {
    region->header().abandoned = 1;
    runtime_.With([](Runtime& runtime) { runtime.leased_gpus.OnDaemonGone(); });
    owes_lease_notice_ = true;
  }
  controller_.StopAll();
  g_region = nullptr;
  socket_.Close();
}

}  // namespace rocprofd::agent
