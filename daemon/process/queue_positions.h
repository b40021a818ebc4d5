// Concludes from one look at a process's queues which packet each is at, whether the GPU moves the
// read index as a packet starts, as it ends, or later. Any thread but the event loop's may call it.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "daemon/ingest/queue_reading.h"
#include "daemon/process/name.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// Answers as HasWaves() does. It is called only where the ring leaves a doubt, and once for each
// GPU at most.
using WaveCheck = absl::FunctionRef<std::optional<bool>(uint32_t gpu_id)>;

v1::Watch LocateWork(const QueueReading& reading, WaveCheck has_waves, KernelNamer& namer);

}  // namespace rocprofd::daemon
