// Puts GPU faults into words, for the daemon's accounts and for clients, on any thread.
#pragma once

#include <string>
#include <string_view>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {

// "GPU memory fault", "GPU queue error" and so on.
std::string_view GpuFaultName(const v1::GpuFault& fault);

// What the runtime's code means: "page not present", "illegal instruction".
std::string GpuFaultReason(v1::GpuFault::Type type, uint32_t code);

// Returns sentences that lack only their first subject and their last full stop: "had a GPU memory
// fault on GPU 0 at address ...".
std::string DescribeGpuFault(const v1::GpuFault& fault);

// Removes the addresses and kernel names, which a caller who may only monitor must not see.
void Anonymize(v1::GpuFault& fault);

}  // namespace rocprofd::capture
