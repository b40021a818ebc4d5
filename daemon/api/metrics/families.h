// Turns a scrape's readings into Prometheus's families, on the scraper's thread.
#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "daemon/api/metrics/readings.h"

namespace rocprofd::daemon {

// Returns every metric of docs/monitoring.md. A label that AMD's device-metrics-exporter also has
// means what it means there, so that queries can join the two.
std::vector<prometheus::MetricFamily> ToFamilies(const Readings& readings);

}  // namespace rocprofd::daemon
