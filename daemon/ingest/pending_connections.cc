#include "daemon/ingest/pending_connections.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// An agent says Hello at once. One whose process was stopped just then connects again.
constexpr uint64_t kHelloTimeoutNs = 2 * kSecond;

}  // namespace

bool PendingConnections::Add(UniqueFd socket, ProcessIdentity identity) {
  size_t of_tenant = 0;
  std::optional<int> earlier;
  for (const auto& [fd, connection] : connections_) {
    const ProcessIdentity& other = connection.greeting.identity;
    of_tenant += other.tenant.SharesLimitsWith(identity.tenant);
    if (other.id == identity.id) earlier = fd;
  }
  // An agent makes one connection at a time.
  if (earlier) Read(*earlier, /*is_last_chance=*/true);
  if (!earlier && of_tenant >= kMaxAgentsPerTenant) return false;

  const int fd = socket.get();
  connections_.emplace(
      fd, Connection{{std::move(socket), std::move(identity)}, loop_.NowNs() + kHelloTimeoutNs});
  loop_.Watch(fd, EPOLLIN, [this, fd] { Read(fd, /*is_last_chance=*/false); });
  Read(fd, /*is_last_chance=*/false);
  return true;
}

uint64_t PendingConnections::Tick(uint64_t now_ns) {
  uint64_t due_ns = kNever;
  for (auto next = connections_.begin(); next != connections_.end();) {
    const auto& [socket, connection] = *next++;
    if (now_ns < connection.deadline_ns) {
      due_ns = std::min(due_ns, connection.deadline_ns);
    } else {
      Read(int{socket}, /*is_last_chance=*/true);  // It may be the daemon that was late.
    }
  }
  return due_ns;
}

void PendingConnections::Read(int socket, bool is_last_chance) {
  char bytes[abi::kMaxMessageBytes];
  const ssize_t size = recv(socket, bytes, sizeof bytes, 0);
  if (size < 0 && errno == EAGAIN && !is_last_chance) return;
  loop_.Unwatch(socket);
  Greeting greeting = std::move(connections_.extract(socket).mapped().greeting);
  if (size > 0 && abi::ParseMessage({bytes, bytes + size}, greeting.hello_untrusted)) {
    on_hello_(std::move(greeting));
  }
}

}  // namespace rocprofd::daemon
