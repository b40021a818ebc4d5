#include "daemon/producers/producers.h"

#include <absl/container/flat_hash_set.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "daemon/log.h"
#include "daemon/node/gpu_processes.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxAgentsPerUser = 1024;
// An agent says Hello at once. One whose process was stopped just then connects again.
constexpr uint64_t kHelloPatienceNs = 2 * kSecond;
constexpr uint64_t kHangUpPatienceNs = kSecond;
// An agent that has heard a hang-up connects again within a second.
constexpr uint64_t kReturnPatienceNs = 10 * kSecond;
// An agent that has no daemon looks for one every second.
constexpr uint64_t kReconnectionNs = 2 * kSecond;
constexpr uint64_t kReturnLookPeriodNs = 100 * kMillisecond;
// After an upgrade, every job of the node is turned away.
constexpr uint64_t kNoticePeriodNs = 600 * kSecond;

}  // namespace

void Producers::Accept(UniqueFd socket, ProcessIdentity identity) {
  // An agent makes one connection at a time.
  auto is_earlier = [&](const auto& entry) { return entry.second.identity.id == identity.id; };
  if (const auto earlier = std::ranges::find_if(strangers_, is_earlier);
      earlier != strangers_.end()) {
    Dismiss(earlier->first);
  }
  size_t same_user = 0;
  for (const Producer& producer : all())
    same_user += producer.identity().tenant.SharesLimitsWith(identity.tenant);
  for (const auto& [fd, stranger] : strangers_)
    same_user += stranger.identity.tenant.SharesLimitsWith(identity.tenant);
  if (same_user >= kMaxAgentsPerUser) return OnMissed(identity.id.pid, identity.tenant);

  const int fd = socket.get();
  strangers_.emplace(
      fd, Stranger{std::move(socket), std::move(identity), abi::BoottimeNs() + kHelloPatienceNs});
  loop_.Watch(fd, EPOLLIN, [this, fd] { OnReadable(fd); });
}

uint64_t Producers::Tick(uint64_t now_ns) {
  clock_.Update(now_ns);
  NoticeEndsWithoutHangUp(now_ns);
  DropThoseThatLeft(now_ns);
  uint64_t due = DropSilentStrangers(now_ns);
  due = std::min(due, DropThoseThatDidNotReturn(now_ns));
  if (!leavers_.empty()) due = std::min(due, now_ns + kMillisecond);
  for (auto& [account, rota] : rotas_) {
    if (const uint64_t wait_ns = rota.Poll(); wait_ns != kNever) {
      due = std::min(due, now_ns + wait_ns);
    }
  }
  std::erase_if(rotas_, [](const auto& entry) { return entry.second.can_be_forgotten(); });
  return due;
}

bool Producers::SendRequests() {
  bool any = false;
  for (Producer& producer : all()) any |= producer.SendRequest();
  return any;
}

std::vector<ProcessIdentity> Producers::WithoutAgent(
    absl::FunctionRef<bool(pid_t)> is_wanted) const {
  absl::flat_hash_set<pid_t> with_agent;
  for (const Producer& producer : all()) with_agent.insert(producer.identity().id.pid);
  std::vector<ProcessIdentity> found;
  for (const pid_t pid : GpuProcesses()) {
    if (with_agent.contains(pid) || !is_wanted(pid)) continue;
    if (absl::StatusOr<ProcessIdentity> process = Identify(pid); process.ok()) {
      found.push_back(*std::move(process));
    }
  }
  return found;
}

bool Producers::MayYetConnect(const ProcessId& process) const {
  const uint64_t started_ns = process.start_ticks * (kSecond / sysconf(_SC_CLK_TCK));
  return started_ns < began_ns_ && abi::BoottimeNs() < began_ns_ + kReconnectionNs;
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

double Producers::dropped_untrusted() const {
  double sum = dropped_by_gone_;
  for (const Producer& producer : all()) sum += producer.dropped_untrusted();
  return sum;
}

void Producers::OnReadable(int socket) {
  char bytes[abi::kMaxMessageBytes];
  const ssize_t size = recv(socket, bytes, sizeof bytes, 0);
  // A peer that ends with our messages unread causes one ECONNRESET, ahead of its own last
  // messages.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return;
  if (size <= 0) return OnHangUp(socket);
  const std::span<const char> packet(bytes, size);
  if (auto stranger = strangers_.extract(socket))
    return Greet(std::move(stranger.mapped()), packet);
  producers_.at(socket)->OnMessage(packet);
}

void Producers::Greet(Stranger stranger, std::span<const char> packet_untrusted) {
  const int socket = stranger.socket.get();
  const ProcessId id = stranger.identity.id;
  const Tenant owner = stranger.identity.tenant;
  loop_.Unwatch(socket);
  abi::Hello hello;
  if (!abi::ParseMessage(packet_untrusted, hello)) return;

  // A process has one agent. If the old connection is still open, a forked child holds it.
  for (const Producer& earlier : all()) {
    if (earlier.identity().id != id) continue;
    if (earlier.turned_away() && hello.protocol_version != abi::kProtocolVersion &&
        earlier.key() == ProcessKey(id, hello.instance)) {
      return KeepWaiting(earlier.socket(), std::move(stranger.socket));
    }
    Drop(earlier.socket());
    break;
  }
  Rota& rota = rotas_[owner.account()];
  auto producer = Producer::Welcome(std::move(stranger.socket), std::move(stranger.identity), hello,
                                    {clock_, ledger_, rota.share()}, ring_bytes_);
  if (!producer.ok()) {
    OnMissed(id.pid, owner);
    return LogWarning(
        fmt::format("refused the agent of process {}: {}", id.pid, MessageOf(producer.status())));
  }
  Producer& added = *producers_.emplace(socket, *std::move(producer)).first->second;
  rota.Add(added);
  if (added.turned_away()) {
    AwaitReturn(added);
  } else {
    loop_.Watch(socket, EPOLLIN, [this, socket] { OnReadable(socket); });
    added.RequestSync();  // The program waits for the first.
  }
  for (const auto& on_new : on_new_) on_new(added);
}

void Producers::AwaitReturn(const Producer& turned_away) {
  const uint64_t now_ns = abi::BoottimeNs();
  return_deadlines_[turned_away.socket()] = now_ns + kReturnPatienceNs;
  if (now_ns < next_notice_ns_) return;
  next_notice_ns_ = now_ns + kNoticePeriodNs;
  LogWarning(fmt::format("turned away process {}, and `rocprofctl ps` lists any others: {}",
                         turned_away.identity().id.pid, turned_away.Describe().reason()));
}

// Its program was let go by the first hang-up. Left unanswered now, the agent stops connecting, and
// the socket tells when it has gone. The connection takes the number that the producer is known by.
void Producers::KeepWaiting(int socket, UniqueFd connection) {
  loop_.Unwatch(socket);
  if (dup3(connection.get(), socket, O_CLOEXEC) < 0) return Drop(socket);
  return_deadlines_.erase(socket);
  leavers_.erase(socket);
  loop_.Watch(socket, EPOLLIN, [this, socket] { OnReadable(socket); });
}

uint64_t Producers::DropThoseThatDidNotReturn(uint64_t now_ns) {
  if (now_ns >= next_look_ns_ && !return_deadlines_.empty()) {
    next_look_ns_ = now_ns + kReturnLookPeriodNs;
    for (auto next = return_deadlines_.begin(); next != return_deadlines_.end();) {
      const auto [socket, until_ns] = *next++;
      if (now_ns >= until_ns || !producers_.at(socket)->identity().id.IsAlive()) Drop(socket);
    }
  }
  return return_deadlines_.empty() ? kNever : next_look_ns_;
}

// An exit, an exec and a program that closed our socket all look the same here. In the last case
// the agent writes on until it notices, and then says so.
void Producers::OnHangUp(int socket) {
  const auto producer = producers_.find(socket);
  if (producer == producers_.end() || !producer->second->has_sinks()) return Drop(socket);
  loop_.Unwatch(socket);
  leavers_[socket] = {abi::BoottimeNs() + kHangUpPatienceNs};
}

// The child of a _Fork() or a clone() keeps its parent's socket open.
void Producers::NoticeEndsWithoutHangUp(uint64_t now_ns) {
  if (now_ns < next_look_for_ends_ns_) return;
  next_look_for_ends_ns_ = now_ns + kSecond;
  for (const auto& [socket, producer] : producers_) {
    if (producer->has_sinks() && !leavers_.contains(socket) && producer->end_watch()->Look()) {
      OnHangUp(socket);
    }
  }
}

void Producers::DropThoseThatLeft(uint64_t now_ns) {
  for (auto next = leavers_.begin(); next != leavers_.end();) {
    auto& [socket, leaver] = *next++;
    Producer& producer = *producers_.at(socket);
    if (leaver.has_left) {
      if (!producer.is_awaited()) Drop(socket);
    } else if (now_ns >= leaver.until_ns || producer.abandoned() || producer.end_watch()->Look() ||
               producer.identity().program().WasReplaced()) {
      leaver.has_left = true;
      producer.CatchUp();
    }
  }
}

uint64_t Producers::DropSilentStrangers(uint64_t now_ns) {
  uint64_t due = kNever;
  for (auto next = strangers_.begin(); next != strangers_.end();) {
    const int socket = next->first;
    const uint64_t until_ns = next++->second.until_ns;
    if (now_ns < until_ns) {
      due = std::min(due, until_ns);
    } else {
      Dismiss(socket);
    }
  }
  return due;
}

// Its Hello may be waiting, if it was the daemon that was late.
void Producers::Dismiss(int stranger_socket) {
  OnReadable(stranger_socket);
  if (strangers_.contains(stranger_socket)) Drop(stranger_socket);
}

void Producers::Drop(int socket) {
  return_deadlines_.erase(socket);
  leavers_.erase(socket);
  loop_.Unwatch(socket);
  strangers_.erase(socket);
  // Out of the map before its destructor calls the sinks.
  if (const auto dropped = producers_.extract(socket)) {
    rotas_.at(dropped.mapped()->identity().tenant.account()).Remove(*dropped.mapped());
    dropped_by_gone_ += dropped.mapped()->dropped_untrusted();
  }
}

}  // namespace rocprofd::daemon
