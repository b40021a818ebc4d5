// Which HIP stream, and which node of which graph, a dispatch or a copy belongs to. A reader keeps
// one StreamTable for each process, on its own thread. Streams are among a block's details.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>

#include "capture/process_catalog.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {

// Both fields are 0 for work that no graph launched.
struct GraphNode {
  uint32_t graph_id = 0;
  uint32_t node = 0;
};

inline GraphNode GraphNodeOf(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
    return {dispatch.graph_id, dispatch.graph_node};
  }
  if (record.kind != ROCPROFD_KIND_MEMORY_COPY) return {};
  const auto& copy = abi::As<rocprofd_copy_t>(record);
  return {copy.graph_id, copy.graph_node};
}

class StreamTable {
 public:
  // Returns 0 if the work is on no known stream, as in a program that does not use HIP.
  uint32_t IdOf(const rocprofd_work_t& work) {
    const rocprofd_record_t& record = work.record;
    uint32_t id = 0;
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      id = abi::As<rocprofd_dispatch_t>(record).stream_id;
    } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      id = abi::As<rocprofd_copy_t>(record).stream_id;
    }
    if (id != 0 || work.hip_stream == 0) return id;
    // A capture of 0.1.0 has only handles.
    return by_handle_.try_emplace(work.hip_stream, by_handle_.size() + 1).first->second;
  }

  // Returns "stream 3", followed by the program's name for the stream or else by its sort, as in
  // "stream 1 (default)". The title may hold the user's bytes.
  std::string TitleOf(const ProcessCatalog& catalog, const rocprofd_work_t& work) {
    const uint32_t id = IdOf(work);
    if (id == 0) return "no stream";
    std::string name(catalog.GivenName(ROCPROFD_NAME_OF_STREAM, id));
    if (name.empty() && work.hip_stream == 0) name = "default";
    if (name.empty() && work.hip_stream == abi::kHipStreamPerThread) name = "per-thread";
    return "stream " + std::to_string(id) + (name.empty() ? "" : " (" + name + ")");
  }

 private:
  absl::flat_hash_map<uint64_t, uint32_t> by_handle_;
};

}  // namespace rocprofd::capture
