#include "daemon/daemon.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "daemon/listener.h"
#include "daemon/log.h"
#include "daemon/node/topology.h"
#include "daemon/rpc/clients.h"

namespace rocprofd::daemon {
namespace {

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

UniqueFd CatchStopSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  sigprocmask(SIG_BLOCK, &stops, nullptr);
  return UniqueFd(signalfd(-1, &stops, SFD_CLOEXEC));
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

absl::Status RunDaemon(const Options& options) {
  const UniqueFd stop_signals = CatchStopSignals();
  RaiseDescriptorLimit();
  ASSIGN_OR_RETURN(const UniqueFd runtime_lock, Claim(options.runtime_dir, 0755, "runtime"));
  ASSIGN_OR_RETURN(const UniqueFd state_lock, Claim(options.state_dir, 0700, "state"));
  SetKubeletLogDirectory(options.kubelet_log_dir);
  LogGpus();

  EventLoop loop;
  Worker disk;
  Ledger ledger(options.quotas);
  Producers producers(loop, ledger, options.ring_bytes);
  Sessions sessions(options, producers, disk);
  RETURN_IF_ERROR(sessions.Recover());
  Clients clients({loop, producers, sessions});

  ASSIGN_OR_RETURN(
      auto agent_listener,
      Listener::Open(loop, options.runtime_dir + "/" + abi::kAgentSocketName, SOCK_SEQPACKET,
                     {std::bind_front(&Producers::Accept, &producers),
                      std::bind_front(&Producers::OnMissed, &producers)}));
  ASSIGN_OR_RETURN(auto client_listener,
                   Listener::Open(loop, options.runtime_dir + "/" + abi::kClientSocketName,
                                  SOCK_STREAM, {std::bind_front(&Clients::Accept, &clients)}));
  LogInfo("ready in " + options.runtime_dir);

  auto tick = [&](uint64_t now_ns) {
    const uint64_t rings_due = producers.Tick(now_ns);
    const uint64_t sessions_due = sessions.Tick(now_ns);
    return std::min(producers.SendRequests() ? now_ns : rings_due, sessions_due);
  };
  loop.Watch(stop_signals.get(), EPOLLIN, [&] { loop.Quit(); });
  loop.Run(tick);

  LogInfo("stopping");
  loop.Unwatch(stop_signals.get());
  agent_listener.reset();
  client_listener.reset();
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
