// GPU faults in words, for the daemon's accounts and for clients. For any thread.
#pragma once

#include <string>
#include <string_view>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {

// "GPU memory fault", "GPU queue error" and so on.
std::string_view GpuFaultName(const v1::GpuFault& fault);

// What the runtime's code means: "page not present", "illegal instruction".
std::string GpuFaultReason(v1::GpuFault::Type type, uint32_t code);

// Whole sentences, but for their subject and last full stop: "had a GPU memory fault on GPU 0 at
// address ...".
std::string DescribeGpuFault(const v1::GpuFault& fault);

// Leaves what a caller who may only monitor can see.
void Anonymize(v1::GpuFault& fault);

}  // namespace rocprofd::capture
