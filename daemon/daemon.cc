#include "daemon/daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "base/files.h"
#include "daemon/api/clients.h"
#include "daemon/api/metrics/metrics_server.h"
#include "daemon/host/cleanup.h"
#include "daemon/host/node_limits.h"
#include "daemon/host/topology.h"
#include "daemon/jobs/job_sampler.h"
#include "daemon/reload.h"
#include "daemon/runtime/log.h"
#include "daemon/runtime/service_manager.h"
#include "daemon/runtime/sockets.h"
#include "daemon/sources/counters/counting_provider.h"
#include "daemon/sources/pc_sampling/sampling_provider.h"
#include "daemon/sources/snapshots/auto_snapshots.h"
#include "daemon/sources/snapshots/snapshot_provider.h"
#include "daemon/sources/thread_trace/trace_provider.h"

namespace rocprofd::daemon {
namespace {

// Gives the heap's free pages back to the kernel. Make it before any thread: by default each of
// gRPC's would leave its peak in an arena of its own, up to eight for each core.
class HeapTrimmer {
 public:
  HeapTrimmer() { mallopt(M_ARENA_MAX, 1); }

  void Tick(uint64_t now_ns) {
    if (now_ns < next_ns_) return;
    next_ns_ = now_ns + 2 * kSecond;
    worker_.Post("trim", [] { malloc_trim(0); });
  }

 private:
  uint64_t next_ns_ = 0;
  Workers worker_;
};

// Makes the directory, and keeps other daemons out of it for as long as the result lives.
absl::StatusOr<UniqueFd> Claim(const std::string& directory, mode_t mode, std::string_view role) {
  const std::string remedy = fmt::format("choose another with --{}-dir", role);
  auto with_remedy = [&](const absl::Status& status) {
    return absl::Status(status.code(), MessageOf(status) + "; " + remedy);
  };
  if (const absl::Status made = MakeDirectories(directory, mode); !made.ok())
    return with_remedy(made);
  absl::StatusOr<UniqueFd> lock =
      OpenFile(fmt::format("{}/{}.lock", directory, role), O_RDWR | O_CREAT, 0600);
  if (!lock.ok()) return with_remedy(lock.status());
  if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0) {
    return with_remedy(absl::AlreadyExistsError("another rocprofd is using " + directory));
  }
  return lock;
}

UniqueFd CatchSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t caught;
  sigemptyset(&caught);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&caught, number);
  sigprocmask(SIG_BLOCK, &caught, nullptr);
  return UniqueFd(signalfd(-1, &caught, SFD_CLOEXEC));
}

// Each agent and each client takes two descriptors.
void RaiseDescriptorLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void LogGpus() {
  const v1::Node node = ReadNode();
  if (node.gpus().empty()) LogWarning("found no GPU: " + node.no_gpu_reason());
  for (const v1::Gpu& gpu : node.gpus()) {
    LogInfo(fmt::format("GPU {}: {} at {}", gpu.index(), gpu.name(), gpu.pci_address()));
  }
}

}  // namespace

absl::Status CleanUp(const Options& options) {
  if (access(options.state_dir.c_str(), F_OK) != 0) return ErrnoStatus(options.state_dir);
  const absl::StatusOr<UniqueFd> state_lock = Claim(options.state_dir, 0700, "state");
  if (absl::IsAlreadyExists(state_lock.status())) {
    return absl::AlreadyExistsError("a rocprofd is using " + options.state_dir +
                                    ", and cleans up by itself");
  }
  return state_lock.ok() ? FinishCleanups(options.state_dir) : state_lock.status();
}

absl::Status RunDaemon(Configuration configuration,
                       const std::function<absl::StatusOr<Configuration>()>& reload) {
  const Options& options = configuration.options;
  const UniqueFd signals = CatchSignals();
  HeapTrimmer trimmer;
  RaiseDescriptorLimit();
  ASSIGN_OR_RETURN(const UniqueFd runtime_lock, Claim(options.runtime_dir, 0755, "runtime"));
  ASSIGN_OR_RETURN(const UniqueFd state_lock, Claim(options.state_dir, 0700, "state"));
  // Cleanups finish before anyone can be given a GPU, whose new trace a late cleanup would end.
  if (const absl::Status cleaned = FinishCleanups(options.state_dir); !cleaned.ok()) {
    LogWarning(MessageOf(cleaned));
  }
  BootId();  // This first call reads /proc, so the event loop never has to.
  SetKubeletLogDirectory(options.kubelet_log_dir);
  LogGpus();
  for (const std::string& warning : configuration.warnings) LogWarning(warning);

  const Clock clock;
  Services services(options, clock, AgentClock::Measure());
  EventLoop& loop = services.loop;
  services.ledger.set_node_limits(ChooseNodeLimits(options));
  Processes processes(services);
  FlightRecorder recorder(services, processes);
  JobSampler jobs(services, processes);
  GpuLeases leases;
  SamplingProvider sampling(options, leases);
  LeaseHolders holders(services, leases, processes);
  TraceProvider thread_trace(options.thread_trace, holders);
  CountingProvider counting(services, leases, holders);
  SnapshotProvider snapshots(options, processes, recorder);
  Sessions sessions(services, processes);
  SessionStarter starter(services, processes, sessions,
                         {&sampling, &thread_trace, &counting, &snapshots});
  AutoSnapshots auto_snapshots(services, processes, starter);
  ServiceManager service_manager;
  Workers reloader;  // Files and user names may lie across a network.

  recorder.Recover(/*is_restart=*/access(sessions.directory().c_str(), F_OK) == 0);
  RETURN_IF_ERROR(holders.Recover());
  RETURN_IF_ERROR(sessions.Recover());

  MetricsServer metrics;
  RETURN_IF_ERROR(metrics.Start(options.metrics,
                                {services, processes, sessions, jobs, leases, counting.monitor()}));
  Sockets sockets;
  RETURN_IF_ERROR(sockets.Open(options));
  if (sockets.tls) LogInfo("listening on " + LocalAddress(sockets.tls.get()));
  std::optional<PeerListener> agents(
      std::in_place, loop, std::move(sockets.agents),
      PeerListener::Callbacks{IdentifyGpuProcess, std::bind_front(&Processes::Accept, &processes),
                              std::bind_front(&Processes::OnMissed, &processes)});
  Clients clients({services, processes, sessions, starter, jobs, counting.catalogs()},
                  std::move(sockets.clients), std::move(sockets.tls));
  LogInfo("ready in " + options.runtime_dir);
  ServiceManager::SayReady("");

  auto tick = [&](uint64_t now_ns) {
    trimmer.Tick(now_ns);
    services.scheduler.Tick();
    auto_snapshots.Tick(now_ns);
    uint64_t due_ns = std::min({sessions.Tick(now_ns), processes.Tick(now_ns),
                                recorder.Tick(now_ns), service_manager.Tick(now_ns)});
    for (SourceProvider* provider : starter.providers())
      due_ns = std::min(due_ns, provider->Tick(now_ns));
    due_ns = std::min(due_ns, jobs.Tick(now_ns));
    due_ns = std::min(due_ns, holders.ReleaseOrphans(now_ns));
    leases.Advance(now_ns);
    return std::min(due_ns, services.scheduler.DueNs());
  };
  auto run_until = [&](auto is_done) {
    loop.Run([&](uint64_t now_ns) {
      const uint64_t due_ns = tick(now_ns);
      if (is_done()) loop.Quit();
      return due_ns;
    });
  };
  // A scheduler signals all the processes of a job, whose last records a private daemon must take.
  const int orders = options.is_private ? STDIN_FILENO : signals.get();
  loop.Watch(orders, EPOLLIN, [&] {
    if (options.is_private) return loop.Quit();
    signalfd_siginfo caught{};
    if (read(signals.get(), &caught, sizeof caught) < 0) return;
    if (caught.ssi_signo != SIGHUP) return loop.Quit();
    ServiceManager::SayReloading();
    reloader.Post("reload", [&] {
      const absl::StatusOr<Configuration> loaded = reload();
      const NodeLimits limits = loaded.ok() ? ChooseNodeLimits(loaded->options) : NodeLimits();
      loop.Post(
          [&, loaded, limits] { Reload(loaded, limits, configuration, services.ledger, clients); });
    });
  });
  loop.Run(tick);

  LogInfo("stopping");
  ServiceManager::SayStopping();
  loop.Unwatch(orders);
  agents.reset();
  clients.StopListening();
  sockets.RemoveFiles();
  sessions.ShutDown();
  counting.ShutDown();
  run_until([&] { return !sessions.AnyLive() && counting.is_idle(); });
  recorder.ShutDown();
  bool has_clients = true;
  clients.CloseAll([&] { has_clients = false; });
  run_until([&] { return !has_clients && recorder.has_stopped() && auto_snapshots.is_idle(); });
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
