#include "daemon/sessions/needed_gpus.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"

namespace rocprofd::daemon {
namespace {

constexpr char kNodes[] = "/sys/class/kfd/kfd/topology/nodes";

// Nodes are numbered anew when one goes. Failing to look, as without descriptors, is an error.
absl::StatusOr<std::vector<uint32_t>> ListedGpuIds() {
  std::vector<uint32_t> gpu_ids;
  const absl::StatusOr<std::vector<std::string>> nodes = ListDirectory(kNodes);
  if (absl::IsNotFound(nodes.status())) return gpu_ids;
  RETURN_IF_ERROR(nodes.status());
  for (const std::string& node : *nodes) {
    const absl::StatusOr<std::string> text = ReadFile(fmt::format("{}/{}/gpu_id", kNodes, node));
    if (absl::IsResourceExhausted(text.status())) return text.status();
    if (uint32_t id = 0; absl::SimpleAtoi(text.value_or(""), &id)) gpu_ids.push_back(id);
  }
  return gpu_ids;
}

}  // namespace

void NeededGpus::Add(const v1::Node& node, const std::vector<uint32_t>& gpu_ids) {
  for (const v1::Gpu& gpu : node.gpus()) {
    if (std::ranges::count(gpu_ids, gpu.gpu_id()) != 0)
      addresses_[gpu.gpu_id()] = gpu.pci_address();
  }
}

std::optional<std::string> NeededGpus::FindLost() const {
  if (addresses_.empty()) return std::nullopt;
  const absl::StatusOr<std::vector<uint32_t>> listed = ListedGpuIds();
  for (const auto& [gpu_id, address] : addresses_) {
    if (listed.ok() && std::ranges::count(*listed, gpu_id) == 0) {
      return fmt::format("the driver no longer lists the GPU at {}; see `dmesg`", address);
    }
  }
  return std::nullopt;
}

}  // namespace rocprofd::daemon
