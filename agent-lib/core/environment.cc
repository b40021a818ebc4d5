#include "agent-lib/core/environment.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/launchers.h"

namespace rocprofd::agent {
namespace {

std::string_view Text(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::optional<uint32_t> Number(const char* name) {
  const std::string_view text = Text(name);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::vector<int> HipDevices() {
  std::string_view list = Text("HIP_VISIBLE_DEVICES");
  if (list.empty()) list = Text("CUDA_VISIBLE_DEVICES");
  std::vector<int> devices;
  while (!list.empty()) {
    const size_t length = std::min(list.find(','), list.size());
    std::from_chars(list.begin(), list.begin() + length, devices.emplace_back(-1));
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return devices;
}

}  // namespace

Environment Environment::Read() {
  Environment environment;
  const std::string_view directory = Text(abi::kRuntimeDirVariable);
  environment.socket_path = directory.empty() ? abi::kDefaultRuntimeDir : directory;
  environment.socket_path.append("/").append(abi::kAgentSocketName);
  environment.tag = Text(abi::kTagVariable);
  environment.ring_wait_ns =
      1000 * std::min<uint64_t>(Number(abi::kRingWaitVariable).value_or(0), abi::kMaxRingWaitUs);
  environment.hip_devices = HipDevices();
  for (const abi::Launcher& launcher : abi::kLaunchers) {
    environment.rank = Number(launcher.rank);
    if (!environment.rank) continue;
    environment.world_size = Number(launcher.world_size).value_or(0);
    break;
  }
  return environment;
}

}  // namespace rocprofd::agent
