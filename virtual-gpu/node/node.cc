#include "virtual-gpu/node/node.h"

#include <fcntl.h>

#include <system_error>

#include "virtual-gpu/counters/counter_state.h"
#include "virtual-gpu/node/files.h"
#include "virtual-gpu/node/topology.h"
#include "virtual-gpu/waves/register_files.h"

namespace rocprofd::vgpu {

namespace fs = std::filesystem;

void Node::CreateIfAbsent(const Hardware& hardware) const {
  if (fs::exists(machine_)) return;
  MakeDirectories(machine_.parent_path(), kReadableDirectory);
  const fs::path staging = MakeUniqueDirectory(machine_.parent_path() / ".staging-");
  const Node staged(staging);
  staged.Populate(hardware);
  std::error_code error;
  fs::rename(staged.machine_, machine_, error);
  fs::remove_all(staging);
  if (!fs::exists(machine_)) throw std::system_error(error, "cannot create " + machine_.string());
}

Hardware Node::ReadHardware() const {
  const std::string text = ReadFile(machine_ / "hardware");
  const size_t space = text.find(' ');
  return Hardware(FindArchitecture(text.substr(0, space)), std::stoul(text.substr(space)),
                  text.ends_with(" small-bar\n"));
}

void Node::Populate(const Hardware& hardware) const {
  for (const char* directory :
       {kKfdSysfs, "/sys/class/kfd", "/sys/module/amdgpu/holders", "/dev/dri", "/proc"}) {
    MakeDirectories(Resolve(directory), kReadableDirectory);
  }
  MakeDirectories(Resolve(kKfdProcesses), kSharedDirectory);
  MakeDirectories(SharedDirectory(), kSharedDirectory);
  WriteFile(machine_ / "hardware", std::string(hardware.architecture.name) + " " +
                                       std::to_string(hardware.gpus.size()) +
                                       (hardware.small_bar ? " small-bar\n" : "\n"));

  fs::create_directory_symlink("../../devices/virtual/kfd/kfd", Resolve("/sys/class/kfd/kfd"));
  WriteTopology(Resolve(kKfdSysfs) / "topology", hardware);
  WritePciDevices(Resolve("/sys/bus/pci/devices"), hardware);
  WriteDrmClass(Resolve("/sys"), hardware);
  WriteRegisterFiles(*this, hardware);
  for (const GpuIdentity& gpu : hardware.gpus) {
    CounterState::Map(*this, gpu).profiler_lock.Initialize();
  }

  // rocminfo checks that the driver is loaded.
  WriteFile(Resolve("/proc/modules"), "amdgpu 1 0 - Live 0x0\n");
  WriteFile(Resolve("/sys/module/amdgpu/initstate"), "live\n");

  // The device files stay empty: the preload knows descriptors of them by their inodes.
  OpenOrCreate(Resolve(kKfdDevice), O_RDONLY, kSharedFile);
  for (const GpuIdentity& gpu : hardware.gpus) {
    OpenOrCreate(Resolve(RenderDevice(gpu.render_minor)), O_RDONLY, kSharedFile);
  }
}

}  // namespace rocprofd::vgpu
