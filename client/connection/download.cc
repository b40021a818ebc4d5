#include "client/connection/download.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

constexpr uint64_t kRetryForNs = 30 * kSecond;
// After SIGTERM a scheduler soon sends SIGKILL, and one dead node must not cost the others' data.
constexpr uint64_t kRetryAfterStopNs = 4 * kSecond;
constexpr uint64_t kFirstPauseNs = 50 * kMillisecond;
constexpr uint64_t kLongestPauseNs = 2 * kSecond;
constexpr std::chrono::nanoseconds kIdleTimeout(60 * kSecond);

// Calls `attempt(connection, got_through)` until it ends otherwise than by a broken connection.
absl::Status RetryWhileBroken(Host& host, uint64_t timeout_ns,
                              absl::FunctionRef<absl::Status(Connection&, bool&)> attempt,
                              OnBreak on_break, const std::stop_token& stop = {}) {
  uint64_t give_up_ns = 0, pause_ns = 0;
  for (;;) {
    bool got_through = false;
    absl::Status status =
        host.Call(timeout_ns, [&](Connection& daemon) { return attempt(daemon, got_through); });
    // A link that breaks in a handshake looks like a refusal.
    const bool is_break =
        absl::IsUnavailable(status) || (give_up_ns != 0 && absl::IsUnauthenticated(status));
    if (!is_break) return status;
    const uint64_t now_ns = abi::BoottimeNs();
    if (got_through || give_up_ns == 0) {
      on_break(status);
      give_up_ns = now_ns + kRetryForNs;
      pause_ns = kFirstPauseNs;
    }
    if (stop.stop_requested()) give_up_ns = std::min(give_up_ns, now_ns + kRetryAfterStopNs);
    if (now_ns >= give_up_ns) return status;
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(pause_ns, give_up_ns - now_ns)));
    pause_ns = std::min(2 * pause_ns, kLongestPauseNs);
  }
}

// Cancels a fetch that has received nothing for kIdleTimeout. TCP would not report a link that
// merely drops its packets.
class IdleTimeout {
 public:
  std::stop_token token() const { return expired_.get_token(); }

  // Time in which we are the slow side does not count.
  void SetListening(bool listening) {
    const std::scoped_lock lock(mutex_);
    listening_ = listening;
    ++changes_;
    changed_.notify_one();
  }

 private:
  void Watch(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      const uint64_t before = changes_;
      const bool heard =
          changed_.wait_for(lock, stop, kIdleTimeout, [&] { return changes_ != before; });
      if (!heard && listening_ && !stop.stop_requested()) expired_.request_stop();
    }
  }

  std::stop_source expired_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool listening_ = true;
  uint64_t changes_ = 0;
  std::jthread watcher_{[this](const std::stop_token& stop) { Watch(stop); }};
};

}  // namespace

absl::Status Retry(Host& host, uint64_t timeout_ns,
                   absl::FunctionRef<absl::Status(Connection&)> call, OnBreak on_break) {
  return RetryWhileBroken(
      host, timeout_ns, [&](Connection& daemon, bool&) { return call(daemon); }, on_break);
}

absl::Status Download(Host& host, v1::FetchRequest request,
                      absl::FunctionRef<absl::Status(const v1::FetchBlocksResponse&)> take,
                      OnBreak on_break) {
  auto attempt = [&](Connection& daemon, bool& got_through) {
    if (request.follow()) {  // A follower may get no data, so another request proves the link.
      RETURN_IF_ERROR(daemon.ReadClock().status());
      got_through = true;
    }
    IdleTimeout idle_timeout;
    bool has_all = false;
    auto take_one = [&](const v1::FetchBlocksResponse& response) -> absl::Status {
      idle_timeout.SetListening(false);
      RETURN_IF_ERROR(take(response));
      idle_timeout.SetListening(true);
      got_through = true;
      has_all = response.has_session();
      request.set_offset(response.next_offset());
      return absl::OkStatus();
    };
    // A subscriber may rightly hear nothing for hours.
    const absl::Status status =
        daemon.FetchBlocks(v1::FetchRequest(request), take_one,
                           request.follow() ? std::stop_token() : idle_timeout.token());
    return has_all ? absl::OkStatus() : status;
  };
  return RetryWhileBroken(host, kDefaultTimeout, attempt, on_break);
}

absl::StatusOr<v1::Session> AwaitEnd(Host& host, const std::string& id, const std::stop_token& stop,
                                     OnBreak on_break) {
  absl::StatusOr<v1::Session> session;
  auto attempt = [&](Connection& daemon, bool& got_through) -> absl::Status {
    for (;;) {
      RETURN_IF_ERROR(daemon.ReadClock().status());
      got_through = true;
      if (stop.stop_requested()) daemon.StopSession(id).IgnoreError();
      const uint64_t deadline_ns = abi::BoottimeNs() + kIdleTimeout.count();
      session = daemon.Until(deadline_ns).AwaitSession(id);
      if (session.ok() || abi::BoottimeNs() + kSecond < deadline_ns) return session.status();
    }
  };
  RETURN_IF_ERROR(RetryWhileBroken(host, kDefaultTimeout, attempt, on_break, stop));
  return session;
}

}  // namespace rocprofd::client
