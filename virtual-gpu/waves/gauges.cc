#include "virtual-gpu/waves/gauges.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/metrics_table.h"
#include "virtual-gpu/node/process_entry.h"
#include "virtual-gpu/waves/shader_array.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;

// As the firmware does, it looks now and then whether anything runs.
uint64_t BusyPercent(const Node& node, const GpuIdentity& gpu) {
  constexpr uint64_t kLooks = 20;
  constexpr useconds_t kMicrosecondsApart = 500;
  ShaderArray& array = ShaderArray::Map(node, gpu);
  uint64_t busy = 0;
  for (uint64_t look = 0; look < kLooks; ++look) {
    busy += array.WaveIn({}).has_value();
    usleep(kMicrosecondsApart);
  }
  munmap(&array, sizeof array);
  return 100 * busy / kLooks;
}

uint64_t VramUsed(const Node& node, const GpuIdentity& gpu) {
  ProcessEntry::RemoveAllDead(node);
  uint64_t bytes = 0;
  for (const fs::path& process : fs::directory_iterator(node.Resolve(Node::kKfdProcesses))) {
    try {
      bytes += std::stoull(ReadFile(process / ("vram_" + std::to_string(gpu.gpu_id))));
    } catch (const std::exception&) {
      continue;  // It is just starting or ending.
    }
  }
  return bytes;
}

// `file` is PID/stats_GPU_ID/cu_occupancy. Every kernel is spread over the whole GPU.
std::optional<std::string> ReadOccupancy(const Node& node, const fs::path& file) {
  if (std::error_code absent; fs::file_size(file, absent) != 0) return std::nullopt;
  const Hardware hardware = node.ReadHardware();
  const uint32_t pid = std::atoi(file.parent_path().parent_path().filename().c_str());
  for (const GpuIdentity& gpu : hardware.gpus) {
    if (file.parent_path().filename() != "stats_" + std::to_string(gpu.gpu_id)) continue;
    ShaderArray& array = ShaderArray::Map(node, gpu);
    const bool has_waves = array.HasWavesOf(ProcessEntry::PasidOf(pid));
    munmap(&array, sizeof array);
    return std::to_string(has_waves ? hardware.architecture.ComputeUnits() : 0) + "\n";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> ReadGauge(const Node& node, std::string_view path) {
  if (path.ends_with("/cu_occupancy")) return ReadOccupancy(node, node.Resolve(std::string(path)));
  const bool is_busy = path.ends_with("/gpu_busy_percent");
  const bool is_table = path.ends_with("/gpu_metrics");
  if (!is_busy && !is_table && !path.ends_with("/mem_info_vram_used")) return std::nullopt;
  // A test may have removed the file, or put something else in its place.
  const fs::path file = node.Resolve(std::string(path));
  if (std::error_code absent; fs::file_size(file, absent) != 0) return std::nullopt;
  const Hardware hardware = node.ReadHardware();
  for (const GpuIdentity& gpu : hardware.gpus) {
    // /sys/class/drm leads here through links.
    const fs::path device = node.Resolve("/sys/bus/pci/devices/" + gpu.PciAddress());
    if (std::error_code removed; !fs::equivalent(file.parent_path(), device, removed)) continue;
    if (is_table) return MetricsTable(hardware, gpu);
    return std::to_string(is_busy ? BusyPercent(node, gpu) : VramUsed(node, gpu)) + "\n";
  }
  return std::nullopt;
}

}  // namespace rocprofd::vgpu
