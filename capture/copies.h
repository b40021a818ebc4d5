// Tells fills, and the copies that kernels make, from ordinary copies.
#pragma once

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {

// A fill has no source, so its `source_gpu_id` of 0 does not mean the host.
inline bool IsFill(const rocprofd_record_t& record) {
  return record.kind == ROCPROFD_KIND_MEMORY_COPY &&
         (record.operation == ROCPROFD_COPY_FILL_HOST ||
          record.operation == ROCPROFD_COPY_FILL_DEVICE);
}

// A copy that a kernel makes has a dispatch's record too, and must not be counted twice.
inline bool IsCopyByKernel(const rocprofd_record_t& record) {
  return record.kind == ROCPROFD_KIND_MEMORY_COPY &&
         abi::As<rocprofd_copy_t>(record).dispatch_id != 0;
}

}  // namespace rocprofd::capture
