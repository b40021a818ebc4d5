#include "daemon/daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <list>

#include "base/files.h"
#include "base/text.h"
#include "daemon/activity/activities.h"
#include "daemon/config/tls_files.h"
#include "daemon/hardware/cleanup.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/metrics/metrics_server.h"
#include "daemon/node/topology.h"
#include "daemon/rpc/clients.h"
#include "daemon/service_manager.h"
#include "daemon/sockets.h"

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
    worker_.Post([] { malloc_trim(0); });
  }

 private:
  uint64_t next_ns_ = 0;
  Worker worker_;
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

void WarnOfCertificateDates(const Options& options) {
  if (const absl::Status dates = CheckCertificateDates(options.tls); !dates.ok()) {
    LogWarning(MessageOf(dates));
  }
}

// The other settings need a restart.
void Reload(const absl::StatusOr<Options>& loaded, Options& options, Clients& clients) {
  if (!loaded.ok()) {
    LogWarning("kept the earlier configuration: " + MessageOf(loaded.status()));
  } else if (loaded->tls.listen != options.tls.listen ||
             loaded->tls.key.empty() != options.tls.key.empty()) {
    LogWarning("kept the earlier configuration: opening or closing a port needs a restart");
  } else {
    const bool has_new_authority = loaded->tls.client_ca != options.tls.client_ca;
    options.quotas = loaded->quotas;
    options.tls = loaded->tls;
    clients.CloseRevoked(has_new_authority);
    WarnOfCertificateDates(options);
    LogInfo("reloaded the certificates, clients and quotas");
  }
  ServiceManager::SayReady();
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

absl::Status RunDaemon(Options options, const std::function<absl::StatusOr<Options>()>& reload) {
  const UniqueFd signals = CatchSignals();
  HeapTrimmer trimmer;
  RaiseDescriptorLimit();
  ASSIGN_OR_RETURN(const UniqueFd runtime_lock, Claim(options.runtime_dir, 0755, "runtime"));
  ASSIGN_OR_RETURN(const UniqueFd state_lock, Claim(options.state_dir, 0700, "state"));
  // Before anyone can be given a GPU, whose new trace a late cleanup would end.
  if (const absl::Status cleaned = FinishCleanups(options.state_dir); !cleaned.ok()) {
    LogWarning(MessageOf(cleaned));
  }
  SetKubeletLogDirectory(options.kubelet_log_dir);
  LogGpus();
  WarnOfCertificateDates(options);

  EventLoop loop;
  Worker disk;
  Ledger ledger(options.quotas);
  Producers producers(loop, ledger, options.ring_bytes);
  Activities activities(options, producers);
  Sessions sessions(options, producers, disk);
  RETURN_IF_ERROR(sessions.Recover());
  Clients clients({options, loop, producers, sessions, activities});
  ServiceManager service_manager;
  Worker reloader;  // Files and user names may lie across a network.

  MetricsServer metrics;
  RETURN_IF_ERROR(metrics.Start(options.metrics, {loop, producers, sessions, activities}));

  Sockets sockets;
  RETURN_IF_ERROR(sockets.Open(options));
  std::list<Listener> listeners;
  listeners.emplace_back(loop, std::move(sockets.agents),
                         WithIdentity(std::bind_front(&Producers::Accept, &producers),
                                      std::bind_front(&Producers::OnMissed, &producers)));
  listeners.emplace_back(loop, std::move(sockets.clients),
                         WithIdentity(std::bind_front(&Clients::AcceptLocal, &clients)));
  if (sockets.tls) {
    LogInfo("listening on " + LocalAddress(sockets.tls.get()));
    listeners.emplace_back(loop, std::move(sockets.tls),
                           std::bind_front(&Clients::AcceptRemote, &clients));
  }
  LogInfo("ready in " + options.runtime_dir);
  ServiceManager::SayReady();

  auto tick = [&](uint64_t now_ns) {
    trimmer.Tick(now_ns);
    const uint64_t rings_due = producers.Tick(now_ns);
    const uint64_t sessions_due = sessions.Tick(now_ns);
    const uint64_t activities_due = activities.Tick(now_ns);
    return std::min({producers.SendRequests() ? now_ns : rings_due, sessions_due, activities_due,
                     service_manager.Tick(now_ns)});
  };
  // A scheduler signals all the processes of a job, whose last records a private daemon must take.
  const int orders = options.is_private ? STDIN_FILENO : signals.get();
  loop.Watch(orders, EPOLLIN, [&] {
    if (options.is_private) return loop.Quit();
    signalfd_siginfo caught{};
    if (read(signals.get(), &caught, sizeof caught) < 0) return;
    if (caught.ssi_signo != SIGHUP) return loop.Quit();
    ServiceManager::SayReloading();
    reloader.Post([&] { loop.Post([&, loaded = reload()] { Reload(loaded, options, clients); }); });
  });
  loop.Run(tick);

  LogInfo("stopping");
  ServiceManager::SayStopping();
  loop.Unwatch(orders);
  listeners.clear();
  sockets.RemoveFiles();
  sessions.ShutDown();
  loop.Run([&](uint64_t now_ns) {
    const uint64_t due = tick(now_ns);
    if (!sessions.AnyLive()) loop.Quit();
    return due;
  });
  clients.CloseAll([&] { loop.Quit(); });
  loop.Run(tick);
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
