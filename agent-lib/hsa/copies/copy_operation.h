// One operation of hsa_amd_memory_async_batch_copy, which is newer than the headers that we build
// with. The application owns it, and the agent reads it inside that call.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>

#include "agent-lib/hsa/copies/transfers.h"

namespace rocprofd::agent {

struct CopyOperation {
  enum Type : uint16_t {
    kLinear,
    kBroadcast,
    kSwap,
    kIndirectSource,
    kIndirectDestination,
    kIndirectBoth
  };
  // With `entries`, a field holds a list. A broadcast has lists only for its destinations.
  template <typename Value>
  union OneOrList {
    Value At(bool is_list, uint16_t entry) const { return is_list ? list[entry] : one; }

    Value one;
    const Value* list;
  };

  // Another version may have another size, so a list cannot be read beyond its first unknown
  // operation.
  bool is_known() const { return version == 1 && type <= kIndirectBoth; }

  // Must be called only after the runtime has accepted the operation, since this follows its lists.
  void AddTo(Transfers& transfers) const {
    const bool has_list = entries != 0, has_sources = has_list && type != kBroadcast;
    for (uint16_t i = 0, count = has_list ? entries : 1; i < count; ++i) {
      // The engine looks an indirect address up when it gets there, so only its agent is known.
      const bool source_is_indirect = type == kIndirectSource || type == kIndirectBoth;
      const Transfers::End from{source_is_indirect ? nullptr : source.At(has_sources, i),
                                source_agent};
      const Transfers::End to{type >= kIndirectDestination ? nullptr : destination.At(has_list, i),
                              destination_agent.At(has_list, i)};
      const uint64_t size = bytes.At(has_sources, i);
      transfers.AddCopy(from, to, size);
      if (type == kSwap) transfers.AddCopy(to, from, has_list ? size : bytes_swapped_back);
    }
  }

  uint16_t version;
  Type type;
  uint16_t entries;
  uint16_t traffic_class;
  hsa_signal_t completion_signal;
  OneOrList<const void*> source;
  hsa_agent_t source_agent;
  OneOrList<hsa_agent_t> destination_agent;
  OneOrList<const void*> destination;
  OneOrList<uint64_t> bytes;
  uint64_t bytes_swapped_back;
  uint64_t unread[8];
};
static_assert(sizeof(CopyOperation) == 128);

}  // namespace rocprofd::agent
