// HIP and OpenCL make most small copies, and all fills, with kernels of their own. What such a
// kernel moves is read from its arguments, on the thread that submits it.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/hsa/copies/transfers.h"

namespace rocprofd::agent {

enum class CopyKernel : uint8_t {
  kNone,
  kBuffer,
  kBufferAligned,
  kRectangle,
  kBatch,
  kFill,
  kFill2D,
  kUnknown,  // It copies or fills, as those for images do, but we cannot tell how much.
};

CopyKernel CopyKernelNamed(std::string_view name);

// False if the arguments fit no version of the kernel that we know.
bool ReadCopyKernel(CopyKernel kernel, const AqlPacket& dispatch, Transfers& transfers);

}  // namespace rocprofd::agent
