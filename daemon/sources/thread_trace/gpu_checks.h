// Checks a GPU before it is traced. It reads sysfs and /proc, so it is for a worker.
#pragma once

#include "base/status.h"
#include "daemon/config/options.h"
#include "daemon/host/tenant.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// Whether a trace on this GPU would now leave its jobs alone: there is VRAM to spare for the
// buffer, and no other tenant whose waves it could stall.
absl::Status CheckRoomForTrace(const v1::Gpu& gpu, uint64_t buffer_bytes, const Tenant& owner,
                               const ThreadTraceOptions& options);

}  // namespace rocprofd::daemon
