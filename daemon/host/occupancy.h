// Whether a process has waves on a GPU, by the driver's count of the compute units that it
// occupies. Any thread but the event loop's may ask.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace rocprofd::daemon {

// Returns nothing if the driver does not count them for that GPU, as on RDNA, or does not answer at
// once. A `gpu_id` of 0 stands for all the GPUs on which the process has queues.
std::optional<bool> HasWaves(pid_t pid, uint32_t gpu_id);

}  // namespace rocprofd::daemon
