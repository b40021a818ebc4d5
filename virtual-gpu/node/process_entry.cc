#include "virtual-gpu/node/process_entry.h"

#include <unistd.h>

#include <system_error>

#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/life_lock.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t kFirstPasid = 0x8000;

fs::path LockPath(const Node& node, const std::string& pid) {
  return node.SharedDirectory() / ("process-" + pid);
}

void WriteNumber(const fs::path& path, uint64_t value) {
  WriteFile(path, std::to_string(value) + "\n");
}

}  // namespace

ProcessEntry::ProcessEntry(const Node& node, const Hardware& hardware) {
  const std::string pid = std::to_string(getpid());
  HoldForLife(LockPath(node, pid));

  // Built aside, so that it appears whole. Any user may come to remove it.
  directory_ = MakeUniqueDirectory(node.SharedDirectory() / "staging-");
  fs::permissions(directory_, static_cast<fs::perms>(kSharedDirectory));
  MakeDirectories(directory_ / "queues", kSharedDirectory);
  WriteNumber(directory_ / "pasid", Pasid());
  for (const GpuIdentity& gpu : hardware.gpus) {
    SetVramBytes(gpu.gpu_id, 0);
    const fs::path stats = directory_ / ("stats_" + std::to_string(gpu.gpu_id));
    MakeDirectories(stats, kSharedDirectory);
    WriteFile(stats / "cu_occupancy", "");  // A gauge.
  }

  const fs::path published = node.Resolve(Node::kKfdProcesses) / pid;
  fs::remove_all(published);  // From before an exec, or from an earlier owner of this pid.
  fs::rename(directory_, published);
  directory_ = published;
}

uint32_t ProcessEntry::Pasid() { return PasidOf(getpid()); }

uint32_t ProcessEntry::PasidOf(uint32_t pid) { return kFirstPasid + pid % kFirstPasid; }

void ProcessEntry::SetVramBytes(uint32_t gpu_id, uint64_t bytes) const {
  WriteNumber(directory_ / ("vram_" + std::to_string(gpu_id)), bytes);
}

void ProcessEntry::AddQueue(uint32_t id, uint32_t gpu_id, QueueType type,
                            uint32_t ring_bytes) const {
  const fs::path queue = directory_ / "queues" / std::to_string(id);
  MakeDirectories(queue, kSharedDirectory);
  WriteNumber(queue / "gpuid", gpu_id);
  WriteNumber(queue / "size", ring_bytes);
  WriteNumber(queue / "type", static_cast<uint64_t>(type));
}

void ProcessEntry::RemoveQueue(uint32_t id) const {
  fs::remove_all(directory_ / "queues" / std::to_string(id));
}

void ProcessEntry::RemoveIfDead(const Node& node, const std::string& pid) {
  IfAbandoned(LockPath(node, pid), [&] {
    std::error_code raced_with_another_reader;
    fs::remove_all(node.Resolve(Node::kKfdProcesses) / pid, raced_with_another_reader);
  });
}

void ProcessEntry::RemoveAllDead(const Node& node) {
  std::error_code node_is_gone;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(node.Resolve(Node::kKfdProcesses), node_is_gone)) {
    RemoveIfDead(node, entry.path().filename());
  }
}

}  // namespace rocprofd::vgpu
