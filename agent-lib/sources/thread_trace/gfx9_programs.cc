#include "agent-lib/sources/thread_trace/gfx9_programs.h"

#include <cstddef>
#include <stdexcept>

#include "agent-lib/sources/lease/gpu_registers.h"
#include "agent-lib/sources/lease/pm4.h"

namespace rocprofd::agent::gfx9 {
namespace {

using namespace registers;

enum Register : uint32_t {
  // What aqlprofile polls for STATUS. Its test always passes, and we keep to what is known to work.
  kPolledStatus = 0x338,
  kBase = 0xc330,
  kSize = 0xc331,
  kMask = 0xc332,
  kTokenMask = 0xc333,
  kPerfMask = 0xc334,
  kControl = 0xc335,
  kMode = 0xc336,
  kBase2 = 0xc337,
  kTokenMask2 = 0xc338,
  kWritePointer = 0xc339,
  kStatus = 0xc33a,
  kHighWater = 0xc33b,
  kCounter = 0xc33c,
  kUserData2 = 0xc342,
  kFirstCounterSelect = 0xd9c0,
  kCounterControl = 0xd9e0,
  kCounterMask = 0xd9e1,
};

enum MarkerField : uint32_t {
  kMarkerEnd = 0,
  kSizeLow = 1,
  kAddressLow = 2,
  kAddressHigh = 3,
  kSizeHigh = 4,
  kIdLow = 5,
  kIdHigh = 6,
};

constexpr uint32_t kAllInstances = 0x40000000;
constexpr uint32_t kStallWhenBehind = 0xc080;
constexpr uint32_t kAllTokensButCounters = 0xfbc6f;
constexpr uint32_t kCounterTokens = 1 << 14;
constexpr uint32_t kModeOff = 0x02040000;
constexpr uint32_t kModeOn = 0x02240000;
constexpr uint32_t kHighWaterMark = 6;
constexpr uint32_t kResetBuffer = 0x80000000;
constexpr uint32_t kBusy = 0x40000000;
constexpr uint32_t kCountAllShadersAndVmids = 0xffff007f;
constexpr uint32_t kEverything = 0xffffffff;
constexpr uint32_t kRocmSignature = 0x434f5200;  // "\0ROC": markers may follow.
constexpr uint32_t kMarkerVersion = 0x80201;
constexpr uint32_t kMarkerOpcode = 4;
constexpr uint32_t kFirstLongId = 1 << 30;

template <typename Build>
void OnEngine(pm4::Builder& out, const abi::TraceSettings& settings, uint32_t engine, Build build) {
  const auto select_and_build = [&] {
    out.Set(kGrbmGfxIndex, kAllInstances | engine % settings.engines_per_xcc << 16);
    build();
  };
  if (settings.xccs == 1) return select_and_build();
  out.OnlyOn(engine / settings.engines_per_xcc, select_and_build);
}

void StartCounters(pm4::Builder& out, const abi::TraceSettings& settings) {
  out.Set(kPerfmonClockControl, 1);
  out.SetForQueue(kComputePerfcountEnable, 1);
  out.Set(kPerfmonControl, kPerfmonReset);
  for (uint32_t i = 0; i < abi::kMaxTraceCounters; ++i) {
    out.Set(kFirstCounterSelect + i,
            settings.counters[i].id | settings.counters[i].simd_mask << 24);
  }
  out.Set(kPerfMask, kEverything);
  out.Set(kCounterMask, kEverything);
  out.Set(kCounterControl, kCountAllShadersAndVmids | (settings.counter_period - 1) << 8);
  out.Set(kPerfmonControl, kPerfmonStart);
  out.DrainCompute();
}

void StopCounters(pm4::Builder& out) {
  out.Set(kPerfmonControl, kPerfmonStop);
  out.Set(kPerfmonControl, kPerfmonReset);
  out.Set(kPerfmonClockControl, 0);
  out.DrainCompute();
}

}  // namespace

std::vector<Region> RegionsOf(const abi::TraceSettings& settings, uint64_t buffer) {
  if (buffer % abi::kTracePageBytes != 0) {
    throw std::invalid_argument("the trace buffer does not start on a 4 KB boundary");
  }
  std::vector<Region> regions;
  for (uint32_t engine = 0; engine < 32; ++engine) {
    const bool traced = settings.engine_mask >> engine & 1;
    if (traced) regions.push_back({engine, buffer});
    buffer += traced ? settings.bytes_per_engine : abi::kTracePageBytes;
  }
  return regions;
}

Commands StartProgram(const abi::TraceSettings& settings, uint64_t buffer) {
  const bool counts = settings.counter_count > 0;
  const std::vector<Region> regions = RegionsOf(settings, buffer);
  pm4::Builder out;
  out.Set(kGrbmGfxIndex, kBroadcast);
  out.DrainCompute();
  out.Set(kMask, kStallWhenBehind | settings.simd_select << 8 | settings.target_cu);
  if (counts) StartCounters(out, settings);
  out.Set(kTokenMask, kAllTokensButCounters | (counts ? kCounterTokens : 0));
  out.Set(kMode, kModeOff);
  out.Set(kHighWater, kHighWaterMark);
  for (const Region& region : regions) {
    OnEngine(out, settings, region.engine, [&] {
      out.Set(kTokenMask2, kEverything);
      out.CopyToRegister(kStatus, 0);
      out.Set(kBase, pm4::Low(region.address / abi::kTracePageBytes));
      out.Set(kBase2, pm4::High(region.address / abi::kTracePageBytes));
      out.Set(kSize, settings.bytes_per_engine / abi::kTracePageBytes);
      out.Set(kControl, kResetBuffer);
      out.DrainCompute();
      out.Set(kMode, kModeOn);
    });
  }
  if (regions.size() > 1) out.Set(kGrbmGfxIndex, kBroadcast);  // Each stream needs the signature.
  out.DrainCompute();
  out.Set(kUserData2, kRocmSignature);
  out.Set(kUserData2, kMarkerVersion);
  return out.Take();
}

Commands StopProgram(const abi::TraceSettings& settings, uint64_t buffer, uint64_t reports) {
  const uint64_t report_bytes = sizeof(EngineReport) * settings.xccs * settings.engines_per_xcc;
  pm4::Builder out;
  out.Set(kGrbmGfxIndex, kBroadcast);
  out.DrainCompute();
  out.Set(kMode, kModeOff);
  out.DrainCompute();
  if (settings.counter_count > 0) StopCounters(out);
  for (const Region& region : RegionsOf(settings, buffer)) {
    OnEngine(out, settings, region.engine, [&] {
      const uint64_t report = reports + region.engine * sizeof(EngineReport);
      out.WaitWhileEqual(kPolledStatus, kBusy, 1);
      out.CopyToMemory(kStatus, report + offsetof(EngineReport, status));
      out.CopyToMemory(kCounter, report + offsetof(EngineReport, counter));
      out.CopyToMemory(kWritePointer, report + offsetof(EngineReport, write_pointer));
    });
  }
  out.Set(kGrbmGfxIndex, kBroadcast);
  out.FlushCaches(reports, report_bytes);
  out.FlushCaches(buffer, settings.buffer_bytes);
  out.Set(kSize, 0);
  out.Set(kControl, kResetBuffer);
  out.DrainCompute();
  out.FlushCaches(reports, report_bytes);
  out.DrainCompute();
  return out.Take();
}

Commands MarkerProgram(const CodeMarker& marker) {
  pm4::Builder out;
  const auto write = [&](MarkerField field, uint32_t value) {
    out.Set(kGrbmGfxIndex, kBroadcast);
    out.Set(kUserData2, kMarkerOpcode | field << 8);
    out.Set(kUserData2, value);
  };
  if (!marker.unloaded) {
    write(kAddressLow, pm4::Low(marker.address));
    write(kAddressHigh, pm4::High(marker.address));
    write(kSizeLow, pm4::Low(marker.size));
    write(kSizeHigh, pm4::High(marker.size));
  }
  const bool long_id = marker.id >= kFirstLongId;
  if (long_id) {
    write(kIdLow, marker.id);
    write(kIdHigh, 0);
  }
  write(kMarkerEnd, (long_id ? 0 : marker.id << 2) | marker.loaded_before_start << 1 |
                        static_cast<uint32_t>(marker.unloaded));
  return out.Take();
}

uint64_t StreamHeader(const abi::TraceSettings& settings, uint32_t engine) {
  constexpr uint64_t kGfx9 = 0x11;
  const uint64_t version = settings.gfx_target_version >= 90500   ? 6
                           : settings.gfx_target_version >= 90400 ? 5
                                                                  : 4;
  return kGfx9 | version << 13 | settings.simd_select << 16 | settings.target_cu << 20 |
         engine << 26;
}

}  // namespace rocprofd::agent::gfx9
