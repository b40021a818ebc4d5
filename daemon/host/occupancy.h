// Whether a process has waves on a GPU, by the driver's count of the compute units that it
// occupies. For any thread but the event loop's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace rocprofd::daemon {

// Nothing if the driver does not count them for that GPU, as on RDNA, or does not answer at once.
// A `gpu_id` of 0 stands for all on which it has queues.
std::optional<bool> HasWaves(pid_t pid, uint32_t gpu_id);

}  // namespace rocprofd::daemon
