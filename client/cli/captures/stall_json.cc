#include "client/cli/captures/stall_json.h"

#include "base/text.h"
#include "client/analysis/faults.h"

namespace rocprofd::cli {
namespace {

Json FaultJson(const analysis::FaultOfProcess& one) {
  Json json = {{"pid", one.account->process().pid()}};
  json.update(JsonOf(*one.fault));
  return json;
}

Json ScratchJson(const analysis::ScratchTotal& total) {
  return {{"operation", analysis::ScratchOperationName(total.operation)},
          {"for_one_dispatch", total.is_for_one_dispatch},
          {"kernel", IfKnown(!total.kernel.empty(), ValidUtf8(total.kernel))},
          {"calls", total.count},
          {"total_ns", total.ns},
          {"largest_bytes", total.largest_bytes}};
}

Json DriverJson(const analysis::DriverTotal& total) {
  return {{"operation", analysis::DriverOperationName(total.operation)},
          {"cause", total.reset_cause.empty() ? std::string(analysis::DriverCauseName(total.cause))
                                              : ValidUtf8(total.reset_cause)},
          {"pid", total.process ? Json(total.process->info().pid()) : Json()},
          {"gpu", total.gpu ? Json(total.gpu->index()) : Json()},
          {"count", total.count},
          {"total_ns", total.ns},
          {"longest_ns", total.longest_ns},
          {"bytes", total.bytes}};
}

}  // namespace

void AddStallsJson(const analysis::CaptureView& view, const analysis::Stalls& stalls,
                   Json& report) {
  report["gpu_faults"] = ListOf(analysis::ListGpuFaults(view), FaultJson);
  report["scratch_memory"] = ListOf(stalls.scratch, ScratchJson);
  report["driver_events"] = ListOf(stalls.driver, DriverJson);
}

}  // namespace rocprofd::cli
