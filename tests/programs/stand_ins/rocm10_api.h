// What ROCm 10 adds for queues and copies. The names are our own, with labels for the symbols, so
// that this compiles against ROCm 10's headers too.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstddef>
#include <cstdint>

namespace rocprofd::stand_in {

inline constexpr uint16_t kKnownVersion = 1;
// The stand-in takes this one too, with the same layout, as a later runtime might.
inline constexpr uint16_t kFutureVersion = 2;

enum class Engine : uint8_t { kCompute, kSdma, kAie };

struct QueueDescriptor {
  uint16_t version = kKnownVersion;
  uint16_t flags = 0;
  Engine engine = Engine::kCompute;
  uint8_t reserved_header[3] = {};
  uint32_t ring_bytes = 0;
  hsa_amd_queue_priority_t priority = HSA_AMD_QUEUE_PRIORITY_NORMAL;
  void (*on_error)(hsa_status_t, hsa_queue_t*, void*) = nullptr;
  void* on_error_data = nullptr;
  hsa_queue_t* queue = nullptr;  // The result, or null.
  union {
    struct {
      const uint32_t* cu_mask;
      hsa_queue_type32_t type;
      uint32_t scratch_bytes;
      uint32_t cu_mask_bits;
      uint32_t reserved[3];
    } compute = {};
    uint32_t sdma_engine;
  };
  uint32_t traffic_class = 0;
  uint8_t reserved[20] = {};
};
static_assert(sizeof(QueueDescriptor) == 96 && offsetof(QueueDescriptor, queue) == 32);

enum class CopyType : uint16_t { kLinear, kBroadcast, kSwap };

// With entries, the lists are used. A broadcast has one source and one size even then.
struct CopyOperation {
  uint16_t version = kKnownVersion;
  CopyType type = CopyType::kLinear;
  uint16_t entries = 0;
  uint16_t traffic_class = 0;
  hsa_signal_t completion = {};
  union {
    void* source = nullptr;
    void** sources;
  };
  hsa_agent_t source_agent = {};
  union {
    hsa_agent_t destination_agent = {};
    hsa_agent_t* destination_agents;
  };
  union {
    void* destination = nullptr;
    void** destinations;
  };
  union {
    size_t bytes = 0;
    size_t* sizes;
  };
  size_t destination_bytes = 0;  // Of a swap without entries.
  uint64_t wait_before[4] = {};
  uint64_t signal_after[3] = {};
  uint64_t reserved = 0;
};
static_assert(sizeof(CopyOperation) == 128 && offsetof(CopyOperation, bytes) == 48);

// Returns the first failure, and makes the other queues all the same.
hsa_status_t CreateQueues(hsa_agent_t gpu, QueueDescriptor* descriptors,
                          uint32_t count) asm("hsa_amd_queue_create");

// Each handle is a new one. Beyond GPU_MAX_HW_QUEUES, they share the hardware's queues.
hsa_status_t AcquireQueue(hsa_agent_t gpu, hsa_queue_type_t type, hsa_amd_queue_priority_t priority,
                          void (*on_error)(hsa_status_t, hsa_queue_t*, void*), void* data,
                          uint64_t flags, hsa_queue_t** queue) asm("hsa_amd_counted_queue_acquire");
hsa_status_t ReleaseQueue(hsa_queue_t* queue) asm("hsa_amd_counted_queue_release");

// Lowers each operation's signal by one.
hsa_status_t CopyBatch(const CopyOperation* operations, uint32_t count, uint32_t dependency_count,
                       const hsa_signal_t* dependencies) asm("hsa_amd_memory_async_batch_copy");

// No ROCm has this. It is in the table only if that is longer than ROCm 10's.
hsa_status_t CreateFutureQueue(hsa_agent_t gpu,
                               hsa_queue_t** queue) asm("hsa_amd_future_queue_create");

}  // namespace rocprofd::stand_in
