// ROCm 10's batches of copies, as chains of ROCm 7's single ones. The signals between the links and
// the buffers of swaps are left for the runtime's shut-down to free.

#include <span>
#include <vector>

#include "tests/programs/stand_ins/rocm10.h"

namespace rocprofd::stand_in::below {
namespace {

struct Transfer {
  void* to;
  hsa_agent_t to_agent;
  void* from;
  hsa_agent_t from_agent;
  size_t bytes;
};

Transfer EntryOf(const CopyOperation& operation, int entry) {
  if (operation.entries == 0) {
    return {operation.destination, operation.destination_agent, operation.source,
            operation.source_agent, operation.bytes};
  }
  const bool one_source = operation.type == CopyType::kBroadcast;
  return {operation.destinations[entry], operation.destination_agents[entry],
          one_source ? operation.source : operation.sources[entry], operation.source_agent,
          one_source ? operation.bytes : operation.sizes[entry]};
}

std::vector<Transfer> TransfersOf(const CopyOperation& operation) {
  std::vector<Transfer> transfers;
  for (int entry = 0; entry < std::max<int>(operation.entries, 1); ++entry) {
    const auto [to, to_agent, from, from_agent, bytes] = EntryOf(operation, entry);
    if (operation.type != CopyType::kSwap) {
      transfers.push_back({to, to_agent, from, from_agent, bytes});
      continue;
    }
    void* spare = nullptr;
    Must(g_real.core.hsa_memory_allocate_fn(HostRegion(), bytes, &spare));
    transfers.push_back({spare, from_agent, to, to_agent, bytes});
    transfers.push_back({to, to_agent, from, from_agent, bytes});
    transfers.push_back({from, from_agent, spare, to_agent, bytes});
  }
  return transfers;
}

bool IsValid(const CopyOperation& operation) {
  return (operation.version == kKnownVersion || operation.version == kFutureVersion) &&
         operation.type <= CopyType::kSwap && operation.completion.handle != 0 &&
         operation.source != nullptr && operation.destination != nullptr;
}

}  // namespace

hsa_status_t CopyBatch(const CopyOperation* operations, uint32_t count, uint32_t dependency_count,
                       const hsa_signal_t* dependencies) {
  const std::span batch(operations, count);
  if (batch.empty() || !std::ranges::all_of(batch, IsValid)) {
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
  for (const CopyOperation& operation : batch) {
    std::vector<hsa_signal_t> after(dependencies, dependencies + dependency_count);
    const std::vector<Transfer> transfers = TransfersOf(operation);
    for (const Transfer& each : transfers) {
      const bool is_last = &each == &transfers.back();
      const hsa_signal_t done = is_last ? operation.completion : g_real.NewSignal(1);
      Must(g_real.amd[kCopy](each.to, each.to_agent, each.from, each.from_agent, each.bytes,
                             after.size(), after.empty() ? nullptr : after.data(), done));
      after = {done};
    }
  }
  return HSA_STATUS_SUCCESS;
}

}  // namespace rocprofd::stand_in::below
