#pragma once

#include <prometheus/metric_family.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "daemon/event_loop.h"
#include "daemon/metrics/dispatch_meter.h"
#include "daemon/metrics/metrics_server.h"
#include "daemon/metrics/readings.h"
#include "daemon/patient.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

// Gathers a scrape's figures, on the scraper's thread but for one visit to the loop.
class Collector {
 public:
  Collector(const MetricsOptions& options, MetricsServer::Sources sources);

  std::vector<prometheus::MetricFamily> Collect();

  // Releases a scrape that waits for the loop, which has ended.
  void Stop() { stopping_ = true; }

 private:
  std::optional<Readings> Read();
  DaemonReading ReadOnLoop(const std::set<uint32_t>& gpu_ids);

  const MetricsServer::Sources sources_;
  const uint64_t started_unix_ns_ = abi::ReadNs(CLOCK_REALTIME);
  std::atomic<bool> stopping_ = false;

  // The loop's.
  std::optional<DispatchMeter> meter_;
  double dropped_by_agents_ = 0;

  // The scrapers'.
  std::mutex mutex_;
  Patient<v1::Node> node_;
  Patient<GpuUsers> users_;
  Patient<UserNames> names_;
  std::vector<prometheus::MetricFamily> page_;
  uint64_t page_expiry_ns_ = 0;
};

}  // namespace rocprofd::daemon
