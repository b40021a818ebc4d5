// Places the waves of thread traces in time, for the timelines.
#pragma once

#include "client/export/exporters.h"
#include "client/thread_trace/wave_slots.h"

namespace rocprofd::exporters {

struct TimedWave {
  const rocprofd_shader_data_t& trace;  // Without its data.
  thread_trace::Wave wave;
  uint64_t start_ns;
  uint64_t end_ns;
};

// Visits the waves of a process's thread traces; those of one slot come in order.
//
// A stream counts shader cycles and has no clock of the host's, so its times are estimates: at the
// GPU's highest clock rate, from its dispatch's start or, in device mode, from the trace's.
absl::Status ForEachWave(CaptureView& view, const Process& process,
                         absl::FunctionRef<absl::Status(const TimedWave&)> visit);

}  // namespace rocprofd::exporters
