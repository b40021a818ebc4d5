#include "daemon/sources/thread_trace/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/units.h"
#include "counters/blocks.h"
#include "daemon/sessions/config.h"
#include "daemon/sources/agent_leases/agent_lease_source.h"
#include "daemon/sources/thread_trace/counter_names.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kDefaultBufferBytes = 256 * kMB;
constexpr uint64_t kMinBufferBytes = kMB;
constexpr uint64_t kMinEngineBytes = 128 * kKB;
constexpr uint32_t kAllSimds = 0xf;
constexpr uint32_t kMaxRdnaSimd = 3;
constexpr uint32_t kMaxCounterPeriod = 32;
constexpr uint32_t kMaxCounterId = 511;
constexpr uint64_t kMaxTargets = 16;
constexpr uint64_t kMaxEngines = 32;
// aqlprofile sets a page aside for each of this many engines that is not traced.
constexpr uint64_t kEngineSlots = 64;

// Returns at least 1, since most properties are used as divisors.
uint64_t Property(const v1::Gpu& gpu, const std::string& name) {
  return std::max<uint64_t>(counters::PropertyOf(gpu, name), 1);
}

uint32_t Generation(const abi::TraceSettings& settings) {
  return settings.gfx_target_version / 10000;
}

void FillInDefaults(v1::ThreadTrace& settings) {
  if (!settings.has_target_cu()) settings.set_target_cu(1);
  if (!settings.has_shader_engine_mask()) settings.set_shader_engine_mask(1);
  if (!settings.has_buffer_bytes()) settings.set_buffer_bytes(kDefaultBufferBytes);
  if (!settings.has_serialize_timeout_ns())
    settings.set_serialize_timeout_ns(kDefaultSerializeTimeoutNs);
}

absl::Status CheckCounters(const v1::ThreadTrace& trace) {
  if (trace.counters_size() > static_cast<int>(abi::kMaxTraceCounters)) {
    return InvalidConfig("a thread trace takes 0 to {} counters, not {}", abi::kMaxTraceCounters,
                         trace.counters_size());
  }
  if (trace.counter_period() > kMaxCounterPeriod ||
      (trace.counter_period() == 0) != trace.counters().empty()) {
    return InvalidConfig(
        "the counter period (--att-perfcounter-ctrl) must be 1 to {} with counters and 0 without, "
        "not {}",
        kMaxCounterPeriod, trace.counter_period());
  }
  for (const v1::ThreadTrace::Counter& counter : trace.counters()) {
    if (!counter.has_name() && (counter.id() == 0 || counter.id() > kMaxCounterId)) {
      return InvalidConfig("a counter's id must be 1 to {}, not {}", kMaxCounterId, counter.id());
    }
    if (counter.has_simd_mask() && (counter.simd_mask() == 0 || counter.simd_mask() > kAllSimds)) {
      return InvalidConfig("a counter's SIMD mask must be 0x1 to 0xF, not {:#x}",
                           counter.simd_mask());
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDeviceMode(const v1::Trace& trace) {
  const v1::ThreadTrace& settings = trace.thread_trace();
  if (settings.serialize_all() || settings.max_traces() != 0 || HasKernelFilter(trace)) {
    return InvalidConfig(
        "device mode traces every kernel as it runs; kernel filters, --att-serialize-all and "
        "--att-max-traces are for dispatch mode");
  }
  return absl::OkStatus();
}

// Returns 0 if the chosen iterations have no end.
uint64_t CountIterations(const v1::Trace& trace) {
  uint64_t count = trace.kernel_iterations().empty() ? 1 : 0;
  for (const v1::IterationRange& range : trace.kernel_iterations()) {
    if (range.last() < range.first()) return 0;
    count += range.last() - range.first() + 1;
  }
  return count;
}

bool HasBuiltinPackets(const v1::Gpu& gpu) {
  const std::string& name = gpu.architecture();
  return name == "gfx90a" || name == "gfx942" || name == "gfx950";
}

absl::Status CheckSource(const v1::Gpu& gpu, const abi::TraceSettings& settings,
                         abi::PacketSource source) {
  if (Generation(settings) < 9 || Generation(settings) > 12) {
    return InvalidConfig("thread trace needs gfx9 to gfx12");
  }
  if (source == abi::PacketSource::kBuiltin && !HasBuiltinPackets(gpu)) {
    return InvalidConfig(
        "the builtin packets are for gfx90a, gfx942 and gfx950; start rocprofd with --att-packets "
        "aqlprofile");
  }
  return absl::OkStatus();
}

absl::Status ChooseWaves(const v1::ThreadTrace& trace, const v1::Gpu& gpu,
                         abi::TraceSettings& settings) {
  const bool is_rdna = Generation(settings) > 9;
  const uint64_t targets =
      std::clamp<uint64_t>(Property(gpu, "cu_per_simd_array") / (is_rdna ? 2 : 1), 1, kMaxTargets);
  settings.target_cu = trace.target_cu();
  if (trace.target_cu() >= targets) {
    return InvalidConfig("the target {} must be 0 to {}, not {}", is_rdna ? "WGP" : "CU",
                         targets - 1, trace.target_cu());
  }
  settings.simd_select = trace.has_simd_select() || is_rdna ? trace.simd_select() : kAllSimds;
  if (settings.simd_select > (is_rdna ? kMaxRdnaSimd : kAllSimds)) {
    return InvalidConfig("the SIMD selection must be {}, not {:#x}",
                         is_rdna ? "an index from 0 to 3" : "a mask from 0x0 to 0xF",
                         settings.simd_select);
  }
  const uint64_t engines = Property(gpu, "array_count") / Property(gpu, "simd_arrays_per_engine");
  const uint64_t all_engines = (uint64_t{1} << std::min(engines, kMaxEngines)) - 1;
  if (trace.shader_engine_mask() == 0 || trace.shader_engine_mask() > all_engines) {
    return InvalidConfig("the shader-engine mask must be 0x1 to {:#x}, not {:#x}", all_engines,
                         trace.shader_engine_mask());
  }
  settings.engine_mask = trace.shader_engine_mask();
  settings.xccs = Property(gpu, "num_xcc");
  settings.engines_per_xcc = std::max<uint64_t>(engines / settings.xccs, 1);
  return absl::OkStatus();
}

// Splits the buffer as aqlprofile does, so that both sources of packets lay the buffer out alike.
absl::Status SplitBuffer(uint64_t bytes, abi::TraceSettings& settings) {
  constexpr uint64_t kPage = abi::kTracePageBytes;
  const uint64_t engines = std::popcount(settings.engine_mask);
  const uint64_t set_aside = (kEngineSlots - engines) * kPage;
  const uint64_t engine_limit = Generation(settings) == 11 ? 512 * kMB : 16 * kGB;
  const uint64_t least = std::max(kMinBufferBytes, engines * kMinEngineBytes + set_aside);
  const uint64_t most = engines * engine_limit;
  if (bytes < least || bytes > most) {
    return InvalidConfig("the buffer for {} shader engine{} must be {} to {}, not {}", engines,
                         engines == 1 ? "" : "s", FormatSize(least), FormatSize(most),
                         FormatSize(bytes));
  }
  settings.buffer_bytes = bytes;
  settings.bytes_per_engine = (bytes - set_aside) / engines / kPage * kPage;
  return absl::OkStatus();
}

absl::Status ChooseCounters(const v1::ThreadTrace& trace, const v1::Gpu& gpu,
                            abi::TraceSettings& settings) {
  if (!trace.counters().empty() && Generation(settings) != 9) {
    return InvalidConfig("only gfx9 has counters in its thread trace");
  }
  settings.counter_period = trace.counter_period();
  for (const v1::ThreadTrace::Counter& counter : trace.counters()) {
    abi::TraceSettings::Counter& chosen = settings.counters[settings.counter_count++];
    chosen = {counter.id(), counter.has_simd_mask() ? counter.simd_mask() : kAllSimds};
    if (counter.has_name()) {
      ASSIGN_OR_RETURN(chosen.id, FindSqCounter(counter.name(), gpu.architecture()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<abi::TraceSettings> SettingsFor(const v1::ThreadTrace& trace, const v1::Gpu& gpu,
                                               abi::PacketSource source) {
  abi::TraceSettings settings;
  settings.gfx_target_version = Property(gpu, "gfx_target_version");
  RETURN_IF_ERROR(CheckSource(gpu, settings, source));
  RETURN_IF_ERROR(ChooseWaves(trace, gpu, settings));
  RETURN_IF_ERROR(SplitBuffer(trace.buffer_bytes(), settings));
  RETURN_IF_ERROR(ChooseCounters(trace, gpu, settings));
  return settings;
}

}  // namespace

absl::Status NormalizeThreadTrace(v1::SessionConfig& config_untrusted) {
  v1::Trace& trace = *config_untrusted.mutable_trace();
  if (!trace.has_thread_trace() && !NamesKind(config_untrusted, v1::KIND_SHADER_DATA)) {
    return absl::OkStatus();
  }
  if (trace.has_pc_sampling()) {
    return InvalidConfig(
        "thread trace and PC sampling cannot overlap on a GPU; use two sessions in turn");
  }
  AddSourceKinds(config_untrusted, {{v1::KIND_KERNEL_DISPATCH, v1::KIND_SHADER_DATA}});

  v1::ThreadTrace& settings = *trace.mutable_thread_trace();
  if (!v1::ThreadTrace::Mode_IsValid(settings.mode())) {
    return InvalidConfig("there is no thread-trace mode {}", int{settings.mode()});
  }
  if (settings.mode() == v1::ThreadTrace::MODE_DEVICE) {
    RETURN_IF_ERROR(CheckDeviceMode(trace));
  } else {
    settings.set_mode(v1::ThreadTrace::MODE_DISPATCH);
    const bool ends_otherwise =
        config_untrusted.duration_ns() != 0 || !config_untrusted.selector().tag().empty();
    if (settings.max_traces() == 0 && !ends_otherwise) {
      settings.set_max_traces(CountIterations(trace));
    }
  }
  FillInDefaults(settings);
  RETURN_IF_ERROR(CheckDispatchLimits(trace, settings.serialize_timeout_ns()));
  return CheckCounters(settings);
}

absl::StatusOr<abi::LeaseOffer> MakeOffer(const v1::Trace& trace, const v1::Gpu& gpu,
                                          abi::PacketSource source) {
  using Mode = abi::LeaseOffer::Mode;
  if (source == abi::PacketSource::kAuto && !HasBuiltinPackets(gpu)) {
    source = abi::PacketSource::kAqlprofile;
  }
  const v1::ThreadTrace& wanted = trace.thread_trace();
  const absl::StatusOr<abi::TraceSettings> settings = SettingsFor(wanted, gpu, source);
  RETURN_IF_ERROR(
      WithContext(settings.status(), fmt::format("GPU {} ({})", gpu.index(), gpu.architecture())));
  abi::LeaseOffer offer{.max_wait_ns = wanted.serialize_timeout_ns(),
                        .max_results = wanted.max_traces(),
                        .gpu_id = gpu.gpu_id(),
                        .mode = wanted.mode() == v1::ThreadTrace::MODE_DEVICE
                                    ? Mode::kDeviceFromFirstDispatch
                                    : Mode::kDispatches,
                        .serialize_all = wanted.serialize_all(),
                        .source = source,
                        .settings = *settings};
  SetIterations(trace, {1, 1}, offer);
  return offer;
}

}  // namespace rocprofd::daemon
