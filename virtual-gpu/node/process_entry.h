// This process's directory in /sys/class/kfd/kfd/proc. The Driver owns it.
//
// The real driver removes it when the address space goes away. Nothing of ours runs after SIGKILL,
// so the owner holds a lock that lives exactly as long as its address space, and readers
// remove unlocked entries before they look. No lock spans the node, so a stopped reader cannot
// hold up other processes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

class ProcessEntry {
 public:
  // The driver's numbers in queues/<id>/type.
  enum class QueueType { kCompute = 0, kSdma = 1, kSdmaXgmi = 4 };

  ProcessEntry(const Node& node, const Hardware& hardware);

  static uint32_t Pasid();
  static uint32_t PasidOf(uint32_t pid);

  void SetVramBytes(uint32_t gpu_id, uint64_t bytes) const;
  void AddQueue(uint32_t id, uint32_t gpu_id, QueueType type, uint32_t ring_bytes) const;
  void RemoveQueue(uint32_t id) const;

  static void RemoveIfDead(const Node& node, const std::string& pid);
  static void RemoveAllDead(const Node& node);

 private:
  std::filesystem::path directory_;
};

}  // namespace rocprofd::vgpu
