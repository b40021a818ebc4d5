// The messages between an agent and the daemon, one per packet on a SOCK_SEQPACKET socket.
//
//   agent                          daemon
//     | -- Hello ------------------> |
//     | <----------------- Welcome - |  with the memfd of shared_memory.h
//     | <--------------- Configure - |  at once, and whenever a session starts, flushes or stops
//     | -- Configured -------------> |
//     | -- Suspend ----------------> |  at the last hsa_shut_down, which ends the agent's thread
//     | <----------------- Suspend - |
//     | -- Resume -----------------> |  at the next hsa_init
//
// Neither side ever blocks on the other. Only Hello keeps its layout from one version to the next,
// so that a daemon can say why it turns an agent away.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/functions.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::abi {

// A daemon records only agents of its own version.
inline constexpr uint32_t kProtocolVersion = 2;

inline constexpr char kRuntimeDirVariable[] = "ROCPROFD_RUNTIME_DIR";
inline constexpr char kDefaultRuntimeDir[] = "/run/rocprofd";
inline constexpr char kAgentSocketName[] = "agent.sock";
inline constexpr char kClientSocketName[] = "client.sock";
// Marks the processes of one `rocprofctl run`.
inline constexpr char kTagVariable[] = "ROCPROFD_TAG";
// How long a thread may wait for room in its full ring, instead of dropping the record.
inline constexpr char kRingWaitVariable[] = "ROCPROFD_RING_WAIT_US";
inline constexpr uint64_t kMaxRingWaitUs = 10'000'000;

inline constexpr size_t kMaxMessageBytes = 4096;
inline constexpr size_t kMaxGpusPerProcess = 128;

enum class MessageType : uint32_t {
  kHello = 1,
  kWelcome = 2,
  kConfigure = 3,
  kConfigured = 4,
  kSuspend = 5,
  kResume = 6,
  kSamplingState = 16,
  kLeaseOffer = 32,
  kLeasesEnded = 33,
  kBlockedQueues = 48,
  kCommunicatorState = 50,
  kActivityRequest = 55,
  kQueueView = 56,
  kKernelName = 57,
  kQueuesEnd = 58,
  kFoundRank = 59,
  kGpuFault = 60,
  kFoundCode = 61,
};

struct MessageHeader {
  uint32_t size;
  MessageType type;
};

// The daemon takes the sender's identity from the kernel, and never from this message.
struct Hello {
  static constexpr MessageType kType = MessageType::kHello;
  MessageHeader header{sizeof(Hello), kType};
  uint32_t protocol_version = 0;
  uint32_t gpu_count = 0;
  uint64_t instance = 0;  // When the agent started. Tells a reconnection from an exec.
  uint32_t gpu_ids[kMaxGpusPerProcess] = {};  // In the order that the process sees them.
  uint32_t rank_plus_one = 0;                 // From the environment; 0 if it has none.
  uint32_t world_size = 0;                    // From the environment; 0 if it has none.
  char agent_version[32] = {};
  char tag[64] = {};
  char runtime_library[512] = {};
  char passive_reason[256] = {};  // Why it records nothing; empty if it can.
};

struct Welcome {
  static constexpr MessageType kType = MessageType::kWelcome;
  MessageHeader header{sizeof(Welcome), kType};
  uint32_t protocol_version = 0;
  Clock clock = Clock::kBoottime;
  uint32_t chunk_count = 0;
  uint32_t chunk_bytes = 0;  // A power of two.
};

struct FunctionSet {
  uint64_t words[kMaxFunctionIds / 64] = {};

  void Add(uint16_t id) { words[id / 64] |= uint64_t{1} << (id % 64); }
  void Add(const FunctionSet& other) {
    for (size_t i = 0; i < std::size(words); ++i) words[i] |= other.words[i];
  }
  bool Has(uint16_t id) const { return id < kMaxFunctionIds && (words[id / 64] >> (id % 64) & 1); }
};

// Asks for KFD sampling on one GPU.
struct SamplingOrder {
  uint32_t gpu_id = 0;  // 0 in an unused entry.
  uint32_t method = 0;  // rocprofd_sampling_method_t
  uint64_t interval = 0;
  uint64_t until_ns = 0;  // The agent stops then, unless it has had a later order.
};

// The union of what all sessions want from a process.
struct Probes {
  KindSet kinds = 0;
  FunctionSet functions;
  FunctionSet functions_with_arguments;
  // If not 0, the agent sends the bytes of each code object whose kernel is dispatched. When it
  // rises, the agent forgets which it has sent.
  uint64_t code_request = 0;
  // The ids of other code objects to send, such as one that was running already. Unused entries are
  // 0.
  uint32_t wanted_code[64] = {};
  SamplingOrder sampling[64] = {};
  // If not 0, the driver's events include page faults, migrations and unmaps, which can be many.
  uint64_t paging_events = 0;

  bool NeedsMemory() const { return kinds != 0 || wanted_code[0] != 0; }

  void Add(const SamplingOrder& order) {
    for (SamplingOrder& entry : sampling) {
      if (entry.gpu_id != 0 && entry.gpu_id != order.gpu_id) continue;
      if (order.until_ns > entry.until_ns) entry = order;
      return;
    }
  }
};

// If the probes need memory, the message comes with the memfd again: an idle agent maps only the
// header, and an application may close any descriptor that the agent keeps.
struct Configure {
  static constexpr MessageType kType = MessageType::kConfigure;
  MessageHeader header{sizeof(Configure), kType};
  uint64_t sequence = 0;
  Probes probes;
};

// The agent's answer to Configure. It means that the probes are set, and that all work that had
// ended by then has its Completion in a ring.
struct Configured {
  static constexpr MessageType kType = MessageType::kConfigured;
  MessageHeader header{sizeof(Configured), kType};
  uint64_t sequence = 0;
  // Non-zero if the program was still held in hsa_init, so that nothing has been missed.
  uint32_t from_the_start = 0;
  // Non-zero if tracing has just resumed, and the program has submitted nothing and changed no
  // range since it was last traced. The value is then the low half of the id of its next dispatch.
  uint32_t resumes_at_dispatch = 0;
};

// Until Resume, the agent has no thread to answer with, and its probes stay as they are. The daemon
// sends the message back, which wakes that thread so that it can end.
struct Suspend {
  static constexpr MessageType kType = MessageType::kSuspend;
  MessageHeader header{sizeof(Suspend), kType};
};

// The agent has a thread again, and holds the program in hsa_init until a Configure comes.
struct Resume {
  static constexpr MessageType kType = MessageType::kResume;
  MessageHeader header{sizeof(Resume), kType};
};

// Fills `message` if `packet` holds one of its type.
template <typename Message>
bool ParseMessage(std::span<const char> packet, Message& message) {
  MessageHeader header;
  if (packet.size() < sizeof header) return false;
  std::memcpy(&header, packet.data(), sizeof header);
  if (header.type != Message::kType || header.size != packet.size()) return false;
  message = Message();
  std::memcpy(static_cast<void*>(&message), packet.data(), std::min(packet.size(), sizeof message));
  return true;
}

template <size_t kSize>
void SetText(char (&field)[kSize], std::string_view text) {
  field[text.copy(field, kSize - 1)] = '\0';
}

// A peer need not have ended the field with a NUL.
template <size_t kSize>
std::string_view GetText(const char (&field)[kSize]) {
  return {field, strnlen(field, kSize)};
}

static_assert(sizeof(Hello) == 1408);
static_assert(sizeof(Welcome) == 24);
static_assert(sizeof(Configure) == 2088);
static_assert(sizeof(Configured) == 24);

}  // namespace rocprofd::abi
