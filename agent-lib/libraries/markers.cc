// The probes of ROCTx's marks, ranges and names, for either of AMD's ROCTx libraries.

#include <sys/mman.h>

#include <cstring>
#include <utility>

#include "agent-lib/core/given_names.h"
#include "agent-lib/core/guarded.h"
#include "agent-lib/core/hip_ids.h"
#include "agent-lib/core/pauses.h"
#include "agent-lib/libraries/early_markers.h"
#include "agent-lib/libraries/traced_library.h"

namespace rocprofd::agent {
namespace {

bool Wanted() {
  if (g_probes.Wants(ROCPROFD_KIND_MARKER) || !g_probes.decided()) return true;
  NoteUntracedActivity();
  return false;
}

// The ids of the two sorts of range come from different counters.
uint64_t NestedRangeId(uint64_t correlation_id) { return correlation_id << 1; }
uint64_t ProcessRangeId(uint64_t roctx_id) { return roctx_id << 1 | 1; }

const char* OrEmpty(const char* text) { return text != nullptr ? text : ""; }

rocprofd_marker_t NewMarker(rocprofd_marker_operation_t operation, const char* text) {
  rocprofd_marker_t marker{{.size = sizeof marker,
                            .kind = ROCPROFD_KIND_MARKER,
                            .operation = static_cast<uint16_t>(operation)}};
  marker.record.data_size = strnlen(text, abi::kMaxMarkerBytes);
  marker.record.correlation_id = NextCorrelationId();
  if (operation != ROCPROFD_MARKER_MARK) marker.record.status = ROCPROFD_WORK_IN_FLIGHT;
  return marker;
}

void EndRange(uint64_t id) {
  WriteMarker({{.size = sizeof(abi::Completion),
                .kind = abi::kKindCompletion,
                .operation = ROCPROFD_KIND_MARKER,
                .correlation_id = id}},
              "");
}

// A forked child finds the mapping empty, and so does not end its parent's ranges.
uint64_t* MapRangeIds() {
  void* ids =
      mmap(nullptr, kRangeIdsBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (ids == MAP_FAILED) return nullptr;
  madvise(ids, kRangeIdsBytes, MADV_WIPEONFORK);
  CleanUpWhenThreadEnds();
  return static_cast<uint64_t*>(ids);
}

void BeginNestedRange(const char* text) {
  const uint32_t depth = g_thread.range_depth++;
  if (!Wanted()) return;
  if (g_thread.range_ids == nullptr) g_thread.range_ids = MapRangeIds();
  if (g_thread.range_ids == nullptr || depth >= kMaxRangeDepth)
    return CountDrops(ROCPROFD_KIND_MARKER, 1);
  rocprofd_marker_t marker = NewMarker(ROCPROFD_MARKER_NESTED_RANGE, text);
  marker.id = g_thread.range_ids[depth] = NestedRangeId(marker.record.correlation_id);
  marker.depth = depth;
  WriteMarker(marker, text);
}

void EndNestedRange() {
  if (g_thread.range_depth == 0) return;
  const uint32_t depth = --g_thread.range_depth;
  if (g_thread.range_ids == nullptr || depth >= kMaxRangeDepth) return;
  const uint64_t id = std::exchange(g_thread.range_ids[depth], 0);
  if (id != 0 && Wanted()) EndRange(id);
}

// One library may pass calls on to another, and only the application's call counts.
class RoctxCall {
 public:
  RoctxCall(RedirectionArgument called, const void* caller)
      : redirection_(called.get()), is_outermost_(!IsNested(g_thread.outer_roctx_call, caller)) {}

  bool is_outermost() const { return is_outermost_; }

  template <typename... Arguments>
  uint64_t PassOn(Arguments... arguments) const {
    const Redirection* outer = std::exchange(g_thread.outer_roctx_call, &redirection_);
    const uint64_t result =
        reinterpret_cast<uint64_t (*)(Arguments...)>(redirection_.original)(arguments...);
    g_thread.outer_roctx_call = is_outermost_ ? nullptr : outer;
    return result;
  }

 private:
  const Redirection& redirection_;
  const bool is_outermost_;
};

void Mark(RedirectionArgument called, const char* text) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost() && Wanted()) {
    WriteMarker(NewMarker(ROCPROFD_MARKER_MARK, OrEmpty(text)), OrEmpty(text));
  }
  call.PassOn(text);
}

uint64_t RangePush(RedirectionArgument called, const char* text) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost()) BeginNestedRange(OrEmpty(text));
  return call.PassOn(text);
}

uint64_t RangePop(RedirectionArgument called) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost()) EndNestedRange();
  return call.PassOn();
}

uint64_t RangeStart(RedirectionArgument called, const char* text) {
  const RoctxCall call(called, __builtin_return_address(0));
  const uint64_t roctx_id = call.PassOn(text);
  if (call.is_outermost() && Wanted()) {
    rocprofd_marker_t marker = NewMarker(ROCPROFD_MARKER_PROCESS_RANGE, OrEmpty(text));
    marker.id = ProcessRangeId(roctx_id);
    WriteMarker(marker, OrEmpty(text));
  }
  return roctx_id;
}

void RangeStop(RedirectionArgument called, uint64_t roctx_id) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost() && Wanted()) EndRange(ProcessRangeId(roctx_id));
  call.PassOn(roctx_id);
}

void KeepStreamName(std::string_view name, uint64_t stream) { NameHipStream(stream, name); }
void KeepDeviceName(std::string_view name, int device) { NameHipDevice(device, name); }
void KeepAgentName(std::string_view name, const uint64_t* agent) {
  if (agent != nullptr) NameHsaAgent(*agent, name);
}

// A name is kept whether or not anything records, since a later session needs it.
template <auto kKeep, typename... Subject>
uint64_t Name(RedirectionArgument called, const char* name, Subject... subject) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost() && name != nullptr) {
    Guarded([&] { kKeep({name, strnlen(name, kMaxGivenNameBytes)}, subject...); });
  }
  return call.PassOn(name, subject...);
}

// As in rocprofv3, the whole process pauses whichever thread is named.
template <bool kPauses>
uint64_t PauseOrResume(RedirectionArgument called, uint64_t thread) {
  const RoctxCall call(called, __builtin_return_address(0));
  if (call.is_outermost()) SetPaused(kPauses);
  return call.PassOn(thread);
}

constexpr TracedFunction kFunctions[] = {
    {"roctxRangePushA", AddressOf<&RangePush>},
    {"roctxRangePop", AddressOf<&RangePop>},
    {"roctxProfilerPause", AddressOf<&PauseOrResume<true>>},
    {"roctxProfilerResume", AddressOf<&PauseOrResume<false>>},
    {"roctxMarkA", AddressOf<&Mark>},
    {"roctxRangeStartA", AddressOf<&RangeStart>},
    {"roctxRangeStop", AddressOf<&RangeStop>},
    {"roctxNameOsThread", AddressOf<&Name<NameThisThread>>},
    {"roctxNameHipStream", AddressOf<&Name<KeepStreamName, uint64_t>>},
    {"roctxNameHipDevice", AddressOf<&Name<KeepDeviceName, int>>},
    {"roctxNameHsaAgent", AddressOf<&Name<KeepAgentName, const uint64_t*>>}};

}  // namespace

constinit const TracedLibrary kRoctx{"roctxRangePushA", kFunctions,
                                     abi::KindBit(ROCPROFD_KIND_MARKER), abi::Unseen::kMarkers};

}  // namespace rocprofd::agent
