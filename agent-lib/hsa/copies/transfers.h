// What one call or kernel copies, summed for each pair of owners of the memory. It lives on the
// stack of the thread that submits the copy.
//
// The agents that a call names need not own the memory: HIP names its own GPU as the source when it
// pulls from a peer. So the runtime is asked about each pointer.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>
#include <span>

#include "agent-lib/core/hip_ids.h"
#include "agent-lib/hsa/devices.h"
#include "rocprofd/records.h"

namespace rocprofd::agent {

class Transfers {
 public:
  // `fallback` is taken for the owner of memory that the runtime does not know, such as managed
  // memory. A null agent stands for the host.
  struct End {
    const void* address;
    hsa_agent_t fallback;
  };
  struct Transfer {
    rocprofd_copy_direction_t direction;
    uint32_t source_gpu_id;
    uint32_t destination_gpu_id;
    uint64_t bytes;
  };

  explicit Transfers(const Devices& devices) : devices_(devices) {}

  void AddCopy(End source, End destination, uint64_t bytes);
  void AddFill(End destination, uint64_t bytes);

  std::span<const Transfer> all() const { return {transfers_, count_}; }

  // Takes consecutive ids for the records, and returns the first.
  uint64_t TakeIds() const;
  // Writes a record for each transfer. `first` has what they share, and the first id.
  void Record(const rocprofd_work_t& first, HipIds ids, uint64_t dispatch_id) const;

 private:
  // There is room for every pair among the host and eight GPUs.
  static constexpr size_t kMaxTransfers = 81;

  uint32_t GpuIdOf(End end) const;
  void Add(const Transfer& transfer);

  const Devices& devices_;
  size_t count_ = 0;
  Transfer transfers_[kMaxTransfers];
};

}  // namespace rocprofd::agent
