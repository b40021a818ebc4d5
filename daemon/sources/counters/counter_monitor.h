// Counts for Prometheus on every GPU that no session needs. It gives a GPU up as soon as a session
// asks for it, and takes it back once it is free. The counters' provider owns it, on the event
// loop's thread.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "counters/evaluator.h"
#include "daemon/sources/counters/counter_figures.h"
#include "daemon/sources/counters/device_counters.h"

namespace rocprofd::daemon {

class CounterMonitor {
 public:
  CounterMonitor(Services& services, const GpuLeases& leases, DeviceCountersPool& pool,
                 std::shared_ptr<CounterCatalogs> catalogs);

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);
  // Ends the monitoring for good.
  void Stop();

  // Returns the figures by gpu_id. There are none unless the operator has asked for monitoring.
  std::map<uint32_t, CounterFigures> Read() const;

 private:
  struct Planned {
    DeviceCounters::Gpu gpu;
    counters::Evaluator evaluator;
  };
  struct Gpu {
    std::shared_ptr<const Planned> planned;
    std::shared_ptr<DeviceCounters> counters;
    std::deque<CounterChild::Reading> recent;
    uint64_t next_try_ns = 0;
    int failures = 0;  // It counts the failures in a row.
    std::string last_warning;
  };

  static std::vector<std::shared_ptr<const Planned>> PlanAll(CounterCatalogs& catalogs);
  void Replan();
  // Returns when it is due again.
  uint64_t Advance(Gpu& gpu, uint64_t now_ns);
  static void Warn(Gpu& gpu, const std::string& warning);
  static CounterFigures FiguresOf(const Gpu& gpu);

  Services& services_;
  const GpuLeases& leases_;
  DeviceCountersPool& pool_;
  const std::shared_ptr<CounterCatalogs> catalogs_;
  bool is_on_;
  uint64_t next_plan_ns_ = 0;
  std::map<uint32_t, Gpu> gpus_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
