// Nests the calls and ranges of one thread on its track. A slice is written only once it is closed,
// so that flows can be added to it until then. A process's layout owns one for each of its threads,
// and uses it on the export's thread.
#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "client/export/timeline.h"

namespace rocprofd::exporters {

class SliceStack {
 public:
  // Where a flow starts.
  struct Launched {
    FlowId flow = 0;
    uint64_t ns = 0;
  };

  SliceStack(const Process& process, TrackId track, Style style, TimelineWriter& writer)
      : process_(process), track_(track), style_(style), writer_(writer) {}

  // Takes events in the order of BeganAt(). Returns false if this one cannot be made to nest.
  bool Push(const rocprofd_record_t& record);

  // Starts a flow at the call that submitted `work`, or at an instant if there is no such call. A
  // new flow takes the id after `last_flow`.
  Launched Launch(const rocprofd_work_t& work, FlowId& last_flow);

  // Counts work that was just launched, and drawn on `track`, towards the innermost open range.
  void AddToRange(const rocprofd_record_t& work, TrackId track);

  void CloseAll();

 private:
  struct OpenSlice {
    OpenSlice(const rocprofd_record_t& event, Slice::Role as, uint64_t from_ns, uint64_t to_ns);

    const rocprofd_record_t& record() const {
      return *reinterpret_cast<const rocprofd_record_t*>(words.data());
    }

    absl::InlinedVector<uint64_t, sizeof(rocprofd_dispatch_t) / sizeof(uint64_t)> words;
    absl::InlinedVector<FlowId, 2> flows;
    std::vector<std::pair<TrackId, analysis::TimeSpan>> work_by_track;  // Of a range.
    Slice::Role role;
    uint64_t start_ns;
    uint64_t end_ns;
    // Whether a slice or a flow that was already written relies on this slice's start.
    bool is_pinned = false;
  };

  void CloseUpTo(uint64_t now_ns);
  void CloseTop();
  void Place(OpenSlice slice);

  const Process& process_;
  const TrackId track_;
  const Style style_;
  TimelineWriter& writer_;
  std::vector<OpenSlice> open_;
  // The end of the last slice that was written.
  uint64_t written_until_ns_ = 0;
  // The id of the call that launched a graph last, and its flow, if its nodes share that.
  uint64_t graph_call_ = 0;
  Launched graph_launch_;
};

}  // namespace rocprofd::exporters
