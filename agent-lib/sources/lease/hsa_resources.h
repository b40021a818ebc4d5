// What a lease borrows from the runtime. Constructors throw std::runtime_error with a message for
// the user.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "agent-lib/hsa/devices.h"
#include "agent-lib/sources/lease/queue_pool.h"

namespace rocprofd::agent {

// Throws "cannot `what`: ..." unless `status` is success.
void CheckHsa(hsa_status_t status, const char* what);

struct FreeHsaMemory {
  void operator()(void* memory) const;
};
using HsaMemory = std::unique_ptr<char, FreeHsaMemory>;

// Allocates memory and queues that one GPU can reach.
class GpuAllocator {
 public:
  GpuAllocator(const Devices& devices, const Device& gpu, QueuePool& queues);

  // Host memory is zeroed, uncached, and fit to hold commands.
  HsaMemory Host(uint64_t bytes) const;
  HsaMemory Vram(uint64_t bytes) const;

  QueuePool& queues() const { return queues_; }
  hsa_agent_t gpu() const { return gpu_; }
  const std::string& architecture() const { return architecture_; }

 private:
  QueuePool& queues_;
  hsa_agent_t gpu_;
  const std::string& architecture_;
  hsa_amd_memory_pool_t host_pool_{};
  hsa_amd_memory_pool_t vram_pool_{};
};

// A signal that counts the packets which carry it and have not completed.
class PendingPackets {
 public:
  PendingPackets();
  PendingPackets(const PendingPackets&) = delete;
  PendingPackets& operator=(const PendingPackets&) = delete;
  ~PendingPackets();

  // The completion signal for one more packet.
  hsa_signal_t Add();
  bool empty() const;

 private:
  hsa_signal_t signal_{};
};

}  // namespace rocprofd::agent
