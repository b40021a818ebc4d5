// HIP and OpenCL make most small copies, and all fills, with kernels of their own. What such a
// kernel moves is read from its arguments, on the thread that submits it.
#pragma once

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/hsa/copies/transfers.h"
#include "agent-lib/hsa/copy_kernel_names.h"

namespace rocprofd::agent {

// Returns false if the arguments fit no version of the kernel that we know.
bool ReadCopyKernel(CopyKernel kernel, const AqlPacket& dispatch, Transfers& transfers);

}  // namespace rocprofd::agent
