// The directory in which the processes of one virtual machine meet:
//
//   machine/hardware     the architecture and the number of GPUs
//   machine/root/        what they see in place of parts of /sys, /dev and /proc
//   machine/shared/      locks and rendezvous counters, which every user may write
#pragma once

#include <filesystem>
#include <string>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

class Node {
 public:
  explicit Node(const std::filesystem::path& directory) : machine_(directory / "machine") {}

  // Builds the machine unless it exists. Of several concurrent callers, one wins.
  void CreateIfAbsent(const Hardware& hardware) const;

  Hardware ReadHardware() const;

  // Where the absolute path `path` of the virtual machine is kept.
  std::filesystem::path Resolve(const std::string& path) const {
    return machine_.string() + "/root" + path;
  }
  std::filesystem::path SharedDirectory() const { return machine_ / "shared"; }

  static constexpr char kKfdDevice[] = "/dev/kfd";
  static constexpr char kKfdSysfs[] = "/sys/devices/virtual/kfd/kfd";
  static constexpr char kKfdProcesses[] = "/sys/devices/virtual/kfd/kfd/proc";
  static std::string RenderDevice(uint32_t minor) {
    return "/dev/dri/renderD" + std::to_string(minor);
  }

 private:
  void Populate(const Hardware& hardware) const;

  std::filesystem::path machine_;
};

}  // namespace rocprofd::vgpu
