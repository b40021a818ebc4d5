// What we use of aqlprofile's second interface, whose header Debian does not package.
#pragma once

#include <hsa/hsa.h>

#include <cstddef>
#include <cstdint>

namespace rocprofd::agent::aqlprofile {

inline constexpr char kLibrary[] = "libhsa-amd-aqlprofile64.so.1";

enum ParameterName : uint32_t {
  kTargetCu = 0,
  kEngineMask = 5,
  kSimdSelect = 8,
  kBufferSize = 10,
  kBufferSizeHigh = 11,  // Unknown to older releases.
  kCounterPeriod = 241,  // Less one.
  kCounter = 242,        // The id, and the SIMD mask from bit 28.
};

struct Parameter {
  ParameterName name;
  uint32_t value;
};

struct Profile {
  hsa_agent_t gpu;
  const Parameter* parameters;
  uint32_t parameter_count;
};

struct Handle {
  uint64_t value;
};

// An AQL packet that holds an INDIRECT_BUFFER command.
struct alignas(8) Packet {
  uint32_t header;
  uint32_t jump_header;
  uint64_t address;
  uint32_t length_and_flags;
  uint32_t rest[11];
};
static_assert(sizeof(Packet) == 64);
inline constexpr uint32_t kLengthMask = 0xfffff;

struct ControlPackets {
  Packet start;
  Packet stop;
};

struct CodeObject {
  uint64_t id;
  uint64_t address;
  uint64_t size;
  hsa_agent_t gpu;
  uint32_t unloaded : 1;
  uint32_t loaded_before_start : 1;
};

struct AgentInfo {
  const char* architecture;
  uint32_t xccs;
  uint32_t engines;
  uint32_t compute_units;
  uint32_t arrays_per_engine;
};

struct Event {
  uint32_t instance;
  uint32_t id;
  uint32_t flags;
  uint32_t block;
};

struct CounterProfile {
  Handle agent;
  const Event* events;
  uint32_t event_count;
};

struct CounterPackets {
  Packet start;
  Packet stop;
  Packet read;
};

inline constexpr uint32_t kHostAccess = 1 << 1;  // Among the flags of Allocate.

using Allocate = hsa_status_t (*)(void** memory, uint64_t size, uint32_t flags, void* context);
using Free = void (*)(void* memory, void* context);
using Copy = hsa_status_t (*)(void* to, const void* from, size_t size, void* context);
using OnData = hsa_status_t (*)(uint32_t engine, void* bytes, uint64_t size, void* context);
using OnCount = hsa_status_t (*)(Event event, uint64_t sample, uint64_t value, void* context);

struct Api {
  // For thread trace.
  hsa_status_t (*create_packets)(Handle*, ControlPackets*, Profile, Allocate, Free, Copy, void*);
  hsa_status_t (*codeobj_marker)(Packet*, Handle*, CodeObject, Allocate, Free, void*);
  // Delivers the data even if it then reports a full buffer or a fault.
  hsa_status_t (*iterate_data)(Handle, OnData, void*);
  void (*delete_packets)(Handle);

  // For counters.
  hsa_status_t (*register_agent)(Handle*, const AgentInfo*);
  hsa_status_t (*create_counter_packets)(Handle*, CounterPackets*, CounterProfile, Allocate, Free,
                                         Copy, void*);
  hsa_status_t (*iterate_counts)(Handle, OnCount, void*);
  void (*delete_counter_packets)(Handle);
};

}  // namespace rocprofd::agent::aqlprofile
