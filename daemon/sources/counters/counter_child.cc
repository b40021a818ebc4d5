#include "daemon/sources/counters/counter_child.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/children.h"

namespace rocprofd::daemon {
namespace {

using Report = abi::CountingReport;

constexpr uint64_t kStartTimeoutNs = 30 * kSecond;
// The child itself gives each command to the GPU 5 s.
constexpr uint64_t kAnswerTimeoutNs = 12 * kSecond;
constexpr uint64_t kExitTimeoutNs = 5 * kSecond;
constexpr uint64_t kCleanupPollNs = 20 * kMillisecond;
constexpr size_t kMaxWaitingReadings = 256;
constexpr size_t kMaxReportBytes =
    sizeof(Report) + abi::CounterSettings::kMaxValues * sizeof(uint64_t);

}  // namespace

CounterChild::CounterChild(Services& services, const abi::CountingOrder& order, Leftover leftover)
    : services_(services), leftover_(std::move(leftover)), interval_ns_(order.interval_ns) {
  if (const absl::Status spawned = Spawn(order); spawned.ok()) {
    Enter(State::kStarting, kStartTimeoutNs);
  } else {
    error_ = MessageOf(spawned);
    state_ = State::kEnded;
  }
}

// The child stops when its socket closes, and the cleanup runs in case it cannot.
CounterChild::~CounterChild() {
  if (socket_) services_.loop.Unwatch(socket_.get());
}

absl::Status CounterChild::Spawn(const abi::CountingOrder& order) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoStatus("cannot make a socket");
  }
  UniqueFd ours(ends[0]);
  const UniqueFd its(ends[1]);
  if (send(ours.get(), &order, sizeof order, MSG_DONTWAIT) < 0) {
    return ErrnoStatus("cannot send an order");
  }
  ASSIGN_OR_RETURN(pid_, SpawnChild("rocprofd-counters", {}, its.get(), STDIN_FILENO));
  socket_ = std::move(ours);
  services_.loop.Watch(socket_.get(), EPOLLIN, [this] { Receive(); });
  return absl::OkStatus();
}

void CounterChild::Enter(State state, uint64_t timeout_ns) {
  state_ = state;
  deadline_ns_ = timeout_ns == kNever ? kNever : services_.loop.NowNs() + timeout_ns;
}

void CounterChild::Count() {
  absl::StatusOr<std::unique_ptr<Cleanup>> cleanup =
      Cleanup::Arrange(services_.options.state_dir, leftover_);
  if (!cleanup.ok()) return Fail(MessageOf(cleanup.status()));
  cleanup_ = *std::move(cleanup);
  // If it has died, the end of its socket tells.
  send(socket_.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  Enter(State::kSwitchingOn, kAnswerTimeoutNs);
}

void CounterChild::Stop() {
  if (state_ <= State::kReady) return Kill();
  if (state_ >= State::kStopping) return;
  shutdown(socket_.get(), SHUT_WR);
  Enter(State::kStopping, kAnswerTimeoutNs);
}

uint64_t CounterChild::Tick(uint64_t now_ns) {
  // After a freeze of the daemon's, the answer may be waiting.
  if (now_ns >= deadline_ns_ && socket_) Receive();
  const bool is_late = now_ns >= deadline_ns_;
  if (is_late && state_ < State::kExiting) {
    Fail("rocprofd-counters did not answer in time; see `dmesg`");
  } else if (is_late && state_ == State::kExiting) {
    OnExited(/*is_off=*/false);
  } else if (state_ == State::kCleaningUp && (is_late || cleanup_->has_ended())) {
    cleanup_ = nullptr;
    Enter(State::kEnded, kNever);
  }
  return state_ == State::kCleaningUp ? now_ns + kCleanupPollNs : deadline_ns_;
}

void CounterChild::Receive() {
  static thread_local std::string packet(kMaxReportBytes, '\0');
  const ssize_t size = recv(socket_.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (size < static_cast<ssize_t>(sizeof(Report))) return Reap();
  std::memcpy(static_cast<void*>(&last_report_), packet.data(), sizeof last_report_);
  const std::string_view rest(packet.data() + sizeof(Report), size - sizeof(Report));
  switch (last_report_.type) {
    case Report::Type::kReady:
      if (state_ == State::kStarting) Enter(State::kReady, kNever);
      return;
    case Report::Type::kFailed:
      error_ = ValidUtf8(rest);
      return;
    case Report::Type::kCounting:
      why_blind_ = ValidUtf8(rest);
      break;
    case Report::Type::kReading:
      if (readings_.size() < kMaxWaitingReadings) {
        readings_.push_back({last_report_, std::string(rest)});
      } else {
        ++overflowed_;
      }
      break;
  }
  if (state_ == State::kSwitchingOn || state_ == State::kCounting) {
    Enter(State::kCounting, interval_ns_ + kAnswerTimeoutNs);
  }
}

void CounterChild::Fail(std::string error) {
  if (error_.empty()) error_ = std::move(error);
  Kill();
}

void CounterChild::Kill() {
  kill(pid_, SIGKILL);
  is_killed_ = true;
  Reap();
}

// The daemon must not signal the pid from here on, since it may be reused.
void CounterChild::Reap() {
  services_.loop.Unwatch(socket_.get());
  socket_.Reset();
  Enter(State::kExiting, kExitTimeoutNs);
  services_.loop.Offload(
      fmt::format("child/{}", pid_), lifetime_, [pid = pid_] { return ReapChild(pid); },
      [this](int status) {
        if (status != 0 && error_.empty() && !is_killed_) {
          error_ = WIFSIGNALED(status)
                       ? fmt::format("rocprofd-counters died of signal {}", WTERMSIG(status))
                       : fmt::format("rocprofd-counters exited with {}", WEXITSTATUS(status));
        }
        if (state_ == State::kExiting) OnExited(/*is_off=*/status == 0);
      });
}

void CounterChild::OnExited(bool is_off) {
  if (cleanup_ && !is_off) {
    cleanup_->Start();
    return Enter(State::kCleaningUp, kCleanupTimeoutNs);
  }
  if (cleanup_) cleanup_->Cancel();
  cleanup_ = nullptr;
  Enter(State::kEnded, kNever);
}

}  // namespace rocprofd::daemon
