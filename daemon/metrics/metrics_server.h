#pragma once

#include <memory>

#include "base/status.h"
#include "daemon/options.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace rocprofd::daemon {

class Activities;
class Collector;
class EventLoop;
class Producers;
class Sessions;

// Serves /metrics from threads of its own. The loop only copies out what it knows, so no scraper
// and no file in sysfs can hold it up.
class MetricsServer {
 public:
  struct Sources {
    EventLoop& loop;
    Producers& producers;
    Sessions& sessions;
    Activities& activities;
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
