#include "virtual-gpu/node/topology.h"

#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;
using Properties = std::vector<std::pair<std::string_view, uint64_t>>;

constexpr uint32_t kCpuNode = 0;
constexpr uint32_t kCpuMegahertz = 2000;
constexpr uint32_t kMemoryMegahertz = 1600;
constexpr uint32_t kFirstSimdId = 0x80001000;
constexpr uint32_t kSimdIdsPerGpu = 0x100;
constexpr uint64_t kHiveId = 0x68697665;  // "hive"
constexpr uint32_t kPciBusShift = 8;
constexpr uint32_t kPciAcceleratorClass = 0x038000;
constexpr uint32_t kDrmMajor = 226;
constexpr uint64_t kHertzPerMegahertz = 1'000'000;
constexpr uint32_t kMillidegrees = 45'000;

constexpr uint32_t kAqlDoorbells = 2 << 12;
constexpr uint32_t kDebugTrap = 1 << 15;
constexpr uint32_t kSramEcc = 1 << 26;
constexpr uint32_t kDebugFirmware = 1 << 29;

enum HeapType { kSystemHeap = 0, kHostVisibleVram = 1, kPrivateVram = 2 };

struct LinkKind {
  uint32_t type;
  uint32_t weight;
  uint32_t megabytes_per_second;
};
constexpr LinkKind kPcie = {.type = 2, .weight = 20, .megabytes_per_second = 32000};
constexpr LinkKind kXgmi = {.type = 11, .weight = 15, .megabytes_per_second = 50000};

constexpr std::array<uint32_t, 2> kCacheKilobytesByLevel = {16, 8192};
constexpr uint32_t kGpuDataCache = 9;

void WriteLine(const fs::path& path, const std::string& line) {
  MakeDirectories(path.parent_path(), kReadableDirectory);
  WriteFile(path, line + "\n");
}

void WriteProperties(const fs::path& path, const Properties& properties) {
  std::string text;
  for (const auto& [name, value] : properties) {
    if (!text.empty()) text += '\n';
    text.append(name).append(" ").append(std::to_string(value));
  }
  WriteLine(path, text);
}

std::string Hex(uint64_t value, int digits) {
  std::array<char, sizeof "0123456789abcdef"> text;
  snprintf(text.data(), text.size(), "%0*" PRIx64, digits, value);
  return text.data();
}

// The runtime looks up the CPU node's first core in the real /proc/cpuinfo.
uint64_t FirstApicId() {
  const std::string cpuinfo = ReadFile("/proc/cpuinfo");
  const size_t line = cpuinfo.find("\napicid");
  return line == std::string::npos ? 0 : std::stoul(cpuinfo.substr(cpuinfo.find(':', line) + 1));
}

// The runtime takes a link from the CPU to mean that the host can reach VRAM.
uint64_t CpuLinks(const Hardware& hardware) {
  return hardware.small_bar ? 0 : hardware.gpus.size();
}

void WriteLinks(const fs::path& node, uint32_t from, const Hardware& hardware) {
  uint32_t count = 0;
  for (uint32_t to = 0; to <= hardware.gpus.size(); ++to) {
    if (to == from) continue;
    const LinkKind& kind = from == kCpuNode || to == kCpuNode ? kPcie : kXgmi;
    WriteProperties(node / "io_links" / std::to_string(count++) / "properties",
                    {{"type", kind.type},
                     {"version_major", 0},
                     {"version_minor", 0},
                     {"node_from", from},
                     {"node_to", to},
                     {"weight", kind.weight},
                     {"min_latency", 0},
                     {"max_latency", 0},
                     {"min_bandwidth", kind.megabytes_per_second},
                     {"max_bandwidth", kind.megabytes_per_second},
                     {"recommended_transfer_size", 0},
                     {"flags", 1}});
  }
}

void WriteMemoryBank(const fs::path& node, HeapType heap, uint64_t bytes) {
  WriteProperties(node / "mem_banks/0/properties", {{"heap_type", heap},
                                                    {"size_in_bytes", bytes},
                                                    {"flags", 0},
                                                    {"width", heap == kSystemHeap ? 64 : 4096},
                                                    {"mem_clk_max", kMemoryMegahertz}});
}

void WriteCpuNode(const fs::path& node, const Hardware& hardware) {
  Properties properties = {{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
                           {"simd_count", 0},
                           {"mem_banks_count", 1},
                           {"caches_count", 0},
                           {"io_links_count", CpuLinks(hardware)},
                           {"p2p_links_count", 0},
                           {"cpu_core_id_base", FirstApicId()}};
  for (const char* gpu_only : {"simd_id_base",
                               "max_waves_per_simd",
                               "lds_size_in_kb",
                               "gds_size_in_kb",
                               "num_gws",
                               "wave_front_size",
                               "array_count",
                               "simd_arrays_per_engine",
                               "cu_per_simd_array",
                               "simd_per_cu",
                               "max_slots_scratch_cu",
                               "gfx_target_version",
                               "vendor_id",
                               "device_id",
                               "location_id",
                               "domain",
                               "drm_render_minor",
                               "hive_id",
                               "num_sdma_engines",
                               "num_sdma_xgmi_engines",
                               "num_sdma_queues_per_engine",
                               "num_cp_queues"}) {
    properties.emplace_back(gpu_only, 0);
  }
  properties.emplace_back("max_engine_clk_ccompute", kCpuMegahertz);
  WriteProperties(node / "properties", properties);
  WriteLine(node / "gpu_id", "0");
  WriteLine(node / "name", "");
  WriteMemoryBank(node, kSystemHeap, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  if (CpuLinks(hardware) > 0) WriteLinks(node, kCpuNode, hardware);
}

void WriteGpuNode(const fs::path& node, const GpuIdentity& gpu, const Hardware& hardware) {
  const Architecture& model = hardware.architecture;
  const uint32_t first_simd_id = kFirstSimdId + gpu.index * kSimdIdsPerGpu;
  WriteProperties(node / "properties",
                  {{"cpu_cores_count", 0},
                   {"simd_count", model.ComputeUnits() * kSimdsPerCu},
                   {"mem_banks_count", 1},
                   {"caches_count", kCacheKilobytesByLevel.size()},
                   {"io_links_count", hardware.gpus.size()},
                   {"p2p_links_count", 0},
                   {"cpu_core_id_base", 0},
                   {"simd_id_base", first_simd_id},
                   {"max_waves_per_simd", kSlotsPerSimd},
                   {"lds_size_in_kb", model.lds_bytes / 1024},
                   {"gds_size_in_kb", 0},
                   {"num_gws", 64},
                   {"wave_front_size", kLanesPerWave},
                   {"array_count", model.xccs * model.shader_engines},
                   {"simd_arrays_per_engine", 1},
                   {"cu_per_simd_array", model.cus_per_engine},
                   {"simd_per_cu", kSimdsPerCu},
                   {"max_slots_scratch_cu", 32},
                   {"gfx_target_version", model.gfx_target_version},
                   {"vendor_id", kAmdVendorId},
                   {"device_id", model.pci_device_id},
                   {"location_id", gpu.pci_bus << kPciBusShift},
                   {"domain", 0},
                   {"drm_render_minor", gpu.render_minor},
                   {"hive_id", hardware.gpus.size() > 1 ? kHiveId : 0},
                   {"num_sdma_engines", 2},
                   {"num_sdma_xgmi_engines", 3},
                   {"num_sdma_queues_per_engine", 8},
                   {"num_cp_queues", 24},
                   {"max_engine_clk_fcompute", kShaderMegahertz},
                   {"local_mem_size", 0},
                   {"fw_version", 78},
                   {"capability", kAqlDoorbells | kDebugTrap | kSramEcc | kDebugFirmware},
                   {"debug_prop", 0},
                   {"sdma_fw_version", 8},
                   {"unique_id", gpu.unique_id},
                   {"num_xcc", model.xccs},
                   {"max_engine_clk_ccompute", kCpuMegahertz}});
  WriteLine(node / "gpu_id", std::to_string(gpu.gpu_id));
  WriteLine(node / "name", model.ProductName());
  WriteMemoryBank(node, hardware.small_bar ? kPrivateVram : kHostVisibleVram, model.vram_bytes);
  WriteLinks(node, gpu.topology_node, hardware);
  for (size_t cache = 0; cache < kCacheKilobytesByLevel.size(); ++cache) {
    WriteProperties(node / "caches" / std::to_string(cache) / "properties",
                    {{"processor_id_low", first_simd_id},
                     {"level", cache + 1},
                     {"size", kCacheKilobytesByLevel[cache]},
                     {"cache_line_size", 64},
                     {"cache_lines_per_tag", 0},
                     {"association", 0},
                     {"latency", 0},
                     {"type", kGpuDataCache}});
  }
}

}  // namespace

void WriteTopology(const fs::path& directory, const Hardware& hardware) {
  WriteLine(directory / "generation_id", "1");
  WriteProperties(directory / "system_properties",
                  {{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  WriteCpuNode(directory / "nodes" / std::to_string(kCpuNode), hardware);
  for (const GpuIdentity& gpu : hardware.gpus) {
    WriteGpuNode(directory / "nodes" / std::to_string(gpu.topology_node), gpu, hardware);
  }
}

void WritePciDevices(const fs::path& directory, const Hardware& hardware) {
  const Architecture& model = hardware.architecture;
  for (const GpuIdentity& gpu : hardware.gpus) {
    const fs::path device = directory / gpu.PciAddress();
    WriteLine(device / "vendor", "0x" + Hex(kAmdVendorId, /*digits=*/4));
    WriteLine(device / "device", "0x" + Hex(model.pci_device_id, /*digits=*/4));
    WriteLine(device / "class", "0x" + Hex(kPciAcceleratorClass, /*digits=*/6));
    WriteLine(device / "unique_id", Hex(gpu.unique_id, /*digits=*/16));
    WriteLine(device / "product_name", model.ProductName());
    WriteLine(device / "mem_info_vram_total", std::to_string(model.vram_bytes));
    WriteLine(device / "numa_node", std::to_string(kCpuNode));
    WriteLine(device / "revision", "0x00");
    WriteLine(device / "subsystem_vendor", "0x" + Hex(kAmdVendorId, /*digits=*/4));
    WriteLine(device / "subsystem_device", "0x" + Hex(model.pci_device_id, /*digits=*/4));
    // The levels of each clock, with a star at the one in use.
    WriteLine(device / "pp_dpm_sclk", "0: " + std::to_string(kShaderMegahertz) + "Mhz *");
    WriteLine(device / "pp_dpm_mclk", "0: " + std::to_string(kMemoryMegahertz) + "Mhz *");
    // The gauges stay empty: the preload works out what they say.
    WriteFile(device / "gpu_busy_percent", "");
    WriteFile(device / "mem_info_vram_used", "");
    const fs::path hwmon = device / "hwmon" / ("hwmon" + std::to_string(gpu.index));
    WriteLine(hwmon / "name", "amdgpu");
    WriteLine(hwmon / "power1_average", std::to_string(kPackageWatts * 1'000'000));
    WriteLine(hwmon / "temp2_label", "junction");
    WriteLine(hwmon / "temp2_input", std::to_string(kMillidegrees));
    WriteLine(hwmon / "freq1_label", "sclk");
    WriteLine(hwmon / "freq1_input", std::to_string(kShaderMegahertz * kHertzPerMegahertz));
    WriteLine(hwmon / "freq2_label", "mclk");
    WriteLine(hwmon / "freq2_input", std::to_string(kMemoryMegahertz * kHertzPerMegahertz));
    WriteFile(device / "gpu_metrics", "");
    for (const std::string block : {"gfx", "mmhub", "sdma", "umc", "xgmi_wafl"}) {
      // From MI300 on, the driver counts deferred errors too, in files with other names.
      const bool is_mi300 = model.xccs > 1;
      WriteLine(device / "ras" / (is_mi300 ? "aca_" + block : block + "_err_count"),
                is_mi300 ? "ue: 0\nce: 0\nde: 0" : "ue: 0\nce: 0");
    }
  }
}

void WriteDrmClass(const fs::path& sysfs, const Hardware& hardware) {
  MakeDirectories(sysfs / "class/drm", kReadableDirectory);
  for (const GpuIdentity& gpu : hardware.gpus) {
    const fs::path device = fs::path("bus/pci/devices") / gpu.PciAddress();
    for (const auto& [prefix, minor] :
         {std::pair("card", gpu.index), std::pair("renderD", gpu.render_minor)}) {
      const std::string name = prefix + std::to_string(minor);
      const fs::path folder = device / "drm" / name;
      WriteLine(sysfs / folder / "dev", std::to_string(kDrmMajor) + ":" + std::to_string(minor));
      fs::create_directory_symlink("../../../" + gpu.PciAddress(), sysfs / folder / "device");
      fs::create_directory_symlink("../.." / folder, sysfs / "class/drm" / name);
    }
  }
}

}  // namespace rocprofd::vgpu
