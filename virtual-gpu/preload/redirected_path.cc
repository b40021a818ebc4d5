#include "virtual-gpu/preload/redirected_path.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/process_entry.h"
#include "virtual-gpu/preload/hooks.h"
#include "virtual-gpu/preload/register_hooks.h"
#include "virtual-gpu/waves/gauges.h"

namespace rocprofd::vgpu {
namespace {

constexpr std::array<std::string_view, 11> kVirtualTrees = {Node::kKfdDevice,
                                                            "/dev/dri",
                                                            "/proc/modules",
                                                            "/sys/bus/pci/devices",
                                                            "/sys/class/drm",
                                                            "/sys/class/kfd",
                                                            "/sys/devices/virtual/kfd",
                                                            "/sys/module/amdgpu",
                                                            "/sys/kernel/debug/dri",
                                                            "/sys/kernel/security/lockdown",
                                                            "/proc/mtrr"};
constexpr std::array<std::string_view, 2> kProcessTrees = {Node::kKfdProcesses,
                                                           "/sys/class/kfd/kfd/proc"};

// The rest of `path` if it is `tree` or inside it.
std::optional<std::string_view> Within(std::string_view tree, std::string_view path) {
  if (!path.starts_with(tree)) return std::nullopt;
  path.remove_prefix(tree.size());
  if (!path.empty() && path.front() != '/') return std::nullopt;
  while (path.starts_with('/')) path.remove_prefix(1);
  return path;
}

void RemoveDeadProcessesAt(const Node& node, std::string_view path) {
  for (const std::string_view tree : kProcessTrees) {
    const std::optional<std::string_view> rest = Within(tree, path);
    if (!rest) continue;
    if (rest->empty()) {
      ProcessEntry::RemoveAllDead(node);
    } else {
      ProcessEntry::RemoveIfDead(node, std::string(rest->substr(0, rest->find('/'))));
    }
  }
}

}  // namespace

const Node* CurrentNode() {
  static const Node* const node = []() -> const Node* {
    const char* directory = getenv(kNodeVariable);
    return directory ? new Node(directory) : nullptr;
  }();
  return node;
}

RedirectedPath::RedirectedPath(const char* path, Use use) : original_(path) {
  if (!path) return;
  const std::string_view name = path;
  const auto contains_path = [&](std::string_view tree) { return Within(tree, name).has_value(); };
  if (std::ranges::none_of(kVirtualTrees, contains_path)) return;
  const Node* node = CurrentNode();
  if (!node) return;

  if (name == Node::kKfdDevice) {
    if (use == Use::kInspect) {
      redirected_ = "/dev/null";  // A character device that everyone may use.
      return;
    }
    StartDriver(*node);
  }
  if (name.starts_with("/sys/kernel/debug") || name.ends_with("/resource5"))
    ServeRegisterFiles(*node);
  RemoveDeadProcessesAt(*node, name);
  redirected_ = node->Resolve(path);
  if (const auto reading = use == Use::kOpen ? ReadGauge(*node, name) : std::nullopt) {
    const int file = gauge_.emplace(memfd_create("gauge", MFD_CLOEXEC)).get();
    if (write(file, reading->data(), reading->size()) > 0) {
      redirected_ = "/proc/self/fd/" + std::to_string(file);
    }
  }
}

}  // namespace rocprofd::vgpu
