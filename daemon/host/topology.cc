#include "daemon/host/topology.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/boot_id.h"
#include "daemon/host/kernel_files.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr char kNodes[] = "/class/kfd/kfd/topology/nodes";

using Properties = google::protobuf::Map<std::string, uint64_t>;

std::string ReadLine(const std::string& path) {
  return ValidUtf8(std::string(absl::StripAsciiWhitespace(ReadFile(path).value_or(""))));
}

// Each line of the file has a name and a decimal number.
Properties ReadProperties(const std::string& path) {
  Properties properties;
  for (const absl::string_view line : absl::StrSplit(ReadLine(path), '\n')) {
    const std::pair<std::string, std::string> words = absl::StrSplit(line, ' ');
    if (uint64_t value = 0; absl::SimpleAtoi(words.second, &value)) properties[words.first] = value;
  }
  return properties;
}

void DescribeGpu(const std::string& sysfs, const std::string& directory, v1::Gpu& gpu) {
  std::map<std::string, uint64_t> values(gpu.properties().begin(), gpu.properties().end());
  const uint64_t location = values["location_id"], version = values["gfx_target_version"];
  auto pci_address = [&](uint64_t function) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{}", values["domain"], location >> 8 & 0xff,
                       location >> 3 & 0x1f, function);
  };
  gpu.set_pci_address(pci_address(location & 7));
  gpu.set_architecture(
      fmt::format("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100));
  gpu.set_uuid(values["unique_id"] != 0 ? fmt::format("GPU-{:016x}", values["unique_id"])
                                        : "GPU-XX");
  gpu.set_compute_units(values["simd_count"] / std::max<uint64_t>(values["simd_per_cu"], 1));
  // A partition's number stands in the place of the PCI function, which is always 0.
  const std::string product =
      ReadLine(sysfs + "/bus/pci/devices/" + pci_address(0) + "/product_name");
  gpu.set_name(product.empty() ? "AMD " + gpu.architecture() : product);
  for (const uint32_t bank : NumbersIn(directory + "/mem_banks")) {
    const std::string path = fmt::format("{}/mem_banks/{}/properties", directory, bank);
    Properties memory = ReadProperties(path);
    gpu.set_vram_bytes(gpu.vram_bytes() + memory["size_in_bytes"]);
    // The roofline's peak bandwidth comes from the memory's width and clock.
    gpu.mutable_properties()->insert({"mem_width", memory["width"]});
    gpu.mutable_properties()->insert({"mem_clk_max", memory["mem_clk_max"]});
  }
}

}  // namespace

v1::Node ReadNode(const std::string& sysfs) {
  v1::Node node;
  char hostname[HOST_NAME_MAX + 1] = {};
  gethostname(hostname, HOST_NAME_MAX);
  node.set_hostname(ValidUtf8(hostname));
  node.set_boot_id(BootId());
  node.set_daemon_version(ROCPROFD_VERSION);
  *node.mutable_clock() = ReadClocks();

  const std::string nodes = sysfs + kNodes;
  for (const uint32_t node_id : NumbersIn(nodes)) {
    const std::string directory = fmt::format("{}/{}", nodes, node_id);
    Properties properties = ReadProperties(directory + "/properties");
    if (properties.empty()) continue;  // A device cgroup hides it.
    if (const uint32_t gpu_id = ReadNumber(directory + "/gpu_id").value_or(0); gpu_id != 0) {
      v1::Gpu& gpu = *node.add_gpus();
      gpu.set_index(node.gpus_size() - 1);
      gpu.set_gpu_id(gpu_id);
      gpu.set_node_id(node_id);
      gpu.mutable_properties()->swap(properties);
      DescribeGpu(sysfs, directory, gpu);
    } else {
      v1::Cpu& cpu = *node.add_cpus();
      cpu.set_node_id(node_id);
      cpu.mutable_properties()->swap(properties);
    }
  }
  if (node.gpus().empty()) {
    node.set_no_gpu_reason(ListDirectory(nodes).ok()
                               ? "the amdgpu driver lists no GPU that the daemon may see"
                               : "the amdgpu driver is not loaded (there is no " + nodes + ")");
  }
  return node;
}

absl::StatusOr<const v1::Gpu*> FindGpu(const v1::Node& node, std::string_view name) {
  const absl::string_view text = absl::StripAsciiWhitespace(ToAbsl(name));
  uint32_t number = 0;
  const bool is_number = absl::StartsWithIgnoreCase(text, "0x") ? absl::SimpleHexAtoi(text, &number)
                                                                : absl::SimpleAtoi(text, &number);
  if (is_number && number < static_cast<uint32_t>(node.gpus_size())) return &node.gpus(number);
  std::vector<const v1::Gpu*> matches;
  for (const v1::Gpu& gpu : node.gpus()) {
    if ((is_number && gpu.gpu_id() == number) || absl::EqualsIgnoreCase(text, gpu.uuid()) ||
        absl::EqualsIgnoreCase(text, gpu.pci_address()) ||
        absl::EndsWithIgnoreCase(gpu.pci_address(), "0000:" + std::string(text))) {
      matches.push_back(&gpu);
    }
  }
  if (matches.size() == 1) return matches[0];
  return absl::NotFoundError(fmt::format("{} is named '{}'; `rocprofctl gpus` lists them",
                                         matches.empty() ? "no GPU" : "more than one GPU", name));
}

absl::StatusOr<std::vector<uint32_t>> ListGpuIds() {
  const std::string nodes = fmt::format("/sys{}", kNodes);
  std::vector<uint32_t> gpu_ids;
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(nodes);
  if (absl::IsNotFound(names.status())) return gpu_ids;
  RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names) {
    const absl::StatusOr<std::string> text = ReadFile(fmt::format("{}/{}/gpu_id", nodes, name));
    if (absl::IsResourceExhausted(text.status())) return text.status();
    if (uint32_t id = 0; absl::SimpleAtoi(text.value_or(""), &id)) gpu_ids.push_back(id);
  }
  return gpu_ids;
}

v1::ClockPair ReadClocks(const Clock& clock) {
  v1::ClockPair clocks;
  clocks.set_boottime_ns(clock.NowNs());
  clocks.set_unix_ns(clock.UnixNs());
  return clocks;
}

}  // namespace rocprofd::daemon
