// The tracks and slices of a timeline, and the interface of the formats that timeline viewers read.
// An export owns one TimelineWriter, and everything here runs on its thread.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/analysis/collectives.h"
#include "client/export/exporters.h"

namespace rocprofd::exporters {

// Ids of tracks and of flows count up from 1.
using TrackId = uint64_t;
// An arrow from a launch to its kernel or copy.
using FlowId = uint64_t;

struct Track {
  enum class Type { kProcess, kThread, kCounter, kOther };

  Type type;
  TrackId id;
  TrackId parent;  // 0 for a process.
  std::string name;
  uint32_t thread_id = 0;        // Of a kThread.
  const v1::Gpu* gpu = nullptr;  // Set if the track shows one GPU's work.
  uint32_t stream_id = 0;        // Only a stream's first track has it.
};

struct Slice {
  enum class Role {
    kEvent,
    kLaunch,      // An instant that stands for the call, not recorded, that submitted `record`.
    kUnfinished,  // An instant at the submission of an event that is not timed.
    kWave,        // One wave of the thread trace that `record` begins.
    kRangeOnGpu,  // The time that the work took which was launched in the range `record`.
    kCollective,  // The operation that the dispatch `record` carries.
  };

  const rocprofd_record_t* record;
  Role role;
  TrackId track;
  // The times are as drawn, which can differ a little from the record's.
  uint64_t start_ns;
  uint64_t end_ns;
  std::span<const FlowId> flows_out;
  FlowId flow_in = 0;
  uint32_t stream_id = 0;                                  // Of a dispatch or a copy.
  const analysis::CollectiveKernel* collective = nullptr;  // If a dispatch carries one.

  bool was_moved() const { return start_ns != record->start_ns || end_ns != record->end_ns; }
};

// The tool whose conventions a timeline follows.
enum class Style {
  // Each dispatch and copy has a flow of its own, from a HIP or an HSA call.
  kRocprofv3,
  // Readers of PyTorch's traces add up the slices as they are drawn, and follow one flow from each
  // HIP call. So work keeps its times, and a copy stands in for the kernel that made it. A graph's
  // launch has one flow for all its nodes, and any other call's further work gets a kLaunch. Ranges
  // are drawn on the GPU too.
  kPyTorch,
};

// What a format has to do. A track comes before its children and its slices. In the style of
// rocprofv3, it can also rely on these:
// - Two slices on a track are disjoint, or one holds the other and starts strictly before it.
// - Of two that touch, the earlier comes first, and an inner slice comes before the outer.
// - A flow starts at one slice and ends at one that starts strictly later.
// So a stable sort by time puts all beginnings and ends in a valid order.
class TimelineWriter {
 public:
  virtual ~TimelineWriter() = default;

  virtual void AddTrack(const Process& process, const Track& track) = 0;
  virtual void AddSlice(const Process& process, const Slice& slice) = 0;
  // From `ns` on, a kCounter shows this many bytes.
  virtual void AddBytes(TrackId track, uint64_t ns, uint64_t bytes) = 0;
  // The layout calls this between events. An error ends the export.
  virtual const absl::Status& Commit() = 0;
};

// An overlap up to this long is an artefact of clocks or of the packet processor, and is trimmed.
// Events that overlap for longer did run together, and are drawn side by side.
inline constexpr uint64_t kMaxTrimNs = 1000;

// The GPU that a dispatch runs on, or that a copy writes to or else reads. 0 for the host.
inline uint32_t GpuIdOf(const rocprofd_record_t& work) {
  if (work.kind == ROCPROFD_KIND_KERNEL_DISPATCH) return abi::As<rocprofd_dispatch_t>(work).gpu_id;
  const auto& copy = abi::As<rocprofd_copy_t>(work);
  return copy.destination_gpu_id != 0 ? copy.destination_gpu_id : copy.source_gpu_id;
}

// Returns "host", or "GPU 2" with the program's own name for that GPU if there is one. The caller
// must make it printable.
std::string PlaceName(CaptureView& view, const Process& process, uint32_t gpu_id);

// "kernel_dispatch", "launch" and so on.
std::string_view CategoryOf(const Slice& slice);

// The name of a slice that is not a kEvent.
std::string NameForRole(const Process& process, const Slice& slice);

}  // namespace rocprofd::exporters
