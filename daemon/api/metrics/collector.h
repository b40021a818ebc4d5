// Gathers a scrape's figures, on the scraper's thread but for its visits to the event loop. The
// metrics' server owns it.
#pragma once

#include <prometheus/metric_family.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/api/metrics/dispatch_meter.h"
#include "daemon/api/metrics/gpu_time_counters.h"
#include "daemon/api/metrics/metrics_server.h"
#include "daemon/api/metrics/readings.h"
#include "daemon/runtime/timed_read.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

class Collector {
 public:
  explicit Collector(MetricsServer::Sources sources);

  std::vector<prometheus::MetricFamily> Collect();

  // Releases a scrape that waits for the loop, which has ended.
  void Stop() { stopping_ = true; }

 private:
  std::optional<Readings> Read();
  // Has the loop call `start`, and waits for what that passes to its argument. Returns nothing
  // after Stop().
  template <typename Result, typename Start>
  std::optional<Result> AwaitFromLoop(const Start& start);
  void AskAgents();
  DaemonReading ReadOnLoop();

  const MetricsServer::Sources sources_;
  const uint64_t started_unix_ns_ = abi::ReadNs(CLOCK_REALTIME);
  std::atomic<bool> stopping_ = false;
  const std::shared_ptr<GpuTimeCounters> gpu_times_ = std::make_shared<GpuTimeCounters>();

  CachedWithTimeout<v1::Node> node_;  // Only scrapers use it.

  // Only the event loop's thread uses the meter and its count.
  DispatchMeter meter_;
  double dropped_by_agents_ = 0;

  // The scrapers use the remaining members, under the mutex.
  std::mutex mutex_;
  CachedWithTimeout<GpuUsers> users_;
  CachedWithTimeout<UserNames> names_;
  std::vector<prometheus::MetricFamily> page_;
  uint64_t page_expiry_ns_ = 0;
};

}  // namespace rocprofd::daemon
