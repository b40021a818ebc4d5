#include "client/cli/sessions/sampling_options.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using v1::PcSampling;

std::string EnumName(const std::string& prefix, std::string word) {
  std::ranges::replace(word, '-', '_');
  return prefix + absl::AsciiStrToUpper(word);
}

// "500", "0x100000", or a time such as "2ms".
absl::Status SetInterval(const std::string& text, PcSampling& sampling) {
  char* end = nullptr;
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  const uint64_t number = std::strtoull(text.c_str(), &end, is_hex ? 16 : 10);
  if (absl::ascii_isdigit(text[0]) && *end == '\0') {
    sampling.set_interval(number);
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
  for (const v1::Kind kind : {v1::KIND_PC_SAMPLE, v1::KIND_KERNEL_DISPATCH}) {
    if (std::ranges::count(trace.kinds(), kind) == 0) trace.add_kinds(kind);
  }
  PcSampling::Method method = PcSampling::METHOD_UNSPECIFIED;
  if (!options.method.empty() &&
      !PcSampling::Method_Parse(EnumName("METHOD_", options.method), &method)) {
    return absl::InvalidArgumentError(fmt::format(
        "'{}' is not a sampling method; choose stochastic, host_trap, debugfs or pci_bar",
        options.method));
  }
  PcSampling::Unit unit = PcSampling::UNIT_UNSPECIFIED;
  if (!options.unit.empty() && !PcSampling::Unit_Parse(EnumName("UNIT_", options.unit), &unit)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a sampling unit; choose time or cycles", options.unit));
  }
  PcSampling& sampling = *trace.mutable_pc_sampling();
  sampling.set_method(method);
  sampling.set_unit(unit);
  return options.interval.empty() ? absl::OkStatus() : SetInterval(options.interval, sampling);
}

std::string DescribeSampling(const PcSampling& setting) {
  std::string method = EnumWord(PcSampling::Method_Name(setting.method()), "METHOD_");
  std::ranges::replace(method, ' ', '_');
  if (!setting.has_interval()) return method;
  return fmt::format("{} every {} {}", method, setting.interval(),
                     setting.unit() == PcSampling::UNIT_TIME ? "us" : "cycles");
}

void SaySamplingMethod(const v1::Session& session) {
  if (!session.has_pc_sampling()) return;
  Say(fmt::format("{} PCs by {}",
                  session.state() == v1::SESSION_STATE_WAITING ? "waiting to sample" : "sampling",
                  DescribeSampling(session.pc_sampling().setting())));
}

}  // namespace rocprofd::cli
