// rocprofd-counters counts on one whole GPU. Only rocprofd starts it, so that the daemon itself
// never loads HSA; include/rocprofd/abi/counting.h says how.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <utility>

#include "agent-lib/sources/counters/counter_passes.h"
#include "counting/node_runtime.h"
#include "counting/profiler_lock.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::counting {
namespace {

using Type = abi::CountingReport::Type;

constexpr int kExitUsage = 2;
constexpr int kSocket = STDIN_FILENO;

// Carries out one CountingOrder. main() owns it, on the program's one thread. The runtime is not
// shut down and nothing is freed, either of which could wait for a hung GPU.
class Counter {
 public:
  explicit Counter(const abi::CountingOrder& order) : order_(order) {}

  // Returns the exit status.
  int Run();

 private:
  void Prepare();
  void Count();
  void StartTurn();
  void Report(uint64_t end_ns);
  // Returns false once the daemon has closed its end, or the lease's time is up.
  bool SleepUntil(uint64_t ns) const;
  bool Send(Type type, std::string_view rest = {});

  const abi::CountingOrder& order_;
  std::optional<agent::Devices> devices_;
  std::optional<agent::AqlprofileLibrary> library_;
  agent::QueuePool queues_;
  std::optional<agent::CounterPasses> passes_;
  std::optional<ProfilerLock> lock_;
  abi::CountingReport report_;
  std::vector<uint64_t> totals_;  // At the last reading, since the group was started.
};

int Counter::Run() {
  try {
    Prepare();
    Send(Type::kReady);
    if (char go = 0; TEMP_FAILURE_RETRY(recv(kSocket, &go, 1, 0)) == 1) Count();
  } catch (const std::exception& error) {
    Send(Type::kFailed, error.what());
  }
  lock_.reset();
  return !passes_ || passes_->quiet() ? EXIT_SUCCESS : EXIT_FAILURE;
}

void Counter::Prepare() {
  library_.emplace(StartNodeRuntime(), abi::LeaseOffer::Purpose::kCounters);
  const agent::Device* gpu = devices_.emplace().FindGpu(order_.gpu_id);
  if (gpu == nullptr) {
    throw std::runtime_error(
        "the daemon's libhsa-runtime64.so.1 does not list the GPU; upgrade ROCm");
  }
  passes_.emplace(*library_, agent::GpuAllocator(*devices_, *gpu, queues_), order_.settings);
}

// A group that keeps its turn is not restarted, so that nothing falls between two readings.
void Counter::Count() {
  lock_.emplace(order_.gpu_id);
  StartTurn();
  Send(Type::kCounting, lock_->why_not_held());
  uint64_t due_ns = report_.start_ns + order_.interval_ns;
  for (uint64_t turn = 1; SleepUntil(due_ns); ++turn) {
    passes_->Sample();
    const uint64_t now_ns = abi::BoottimeNs();
    const uint32_t disturbed = report_.disturbed;
    Report(now_ns);
    const uint32_t group = order_.settings.GroupAt(turn);
    if (std::exchange(report_.group, group) != group || report_.disturbed != disturbed) StartTurn();
    due_ns += order_.interval_ns;
    if (due_ns <= now_ns) due_ns = now_ns + order_.interval_ns;
  }
  passes_->Stop();
  Report(abi::BoottimeNs());
}

void Counter::StartTurn() {
  passes_->Start(report_.group);
  report_.start_ns = abi::BoottimeNs();
  totals_.assign(order_.settings.ValuesOf(order_.settings.groups[report_.group]), 0);
}

void Counter::Report(uint64_t end_ns) {
  const std::span<const uint64_t> now = passes_->Values();
  std::vector<uint64_t> counts(now.size());
  std::ranges::transform(now, totals_, counts.begin(), std::minus());
  report_.end_ns = end_ns;
  if (!std::ranges::equal(now, totals_, std::greater_equal())) {
    ++report_.disturbed;
    Send(Type::kCounting, lock_->why_not_held());
  } else if (!Send(Type::kReading,
                   {reinterpret_cast<const char*>(counts.data()), now.size_bytes()})) {
    ++report_.unsent;
  }
  totals_.assign(now.begin(), now.end());
  report_.start_ns = end_ns;
}

bool Counter::SleepUntil(uint64_t ns) const {
  pollfd daemon{.fd = kSocket, .events = POLLIN};
  for (uint64_t now_ns = abi::BoottimeNs(); now_ns < order_.deadline_ns;
       now_ns = abi::BoottimeNs()) {
    const uint64_t left_ns = std::max(std::min(ns, order_.deadline_ns), now_ns) - now_ns;
    const timespec timeout{static_cast<time_t>(left_ns / abi::kNsPerSecond),
                           static_cast<long>(left_ns % abi::kNsPerSecond)};
    if (ppoll(&daemon, 1, &timeout, nullptr) > 0) return false;
    if (abi::BoottimeNs() >= ns) return true;
  }
  return false;
}

// A send never waits, so that a frozen daemon cannot keep the counters on.
bool Counter::Send(Type type, std::string_view rest) {
  report_.type = type;
  iovec parts[] = {{&report_, sizeof report_}, {const_cast<char*>(rest.data()), rest.size()}};
  const msghdr message{.msg_iov = parts, .msg_iovlen = std::size(parts)};
  return sendmsg(kSocket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

}  // namespace
}  // namespace rocprofd::counting

int main(int argc, char**) {
  using namespace rocprofd::counting;
  static rocprofd::abi::CountingOrder order;
  if (argc != 1 || recv(kSocket, &order, sizeof order, MSG_DONTWAIT | MSG_TRUNC) != sizeof order) {
    std::fputs("rocprofd-counters is for the rocprofd of its own release to start\n", stderr);
    return kExitUsage;
  }
  Counter counter(order);
  _exit(counter.Run());
}
