#include "client/cli/sessions/sampling_options.h"

#include <fmt/core.h>

#include "base/units.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {
namespace {

using v1::PcSampling;

// Takes "500", "0x100000", or a time such as "2ms".
absl::Status SetInterval(const std::string& text, PcSampling& sampling) {
  if (const absl::StatusOr<uint64_t> number = ParseNumber(text); number.ok()) {
    sampling.set_interval(*number);
    return absl::OkStatus();
  }
  const absl::StatusOr<uint64_t> ns = ParseDuration(text);
  if (!ns.ok() || *ns % kMicrosecond != 0 || sampling.unit() > PcSampling::UNIT_TIME) {
    return absl::InvalidArgumentError(fmt::format(
        "'{}' is not a sampling interval; give a number, or for time whole microseconds as in 2ms",
        text));
  }
  sampling.set_unit(PcSampling::UNIT_TIME);
  sampling.set_interval(*ns / kMicrosecond);
  return absl::OkStatus();
}

}  // namespace

absl::Status AddSampling(const SamplingOptions& options, v1::Trace& trace) {
  if (!options.wanted()) return absl::OkStatus();
  AddKind(v1::KIND_PC_SAMPLE, trace);
  AddKind(v1::KIND_KERNEL_DISPATCH, trace);
  PcSampling::Method method = PcSampling::METHOD_UNSPECIFIED;
  if (!options.method.empty() &&
      !PcSampling::Method_Parse(EnumName(options.method, "METHOD_"), &method)) {
    return absl::InvalidArgumentError(fmt::format(
        "'{}' is not a sampling method; choose stochastic, host_trap, debugfs or pci_bar",
        options.method));
  }
  PcSampling::Unit unit = PcSampling::UNIT_UNSPECIFIED;
  if (!options.unit.empty() && !PcSampling::Unit_Parse(EnumName(options.unit, "UNIT_"), &unit)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a sampling unit; choose time or cycles", options.unit));
  }
  PcSampling& sampling = *trace.mutable_pc_sampling();
  sampling.set_method(method);
  sampling.set_unit(unit);
  return options.interval.empty() ? absl::OkStatus() : SetInterval(options.interval, sampling);
}

}  // namespace rocprofd::cli
