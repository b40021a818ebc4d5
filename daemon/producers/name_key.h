// One number for each of a process's queues, code objects and kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

// Every catalog struct has its own id first.
static_assert(offsetof(rocprofd_queue_t, queue_id) == sizeof(rocprofd_record_t));
static_assert(offsetof(rocprofd_code_object_t, code_object_id) == sizeof(rocprofd_record_t));
static_assert(offsetof(rocprofd_kernel_symbol_t, kernel_id) == sizeof(rocprofd_record_t));

inline uint64_t NameKey(uint64_t kind, uint32_t id) { return kind << 32 | id; }

inline uint64_t NameKey(const rocprofd_record_t& record) {
  return NameKey(record.kind, abi::As<rocprofd_queue_t>(record).queue_id);
}

}  // namespace rocprofd::daemon
