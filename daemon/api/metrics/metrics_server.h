// Serves /metrics from threads of its own. main() owns it. The event loop only copies out what it
// knows, so no scraper and no file in sysfs can hold it up.
#pragma once

#include <memory>

#include "base/status.h"
#include "daemon/config/options.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace rocprofd::daemon {

class Collector;
class CounterMonitor;
class GpuLeases;
class JobSampler;
class Processes;
class Sessions;
struct Services;

class MetricsServer {
 public:
  struct Sources {
    Services& services;
    Processes& processes;
    Sessions& sessions;
    JobSampler& jobs;
    const GpuLeases& leases;
    const CounterMonitor& counters;
  };

  MetricsServer();
  // The loop must not run after this.
  ~MetricsServer();

  // Does nothing if the options have no address.
  absl::Status Start(const MetricsOptions& options, Sources sources);

 private:
  std::unique_ptr<Collector> collector_;
  std::shared_ptr<prometheus::Collectable> endpoint_;
  std::unique_ptr<prometheus::Exposer> exposer_;
};

}  // namespace rocprofd::daemon
