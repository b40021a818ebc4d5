#include "agent-lib/agent.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

#include "agent-lib/log.h"
#include "agent-lib/preload/markers.h"
#include "agent-lib/transport/code_sender.h"

namespace rocprofd::agent {
namespace {

constexpr time_t kMaxHoldSeconds = 2;
constexpr auto kMaxWaitAtExit = std::chrono::milliseconds(100);
constexpr int kFirstRetryMs = 50;
constexpr int kBusyTickMs = 2;        // Work is in flight.
constexpr int kRecordingTickMs = 10;  // Submitting wakes nobody, so we look.
constexpr int kIdleTickMs = 1000;
constexpr int kMaxCatalogWaitMs = 500;
constexpr int kMaxCodeWaitMs = 500;
constexpr char kNoRoomForRings[] =
    "it has no address space for its rings; raise its `ulimit -v`, or lower the daemon's "
    "--ring-size";

// A process whose main thread called pthread_exit() ends with its last thread, which must not be
// us.
bool IsLastThread() {
  FILE* stat = std::fopen("/proc/self/stat", "re");
  if (stat == nullptr) return false;
  char text[1024] = {};
  const char* after_name = std::fgets(text, sizeof text, stat) ? std::strrchr(text, ')') : nullptr;
  std::fclose(stat);
  char main_state = 0;
  int threads = 0;
  return after_name != nullptr &&
         std::sscanf(after_name,
                     ") %c %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d",
                     &main_state, &threads) == 2 &&
         main_state == 'Z' && threads == 2;
}

}  // namespace

Agent::Agent() { sem_init(&program_released_, 0, 0); }

void Agent::OnLoad(TableHeader* tables, const std::string& library, void (*detach)()) {
  if (runtime_ != nullptr) return;  // It came through rocprofiler-register, or was named twice.
  const TableLayout layout(tables);
  const std::string passive_reason = layout.WhyUnknown();
  if (passive_reason.empty()) {
    Runtime::Attach(layout, library, catalog_, detach);
    runtime_ = g_runtime;
  } else {
    Log("passive: ", passive_reason.c_str());
  }
  if (!std::exchange(started_, true)) Start(library, passive_reason);
}

void Agent::OnUnload() {
  const std::lock_guard lock(runtime_mutex_);
  if (Runtime* runtime = runtime_.exchange(nullptr)) runtime->ShutDown();
}

void Agent::OnExit() {
  const std::unique_lock lock(runtime_mutex_, kMaxWaitAtExit);
  if (lock && runtime_ != nullptr && g_probes.WantsAnything())
    runtime_.load()->Harvest(/*last_look=*/true);
  if (g_probes.WantsAnything()) TheCodeSender().Flush(kMaxCodeWaitMs);
}

void Agent::AbandonInForkedChild() {
  g_probes.Set({});
  g_region = nullptr;
  g_thread.region = nullptr;
  g_thread.ring = {};
  AbandonCodeSender();
  Runtime::AbandonInForkedChild();
  socket_.Close();
}

void Agent::Start(const std::string& library, const std::string& passive_reason) {
  const Environment environment = Environment::Read();
  socket_path_ = environment.socket_path;
  SetRingWait(environment.ring_wait_ns);
  ComposeHello(environment, library, passive_reason);
  if (StartThread()) HoldProgram();
  program_is_held_ = false;
  g_probes.set_decided(true);
  FlushEarlyMarkers();
}

void Agent::ComposeHello(const Environment& environment, const std::string& library,
                         const std::string& passive_reason) {
  hello_.protocol_version = abi::kProtocolVersion;
  hello_.instance = abi::BoottimeNs();
  hello_.rank_plus_one = environment.rank ? *environment.rank + 1 : 0;
  hello_.world_size = environment.world_size;
  abi::SetText(hello_.agent_version, ROCPROFD_VERSION);
  abi::SetText(hello_.tag, environment.tag);
  abi::SetText(hello_.runtime_library, library);
  abi::SetText(hello_.passive_reason, passive_reason);
  if (const Runtime* runtime = runtime_) {
    for (const Device& device : runtime->devices.all()) {
      if (device.gpu_id == 0 || hello_.gpu_count == abi::kMaxGpusPerProcess) continue;
      hello_.gpu_ids[hello_.gpu_count++] = device.gpu_id;
    }
  }
}

bool Agent::StartThread() {
  // The application's signals are for its own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  auto run = [](void* agent) -> void* {
    Guarded([&] { static_cast<Agent*>(agent)->Run(); });
    static_cast<Agent*>(agent)->Disconnect();
    return nullptr;
  };
  const bool running = pthread_create(&thread, nullptr, run, this) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (running) pthread_detach(thread);
  return running;
}

// Until ReleaseProgram(), or for a limited time.
void Agent::HoldProgram() {
  timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += kMaxHoldSeconds;
  while (sem_clockwait(&program_released_, CLOCK_MONOTONIC, &deadline) != 0 && errno == EINTR) {
  }
}

void Agent::Run() {
  pthread_setname_np(pthread_self(), "rocprofd-agent");
  for (int retry_ms = kFirstRetryMs; runtime_ != nullptr || !IsLastThread();) {
    if (socket_.Connect(socket_path_) && socket_.Send(hello_)) {
      Log("connected to ", socket_path_.c_str());
      Serve();
      if (g_region != nullptr) retry_ms = kFirstRetryMs;
    } else if (retry_ms == kFirstRetryMs) {
      Log("no daemon answers at ", socket_path_.c_str());
    }
    Disconnect();
    usleep(retry_ms * 1000);
    retry_ms = std::min(2 * retry_ms, kIdleTickMs);
  }
}

// Returns when the connection is over.
void Agent::Serve() {
  for (int tick_ms = kIdleTickMs;;) {
    int memfd = -1;
    const DaemonSocket::Event event = socket_.Receive(tick_ms, memfd);
    bool ok = event != DaemonSocket::Event::kClosed;
    if (event == DaemonSocket::Event::kMessage) {
      ok = Handle(socket_.packet(), memfd);
      if (memfd >= 0) close(memfd);
    }
    if (!ok && g_region != nullptr) g_region.load()->header().abandoned = 1;
    if (!ok || (runtime_ == nullptr && event == DaemonSocket::Event::kTimeout && IsLastThread()))
      return;

    if (too_large_ && SharedRegion::WouldFit(*too_large_)) return SetTooLarge(std::nullopt);
    if (owes_trace_notice_) TellIfOrphanedTracesEnded();
    tick_ms = owes_trace_notice_ ? kRecordingTickMs : kIdleTickMs;
    if (g_probes.WantsAnything()) {
      if (SharedRegion* region = g_region) region->FaultInPagesAhead();
      const bool code_waits = !TheCodeSender().Send();
      const bool catalog_waits = !catalog_.Send() || code_waits;
      tick_ms = Harvest(/*last_look=*/false) || catalog_waits ? kBusyTickMs : kRecordingTickMs;
    }
  }
}

// False if the connection must end. Unknown messages are ignored.
bool Agent::Handle(std::span<const char> packet, int memfd) {
  if (abi::Welcome welcome; abi::ParseMessage(packet, welcome)) return Welcome(welcome, memfd);
  if (abi::Configure configure; abi::ParseMessage(packet, configure)) return Configure(configure);
  if (abi::ThreadTraceOffer offer; abi::ParseMessage(packet, offer)) {
    WithRuntime([&](Runtime& runtime) { runtime.thread_traces.Accept(offer, memfd, runtime); });
  }
  return true;
}

bool Agent::Welcome(const abi::Welcome& welcome, int memfd) {
  if (g_region != nullptr || welcome.protocol_version != abi::kProtocolVersion) return false;
  if (too_large_) {
    too_large_ = welcome;  // Another daemon's may be smaller.
    return true;
  }
  SharedRegion* region = SharedRegion::Map(memfd, welcome);
  if (region == nullptr) {
    if (hello_.passive_reason[0] == '\0' && !SharedRegion::WouldFit(welcome)) SetTooLarge(welcome);
    Log("cannot use the daemon's shared memory");
    return false;
  }
  // Only now is it certain that no daemon still reads the old one.
  if (last_region_ != nullptr) last_region_->Retire();
  g_probes.set_clock(welcome.clock);
  g_region = last_region_ = region;
  ClaimRing();
  catalog_.PublishQueueCounts();
  return true;
}

// The daemon hears of it in the next Hello.
void Agent::SetTooLarge(std::optional<abi::Welcome> welcome) {
  too_large_ = welcome;
  abi::SetText(hello_.passive_reason, welcome ? kNoRoomForRings : "");
}

bool Agent::Configure(const abi::Configure& configure) {
  if (too_large_) return socket_.Send(abi::Configured{.sequence = configure.sequence});
  if (g_region == nullptr) return false;
  if (configure.probes.kinds != 0) {
    if (!g_probes.WantsAnything()) g_region.load()->OnRecordingBegins();
    // Names go before the records that need them.
    catalog_.StartSending(*g_region);
    for (int ms = 0; !catalog_.Send() && ms < kMaxCatalogWaitMs; ++ms) usleep(1000);
  }
  // A request that ends is withdrawn only after the code that it asked for has been sent.
  if (configure.probes.code_request != 0) TheCodeSender().SetRequest(configure.probes.code_request);
  TheCodeSender().Flush(kMaxCodeWaitMs);
  TheCodeSender().SetRequest(configure.probes.code_request);
  const bool wanted_packets = g_probes.WantsPackets();
  Harvest(/*last_look=*/true);
  SetProbes(configure.probes);
  // What is in flight unseen is a gap of the session that begins, too.
  if (g_probes.WantsPackets() && !wanted_packets) Harvest(/*last_look=*/true);
  if (const auto state = Sample(configure.probes)) socket_.Send(*state);
  if (g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH)) TellBlockedQueues();
  if (configure.probes.kinds == 0) catalog_.StopSending();
  // The answer goes first, since a program that is let go may end at once.
  const bool was_held = program_is_held_.exchange(false);
  const bool sent =
      socket_.Send(abi::Configured{.sequence = configure.sequence, .from_the_start = was_held});
  if (was_held) sem_post(&program_released_);
  return sent;
}

void Agent::SetProbes(const abi::Probes& probes) {
  g_probes.Set(probes);
  WithRuntime([](Runtime& runtime) { runtime.queues.SetTracing(g_probes.WantsPackets()); });
}

void Agent::TellBlockedQueues() {
  abi::BlockedQueues blocked;
  WithRuntime([&](Runtime& runtime) { runtime.queues.ListBlocked(blocked); });
  socket_.Send(blocked);
}

// A restarted daemon keeps the last one's leases until it hears this.
void Agent::TellIfOrphanedTracesEnded() {
  bool ended = true;
  WithRuntime([&](Runtime& runtime) { ended = runtime.thread_traces.OrphansHaveEnded(); });
  if (ended && socket_.Send(abi::ThreadTracesEnded{})) owes_trace_notice_ = false;
}

void Agent::Disconnect() {
  if (g_region != nullptr) {
    WithRuntime([](Runtime& runtime) { runtime.thread_traces.OnDaemonGone(); });
    owes_trace_notice_ = true;
  }
  SetProbes({});
  Sample({});
  TheCodeSender().SetRequest(0);
  catalog_.StopSending();
  g_region = nullptr;
  socket_.Close();
  ReleaseProgram();
}

std::optional<abi::SamplingState> Agent::Sample(const abi::Probes& probes) {
  std::optional<abi::SamplingState> state;
  WithRuntime([&](Runtime& runtime) {
    runtime.sampler.Obey(probes);
    state = runtime.sampler.state();
  });
  return state;
}

bool Agent::Harvest(bool last_look) {
  bool busy = false;
  WithRuntime([&](Runtime& runtime) { busy = runtime.Harvest(last_look); });
  return busy;
}

void Agent::ReleaseProgram() {
  if (program_is_held_.exchange(false)) sem_post(&program_released_);
}

}  // namespace rocprofd::agent
