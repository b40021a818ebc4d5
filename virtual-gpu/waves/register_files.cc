#include "virtual-gpu/waves/register_files.h"

#include <fcntl.h>

#include <array>
#include <cstring>
#include <sstream>

#include "virtual-gpu/node/files.h"
#include "virtual-gpu/waves/shader_array.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;

constexpr int kRegisterBar = 5;
constexpr int kResourceLines = 7;
constexpr uint32_t kFirstBarAddress = 0xd0000000;
constexpr uint32_t kMemoryResource = 0x40200;

void WritePciResources(const fs::path& device, const GpuIdentity& gpu, const Architecture& model) {
  const uint32_t address = kFirstBarAddress + gpu.index * kRegisterBarBytes;
  std::array<uint32_t, 64> config = {kAmdVendorId | model.pci_device_id << 16, 0, 0x03800000};
  config[4 + kRegisterBar] = address;
  WriteFile(device / "config", {reinterpret_cast<const char*>(config.data()), sizeof config});
  std::ostringstream resources;
  resources << std::hex << std::showbase;
  for (int bar = 0; bar < kResourceLines; ++bar) {
    if (bar != kRegisterBar) {
      resources << "0x0 0x0 0x0\n";
      continue;
    }
    resources << address << ' ' << address + kRegisterBarBytes - 1 << ' ' << kMemoryResource
              << '\n';
  }
  WriteFile(device / "resource", resources.str());
}

}  // namespace

fs::path DebugfsFolder(const Node& node, const GpuIdentity& gpu) {
  return node.Resolve("/sys/kernel/debug/dri/" + gpu.PciAddress());
}

fs::path RegisterBarFile(const Node& node, const GpuIdentity& gpu) {
  return node.Resolve("/sys/bus/pci/devices/" + gpu.PciAddress() + "/resource5");
}

void WriteRegisterFiles(const Node& node, const Hardware& hardware) {
  MakeDirectories(node.Resolve("/sys/kernel/security"), kReadableDirectory);
  WriteFile(node.Resolve("/sys/kernel/security/lockdown"), "[none] integrity confidentiality\n");
  for (const GpuIdentity& gpu : hardware.gpus) {
    ShaderArray::Create(node, gpu);
    const fs::path folder = DebugfsFolder(node, gpu);
    MakeDirectories(folder, kReadableDirectory);
    WriteFile(folder / "name",
              "amdgpu dev=" + gpu.PciAddress() + " unique=" + gpu.PciAddress() + "\n");
    for (const char* name : {"amdgpu_gprwave", "amdgpu_wave", "amdgpu_regs2", "amdgpu_gfxoff"}) {
      OpenOrCreate(folder / name, O_RDONLY, 0400);
    }
    const fs::path bar = RegisterBarFile(node, gpu);
    OpenOrCreate(bar, O_RDONLY, 0600);
    WritePciResources(bar.parent_path(), gpu, hardware.architecture);
  }
}

}  // namespace rocprofd::vgpu
