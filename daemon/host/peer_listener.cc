#include "daemon/host/peer_listener.h"

#include <fmt/format.h>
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

}  // namespace

PeerListener::PeerListener(EventLoop& main_loop, UniqueFd socket, Callbacks callbacks)
    : main_loop_(main_loop),
      callbacks_(std::move(callbacks)),
      loop_(main_loop.clock()),
      listener_(loop_, std::move(socket), std::bind_front(&PeerListener::OnConnection, this)),
      thread_([this] {
        pthread_setname_np(pthread_self(), "listener");
        loop_.Run([](uint64_t) { return kNever; });
      }) {}

PeerListener::~PeerListener() {
  loop_.Post([this] { loop_.Quit(); });
  thread_.join();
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
        if (!process.ok() || process->tenant.uid != peer.uid)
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
  main_loop_.Post([this, alive = lifetime_.watch(), pid, uid] {
    if (!alive.expired()) callbacks_.missed(pid, {uid});
  });
}

}  // namespace rocprofd::daemon
