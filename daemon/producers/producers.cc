#include "daemon/producers/producers.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/log.h"
#include "daemon/node/topology.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxAgentsPerUser = 1024;
constexpr uint64_t kHangUpPatienceNs = kSecond;

}  // namespace

void Producers::Accept(UniqueFd socket, ProcessIdentity identity) {
  size_t same_user = 0;
  for (const Producer& producer : all())
    same_user += producer.identity().tenant.SharesLimitsWith(identity.tenant);
  for (const auto& [fd, stranger] : strangers_)
    same_user += stranger.identity.tenant.SharesLimitsWith(identity.tenant);
  if (same_user >= kMaxAgentsPerUser) return;

  const int fd = socket.get();
  strangers_.emplace(fd, Stranger{std::move(socket), std::move(identity)});
  loop_.Watch(fd, EPOLLIN, [this, fd] { OnReadable(fd); });
}

uint64_t Producers::Tick(uint64_t now_ns) {
  clock_.Update(now_ns);
  DropThoseThatLeft(now_ns);
  uint64_t due = hung_up_until_ns_.empty() ? ~uint64_t{0} : now_ns + kMillisecond;
  for (Producer& producer : all()) {
    if (const uint64_t period = producer.Poll(); period != 0) due = std::min(due, now_ns + period);
  }
  return due;
}

bool Producers::SendRequests() {
  bool any = false;
  for (Producer& producer : all()) any |= producer.SendRequest();
  return any;
}

std::vector<ProcessIdentity> Producers::WithoutAgent() const {
  std::vector<ProcessIdentity> found;
  for (const pid_t pid : GpuProcesses()) {
    auto is_it = [&](const Producer& producer) { return producer.identity().id.pid == pid; };
    if (std::ranges::any_of(all(), is_it)) continue;
    if (absl::StatusOr<ProcessIdentity> process = Identify(pid); process.ok()) {
      found.push_back(*std::move(process));
    }
  }
  return found;
}

std::vector<v1::Process> Producers::DescribeFor(const Tenant& caller) const {
  std::vector<v1::Process> processes;
  for (const Producer& producer : all()) {
    if (caller.Sees(producer.identity().tenant)) processes.push_back(producer.Describe());
  }
  for (const ProcessIdentity& process : WithoutAgent()) {
    if (caller.Sees(process.tenant)) processes.push_back(DescribeWithoutAgent(process));
  }
  std::ranges::sort(processes, {}, &v1::Process::pid);
  return processes;
}

void Producers::OnReadable(int socket) {
  char bytes[abi::kMaxMessageBytes];
  const ssize_t size = recv(socket, bytes, sizeof bytes, 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size <= 0) return OnHangUp(socket);
  const std::span<const char> packet(bytes, size);
  if (auto stranger = strangers_.extract(socket))
    return Greet(std::move(stranger.mapped()), packet);
  producers_.at(socket)->OnMessage(packet);
}

void Producers::Greet(Stranger stranger, std::span<const char> packet_untrusted) {
  const int socket = stranger.socket.get();
  const ProcessId id = stranger.identity.id;
  const uid_t uid = stranger.identity.tenant.uid;
  loop_.Unwatch(socket);
  abi::Hello hello;
  if (!abi::ParseMessage(packet_untrusted, hello)) return;

  // A process has one agent. If the old connection is still open, a forked child holds it.
  for (const Producer& earlier : all()) {
    if (earlier.identity().id != id) continue;
    Drop(earlier.socket());
    break;
  }
  auto producer = Producer::Welcome(std::move(stranger.socket), std::move(stranger.identity), hello,
                                    clock_, ring_bytes_);
  if (!producer.ok()) {
    OnMissed(id.pid, uid);
    return LogWarning(
        fmt::format("refused the agent of process {}: {}", id.pid, MessageOf(producer.status())));
  }
  Producer& added = *producers_.emplace(socket, *std::move(producer)).first->second;
  loop_.Watch(socket, EPOLLIN, [this, socket] { OnReadable(socket); });
  added.RequestSync();  // The program waits for the first.
  for (const auto& on_new : on_new_) on_new(added);
}

// An exit, an exec and a program that closed our socket all look the same here. In the last case
// the agent writes on until it notices, and then says so.
void Producers::OnHangUp(int socket) {
  const auto producer = producers_.find(socket);
  if (producer == producers_.end() || !producer->second->has_sinks()) return Drop(socket);
  loop_.Unwatch(socket);
  hung_up_until_ns_[socket] = abi::BoottimeNs() + kHangUpPatienceNs;
}

void Producers::DropThoseThatLeft(uint64_t now_ns) {
  for (auto next = hung_up_until_ns_.begin(); next != hung_up_until_ns_.end();) {
    const auto [socket, until_ns] = *next++;
    const Producer& producer = *producers_.at(socket);
    if (now_ns >= until_ns || producer.abandoned() || !producer.identity().id.IsAlive())
      Drop(socket);
  }
}

void Producers::Drop(int socket) {
  hung_up_until_ns_.erase(socket);
  loop_.Unwatch(socket);
  strangers_.erase(socket);
  producers_.extract(socket);  // Out of the map before its destructor calls the sinks.
}

}  // namespace rocprofd::daemon
