// What rocprofv3's formats call the things in a capture.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/process.h"

namespace rocprofd::exporters {

// "KERNEL_DISPATCH", "HSA_API" and so on.
std::string_view KindTerm(unsigned kind);

// As KindTerm(), but a call's names its table too: "HSA_CORE_API".
std::string_view DomainOf(const rocprofd_record_t& record);

// A CPU or a GPU.
struct Agent {
  uint32_t node_id = 0;
  std::string_view type;
  uint32_t index_in_type = 0;
  std::string name, vendor, product;
  // The driver's, and those that rocprofv3 derives from them.
  std::map<std::string, uint64_t> properties;
};

// CPUs first. There is at least one, since host memory has to belong to an agent.
std::vector<Agent> AgentsOf(const v1::Node& node);
Agent AgentOf(const v1::Gpu& gpu);
uint32_t HostNodeId(const v1::Node& node);

// Numbers one process's hipStream_t handles in the order of first use. The default stream is 0.
class StreamNumbers {
 public:
  uint32_t Of(const rocprofd_work_t& work) {
    if (work.hip_stream == 0) return 0;
    return numbers_.try_emplace(work.hip_stream, numbers_.size() + 1).first->second;
  }

 private:
  absl::flat_hash_map<uint64_t, uint32_t> numbers_;
};

}  // namespace rocprofd::exporters
