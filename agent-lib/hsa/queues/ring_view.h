// Reads where an AQL queue stands, from its descriptor and its ring. It writes nothing, and trusts
// nothing that it reads. The agent uses it on its own process, and rocprofd-inspect on another.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rocprofd/abi/watch.h"

namespace rocprofd::agent {

class ReadableMemory {
 public:
  virtual ~ReadableMemory() = default;

  // Returns false unless all of it can be read.
  virtual bool Read(uint64_t address, void* into, size_t size) = 0;

  template <typename Value>
  bool Read(uint64_t address, Value& value) {
    return Read(address, &value, sizeof value);
  }
};

// Fills in the indices and the packets of the queue whose amd_queue_t is at `view.descriptor`.
// Returns false if there is no such queue.
bool ViewRing(ReadableMemory& memory, abi::QueueView& view);

}  // namespace rocprofd::agent
