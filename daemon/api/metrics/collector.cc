#include "daemon/api/metrics/collector.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <thread>

#include "daemon/api/metrics/families.h"
#include "daemon/host/gpu_usage.h"
#include "daemon/host/topology.h"
#include "daemon/jobs/job_sampler.h"
#include "daemon/sessions/sessions.h"
#include "daemon/sources/counters/counter_monitor.h"

namespace rocprofd::daemon {
namespace {

// This timeout is for each of four sources that can hang. Prometheus waits 10 s by default.
constexpr uint64_t kTimeoutNs = 2 * kSecond;
constexpr uint64_t kHealthTimeoutNs = kSecond;
// Bounds what any number of scrapers can ask of the loop.
constexpr uint64_t kPageLifeNs = 100 * kMillisecond;
constexpr std::chrono::milliseconds kStopPoll(50);
constexpr uint64_t kAgentWaitNs = 200 * kMillisecond;
constexpr std::chrono::milliseconds kAgentPoll(2);

std::set<uint32_t> GpuIdsOf(const v1::Node& node) {
  std::set<uint32_t> gpu_ids;
  for (const v1::Gpu& gpu : node.gpus()) gpu_ids.insert(gpu.gpu_id());
  return gpu_ids;
}

std::set<uid_t> UsersOf(const Readings& readings) {
  std::set<uid_t> uids;
  for (const WorkloadFigures& figures : readings.daemon.workloads) {
    if (figures.workload.uid) uids.insert(*figures.workload.uid);
  }
  for (const auto& [workload, holding] : readings.users.holdings) {
    if (workload.uid) uids.insert(*workload.uid);
  }
  for (const auto& [workload, time] : readings.gpu_times) {
    if (workload.uid) uids.insert(*workload.uid);
  }
  return uids;
}

}  // namespace

Collector::Collector(MetricsServer::Sources sources)
    : sources_(sources),
      node_(ReadNode()),
      meter_(sources.services, sources.processes, GpuIdsOf(node_.value())) {
  sources.jobs.set_listener(std::bind_front(&GpuTimeCounters::Add, gpu_times_));
}

template <typename Result, typename Start>
std::optional<Result> Collector::AwaitFromLoop(const Start& start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> result = promise->get_future();
  sources_.services.loop.Post([promise, start] {
    start([promise](Result value) { promise->set_value(std::move(value)); });
  });
  while (result.wait_for(kStopPoll) != std::future_status::ready) {
    if (stopping_) return std::nullopt;
  }
  return result.get();
}

// The answer of an agent that is slower than this serves the next scrape.
void Collector::AskAgents() {
  sources_.services.loop.Post([this] { meter_.AskAgents(); });
  const uint64_t deadline_ns = abi::BoottimeNs() + kAgentWaitNs;
  auto look = [this](const auto& done) { done(meter_.AwaitsAgents(kAgentWaitNs)); };
  while (AwaitFromLoop<bool>(look).value_or(false) && abi::BoottimeNs() < deadline_ns)
    std::this_thread::sleep_for(kAgentPoll);
}

std::vector<prometheus::MetricFamily> Collector::Collect() {
  const std::lock_guard lock(mutex_);
  if (!stopping_ && abi::BoottimeNs() >= page_expiry_ns_) {
    if (const std::optional<Readings> readings = Read()) page_ = ToFamilies(*readings);
    page_expiry_ns_ = abi::BoottimeNs() + kPageLifeNs;
  }
  return page_;
}

std::optional<Readings> Collector::Read() {
  node_.Refresh([] { return ReadNode(); }, kTimeoutNs);
  users_.Refresh(GpuUsers::Read, kTimeoutNs);
  Readings readings = {.node = node_.value(),
                       .usages = ReadGpuUsage(node_.value(), kTimeoutNs),
                       .health = ReadGpuHealth(node_.value(), kHealthTimeoutNs),
                       .users = users_.value(),
                       .gpu_times = gpu_times_->Read(),
                       .cost = ProcessCost::Read(),
                       .started_unix_ns = started_unix_ns_};

  AskAgents();
  std::optional<DaemonReading> daemon =
      AwaitFromLoop<DaemonReading>([this, gpu_ids = GpuIdsOf(readings.node)](const auto& done) {
        meter_.Read(gpu_ids, ReadOnLoop(), done);
      });
  if (!daemon) return std::nullopt;
  readings.daemon = *std::move(daemon);

  names_.Refresh(std::bind_front(NameUsers, UsersOf(readings), names_.value()), kTimeoutNs);
  readings.user_names = names_.value();
  return readings;
}

DaemonReading Collector::ReadOnLoop() {
  // An agent can lower its own count.
  dropped_by_agents_ = std::max(dropped_by_agents_, sources_.processes.dropped_untrusted());
  const Sessions::Totals totals = sources_.sessions.Sum();
  DaemonReading reading = {.live_sessions = totals.live,
                           .finished_sessions = totals.finished,
                           .stored_bytes = totals.bytes,
                           .dropped_by_agents = dropped_by_agents_,
                           .dropped_from_sessions = totals.dropped};
  for (const Process& process : sources_.processes.all()) {
    if (process.producer() != nullptr)
      reading.agents[process.identity().id.pid] = process.agent_state();
  }
  for (const auto& lease : sources_.leases.List()) reading.leases.push_back(*lease);
  reading.counters = sources_.counters.Read();
  return reading;
}

}  // namespace rocprofd::daemon
