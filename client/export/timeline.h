// Lays a capture out as tracks of slices, for the formats that timeline viewers read.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/export/exporters.h"

namespace rocprofd::exporters {

// Counts up from 1, as FlowId does.
using TrackId = uint64_t;
// An arrow from a launch to its kernel or copy.
using FlowId = uint64_t;

struct Track {
  enum class Type { kProcess, kThread, kOther };

  Type type;
  TrackId id;
  TrackId parent;  // 0 for a process.
  std::string name;
  uint32_t thread_id;  // Of a kThread.
};

struct Slice {
  enum class Role {
    kEvent,
    kLaunch,      // An instant that stands for the call, not recorded, that submitted `record`.
    kUnfinished,  // An instant at the submission of an event that is not timed.
    kWave,        // One wave of the thread trace that `record` begins.
  };

  const rocprofd_record_t* record;
  Role role;
  TrackId track;
  // As drawn, which can differ a little from the record's.
  uint64_t start_ns;
  uint64_t end_ns;
  std::span<const FlowId> flows_out;
  FlowId flow_in = 0;

  bool was_moved() const { return start_ns != record->start_ns || end_ns != record->end_ns; }
};

// What a format has to do. It can rely on these:
// - A track comes before its children and its slices.
// - Two slices on a track are disjoint, or one holds the other and starts strictly before it.
// - Of two that touch, the earlier comes first, and an inner slice comes before the outer.
// - A flow starts at one slice and ends at one that starts strictly later.
// So a stable sort by time puts all beginnings and ends in a valid order.
class TimelineWriter {
 public:
  virtual ~TimelineWriter() = default;

  virtual void AddTrack(const Process& process, const Track& track) = 0;
  virtual void AddSlice(const Process& process, const Slice& slice) = 0;
  // Called between events. An error ends the export.
  virtual const absl::Status& Commit() = 0;
};

// An overlap up to this long is an artefact of clocks or of the packet processor, and is trimmed.
// Events that overlap for longer did run together, and are drawn side by side.
inline constexpr uint64_t kMaxTrimNs = 1000;

absl::Status LayOutTimeline(CaptureView& view, TimelineWriter& writer);

// "kernel_dispatch", "launch" and so on.
std::string_view CategoryOf(const Slice& slice);

// The name of a slice that is not a kEvent.
std::string NameForRole(const Process& process, const Slice& slice);

}  // namespace rocprofd::exporters
