#include "daemon/host/peer_listener.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "base/units.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

// Identifying a peer takes many times longer than connecting does, so without a limit on the rate,
// one peer could keep the socket's queue full.
constexpr uint64_t kConnectionCostNs = 5 * kMillisecond;
// A large burst is allowed, since all of a tenant's agents come at once when the daemon has
// restarted.
constexpr uint64_t kCreditNs = 2048 * kConnectionCostNs;
// A user's reports of missed peers have a rate of their own, under this made-up namespace.
constexpr ino_t kReports = ~ino_t{0};
// The daemon counts as stalled if it has missed two heartbeats. An agent waits longer than that for
// an answer, so only a stall lets a process that is not killed come and go unidentified.
constexpr uint64_t kHeartbeatNs = 500 * kMillisecond;
constexpr uint64_t kStallNs = 3 * kHeartbeatNs;
constexpr int kPeerPidfd = 77;  // SO_PEERPIDFD, which Debian 12's headers lack.

// Whether the process that connected has ended, so that its pid may be another's. Linux can tell
// since 6.5.
bool HasPeerEnded(int socket) {
  int fd = -1;
  socklen_t size = sizeof fd;
  if (getsockopt(socket, SOL_SOCKET, kPeerPidfd, &fd, &size) != 0)
    return errno == ESRCH || errno == EINVAL;
  const UniqueFd pidfd(fd);
  pollfd ended{.fd = fd, .events = POLLIN};
  return poll(&ended, 1, 0) > 0;
}

}  // namespace

PeerListener::PeerListener(EventLoop& main_loop, UniqueFd socket, Callbacks callbacks)
    : main_loop_(main_loop),
      callbacks_(std::move(callbacks)),
      loop_(main_loop.clock()),
      listener_(loop_, std::move(socket), std::bind_front(&PeerListener::OnConnection, this)),
      thread_([this] {
        pthread_setname_np(pthread_self(), "listener");
        loop_.Run(std::bind_front(&PeerListener::NoteAwake, this));
      }) {}

PeerListener::~PeerListener() {
  loop_.Post([this] { loop_.Quit(); });
  thread_.join();
}

uint64_t PeerListener::NoteAwake(uint64_t now_ns) {
  if (now_ns > awake_ns_ + kStallNs) stall_ended_ns_ = now_ns;
  awake_ns_ = now_ns;
  return callbacks_.missed ? NextMultiple(now_ns, kHeartbeatNs) : kNever;
}

void PeerListener::OnConnection(UniqueFd connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (peer.pid == 0) return;  // It lies outside our PID namespace.
  // A daemon that is not root may not see the namespace, and then takes them all for one.
  struct stat name_space {};
  const bool has_gone = stat(ProcFile(peer.pid, "ns/pid").c_str(), &name_space) != 0 &&
                        kill(peer.pid, 0) != 0 && errno == ESRCH;
  const Origin origin(peer.uid, name_space.st_ino);
  if (has_gone || !IsWithinRate(origin)) return ReportMissed(peer.pid, peer.uid);

  loop_.Offload(
      fmt::format("{}/{}", origin.first, origin.second), lifetime_,
      [peer, identify = callbacks_.identify] { return identify(peer.pid); },
      [this, peer, socket = std::make_shared<UniqueFd>(std::move(connection))](
          absl::StatusOr<ProcessIdentity> process) {
        // It may since have run a set-uid program, or died and left its pid to another.
        if (!process.ok() || process->tenant.uid != peer.uid || HasPeerEnded(socket->get()))
          return ReportMissed(peer.pid, peer.uid);
        main_loop_.Post([this, alive = lifetime_.watch(), socket, process = *std::move(process)] {
          if (!alive.expired()) callbacks_.accept(std::move(*socket), process);
        });
      });
}

bool PeerListener::IsWithinRate(const Origin& origin) {
  const uint64_t now_ns = loop_.NowNs();
  if (now_ns >= next_sweep_ns_) {
    next_sweep_ns_ = now_ns + kCreditNs;
    std::erase_if(paid_at_ns_, [&](const auto& entry) { return entry.second <= now_ns; });
  }
  uint64_t& paid_at_ns = paid_at_ns_[origin];
  if (paid_at_ns >= now_ns + kCreditNs) return false;
  paid_at_ns = std::max(paid_at_ns, now_ns) + kConnectionCostNs;
  return true;
}

// A flood of refused connections says no more than its first few do.
void PeerListener::ReportMissed(pid_t pid, uid_t uid) {
  if (!callbacks_.missed || !IsWithinRate({uid, kReports})) return;
  // Containers with that uid are told only after a stall, which no tenant can bring about.
  // Otherwise one pod could make another's sessions incomplete by connecting and vanishing.
  NoteAwake(loop_.NowNs());
  Tenant owner{uid};
  if (awake_ns_ < stall_ended_ns_ + kStallNs) owner.container = Tenant::kUnknownContainer;
  main_loop_.Post([this, alive = lifetime_.watch(), pid, owner] {
    if (!alive.expired()) callbacks_.missed(pid, owner);
  });
}

}  // namespace rocprofd::daemon
