#pragma once

#include <absl/container/inlined_vector.h>

#include <vector>

#include "client/export/timeline.h"

namespace rocprofd::exporters {

// Nests the calls and ranges of one thread on its track. A slice is written only once it is closed,
// so that flows can be added to it until then.
class SliceStack {
 public:
  SliceStack(const Process& process, TrackId track, TimelineWriter& writer)
      : process_(process), track_(track), writer_(writer) {}

  // Takes events in the order of BeganAt(). False if this one cannot be made to nest.
  bool Push(const rocprofd_record_t& record);

  // Starts `flow` at the call that submitted `work`, or at an instant if there is no such call.
  // Returns where that is drawn.
  uint64_t Launch(const rocprofd_work_t& work, FlowId flow);

  void CloseAll();

 private:
  struct OpenSlice {
    OpenSlice(const rocprofd_record_t& event, Slice::Role as, uint64_t from_ns, uint64_t to_ns);

    const rocprofd_record_t& record() const {
      return *reinterpret_cast<const rocprofd_record_t*>(words.data());
    }

    absl::InlinedVector<uint64_t, sizeof(rocprofd_dispatch_t) / sizeof(uint64_t)> words;
    absl::InlinedVector<FlowId, 2> flows;
    Slice::Role role;
    uint64_t start_ns;
    uint64_t end_ns;
    // Whether something already written relies on where it starts.
    bool is_pinned = false;
  };

  void CloseUpTo(uint64_t now_ns);
  void CloseTop();
  void Place(OpenSlice slice);

  const Process& process_;
  const TrackId track_;
  TimelineWriter& writer_;
  std::vector<OpenSlice> open_;
  // The end of the last slice that was written.
  uint64_t written_until_ns_ = 0;
};

}  // namespace rocprofd::exporters
