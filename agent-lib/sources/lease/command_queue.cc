#include "agent-lib/sources/lease/command_queue.h"

#include <unistd.h>
#include <xmmintrin.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "agent-lib/hsa/dispatch_table.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kMaxCommandNs = 5 * abi::kNsPerSecond;
constexpr useconds_t kPollUs = 100;
constexpr uint16_t kFenceHeader = HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit |
                                  HSA_FENCE_SCOPE_SYSTEM
                                      << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                  HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

}  // namespace

CommandQueue::CommandQueue(const GpuAllocator& allocator)
    : pool_(allocator.queues()), gpu_(allocator.gpu()), queue_(pool_.Take(gpu_)) {}

// A queue with packets left may have been halted, and is of no use to the next lease.
CommandQueue::~CommandQueue() {
  if (idle()) pool_.Return(gpu_, queue_);
}

// A signal on the last command itself can drop before its results have reached memory.
void CommandQueue::Run(std::initializer_list<AqlPacket> packets, const char* what) {
  for (const AqlPacket& packet : packets) Write(packet);
  const uint64_t last = Write({.header = kFenceHeader, .completion_signal = pending_.Add()});
  NEXT(hsa_signal_store_screlease)(queue_->doorbell_signal, last);
  for (const uint64_t start_ns = abi::BoottimeNs(); !idle(); usleep(kPollUs)) {
    if (abi::BoottimeNs() - start_ns < kMaxCommandNs) continue;
    throw std::runtime_error(std::string("the GPU did not ") + what + " within 5 s");
  }
}

// The queue cannot be full: every packet is waited for, and only a stop follows a failure.
uint64_t CommandQueue::Write(AqlPacket packet) {
  const uint16_t header = std::exchange(packet.header, HSA_PACKET_TYPE_INVALID);
  const uint64_t index = NEXT(hsa_queue_add_write_index_relaxed)(queue_, 1);
  AqlPacket& slot = static_cast<AqlPacket*>(queue_->base_address)[index % queue_->size];
  slot = packet;
  // With HSA_ALLOCATE_QUEUE_DEV_MEM the ring is write-combined VRAM, where stores pass each other.
  _mm_sfence();
  __atomic_store_n(&slot.header, header, __ATOMIC_RELEASE);
  _mm_sfence();
  return index;
}

}  // namespace rocprofd::agent
