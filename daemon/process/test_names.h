// Records of a catalog and of dispatches, for tests.
#pragma once

#include "capture/record_list.h"
#include "capture/schema.h"
#include "daemon/process/catalog.h"

namespace rocprofd::daemon {

// A kernel belongs to the code object with its own id.
inline NamePtr AddName(Catalog& names, rocprofd_kind_t kind, uint32_t id,
                       std::string_view text = "",
                       rocprofd_lifetime_t operation = ROCPROFD_CREATED) {
  capture::RecordList list;
  rocprofd_record_t& record = list.AppendBlank(kind, capture::FindSchema(kind)->size, text.size());
  record.operation = operation;
  abi::As<rocprofd_code_object_t>(record).code_object_id = id;  // Every name's id lies there.
  if (kind == ROCPROFD_KIND_KERNEL_SYMBOL)
    abi::As<rocprofd_kernel_symbol_t>(record).code_object_id = id;
  text.copy(reinterpret_cast<char*>(&record) + record.size, text.size());
  return names.Add(record, /*now_ns=*/1);
}

inline NamePtr LoadKernel(Catalog& names, uint32_t id, std::string_view text) {
  AddName(names, ROCPROFD_KIND_CODE_OBJECT, id, "uri");
  return AddName(names, ROCPROFD_KIND_KERNEL_SYMBOL, id, text);
}

// Its id is also when it was submitted.
inline rocprofd_dispatch_t DispatchOf(uint64_t id, uint32_t kernel_id,
                                      rocprofd_work_status_t status = ROCPROFD_WORK_DONE) {
  return {.work = {.record = {.size = sizeof(rocprofd_dispatch_t),
                              .kind = ROCPROFD_KIND_KERNEL_DISPATCH,
                              .status = static_cast<uint16_t>(status),
                              .start_ns = id,
                              .end_ns = id},
                   .id = id},
          .gpu_id = 77,
          .queue_id = 1,
          .kernel_id = kernel_id};
}

}  // namespace rocprofd::daemon
