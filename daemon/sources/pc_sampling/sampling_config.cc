#include "daemon/sources/pc_sampling/sampling_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace rocprofd::daemon {
namespace {

using v1::PcSampling;

constexpr uint64_t kDefaultMicroseconds = 1000;
constexpr uint64_t kMaxMicroseconds = 60'000'000;
constexpr uint64_t kDefaultCycles = 1 << 20;
constexpr uint64_t kMinCycles = 256;
constexpr uint64_t kMaxCycles = uint64_t{1} << 31;

PcSampling::Unit UnitOf(SamplingMethod method) {
  return method == PcSampling::METHOD_HOST_TRAP ? PcSampling::UNIT_TIME : PcSampling::UNIT_CYCLES;
}

absl::Status CheckInterval(const PcSampling& sampling) {
  const uint64_t interval = sampling.interval();
  const bool counts_time = sampling.method() == PcSampling::METHOD_HOST_TRAP;
  if (sampling.unit() != UnitOf(sampling.method())) {
    return absl::InvalidArgumentError(fmt::format("the unit of {} sampling is {}",
                                                  NameOf(sampling.method()),
                                                  counts_time ? "time" : "cycles"));
  }
  if (counts_time && (interval == 0 || interval > kMaxMicroseconds)) {
    return absl::InvalidArgumentError(fmt::format(
        "a host_trap interval is from 1 to {} microseconds, not {}", kMaxMicroseconds, interval));
  }
  if (!counts_time &&
      (!std::has_single_bit(interval) || interval < kMinCycles || interval > kMaxCycles)) {
    return absl::InvalidArgumentError(fmt::format(
        "a stochastic interval is a power of two from 256 to 2^31 cycles, not {}", interval));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status NormalizePcSampling(v1::Trace& trace) {
  auto has = [&](v1::Kind kind) { return std::ranges::count(trace.kinds(), kind) != 0; };
  if (!trace.has_pc_sampling() && !has(v1::KIND_PC_SAMPLE)) return absl::OkStatus();
  for (const v1::Kind kind : {v1::KIND_PC_SAMPLE, v1::KIND_KERNEL_DISPATCH}) {
    if (!has(kind)) trace.add_kinds(kind);
  }
  PcSampling& sampling = *trace.mutable_pc_sampling();
  if (!PcSampling::Method_IsValid(sampling.method()) ||
      !PcSampling::Unit_IsValid(sampling.unit())) {
    return absl::InvalidArgumentError("this daemon does not know that PC sampling method or unit");
  }
  if (sampling.unit() == PcSampling::UNIT_INSTRUCTIONS) {
    return absl::InvalidArgumentError("no GPU samples by instructions; choose time or cycles");
  }
  const bool has_pace = sampling.has_interval() || sampling.unit() != PcSampling::UNIT_UNSPECIFIED;
  if (has_pace && sampling.method() == PcSampling::METHOD_UNSPECIFIED) {
    sampling.set_method(sampling.unit() == PcSampling::UNIT_CYCLES ? PcSampling::METHOD_STOCHASTIC
                                                                   : PcSampling::METHOD_HOST_TRAP);
  }
  if (IsKfdMethod(sampling.method())) {
    FillInInterval(sampling);
    return CheckInterval(sampling);
  }
  if (!has_pace) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} sampling has no interval or unit; the daemon's CPU budget sets its pace",
                  NameOf(sampling.method())));
}

bool AsksOnlyForSamples(const v1::Trace& trace) {
  return trace.has_pc_sampling() && std::ranges::all_of(trace.kinds(), [](int kind) {
           return kind == v1::KIND_PC_SAMPLE || kind == v1::KIND_KERNEL_DISPATCH;
         });
}

void FillInInterval(PcSampling& sampling) {
  if (!IsKfdMethod(sampling.method())) return;
  if (sampling.unit() == PcSampling::UNIT_UNSPECIFIED) sampling.set_unit(UnitOf(sampling.method()));
  if (sampling.has_interval()) return;
  sampling.set_interval(sampling.unit() == PcSampling::UNIT_TIME ? kDefaultMicroseconds
                                                                 : kDefaultCycles);
}

std::string NameOf(SamplingMethod method) {
  return absl::AsciiStrToLower(absl::StripPrefix(PcSampling::Method_Name(method), "METHOD_"));
}

std::string Describe(const PcSampling& sampling) {
  if (!IsKfdMethod(sampling.method())) return NameOf(sampling.method());
  return fmt::format("{} every {} {}", NameOf(sampling.method()), sampling.interval(),
                     sampling.unit() == PcSampling::UNIT_TIME ? "us" : "cycles");
}

}  // namespace rocprofd::daemon
