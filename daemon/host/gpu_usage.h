// A GPU's load, memory, power, temperature and health, from the amdgpu driver's files.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/host/metrics_table.h"
#include "rocprofd/v1/activity.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// Returns a usage for each of the node's GPUs, in order. It blocks for at most `timeout_ns`, so it
// is not for the loop's thread. The driver can hold a read for ever when a GPU hangs: that GPU is
// `unresponsive`, and costs one waiting thread however often it is asked.
std::vector<v1::GpuUsage> ReadGpuUsage(const v1::Node& node, uint64_t timeout_ns);

// What the driver does not give is absent.
struct GpuHealth {
  struct EccErrors {
    std::optional<uint64_t> corrected;
    std::optional<uint64_t> uncorrected;
    std::optional<uint64_t> deferred;
  };

  std::optional<int64_t> shader_hertz;
  std::optional<int64_t> memory_hertz;
  MetricsTable firmware;
  std::map<std::string, EccErrors> ecc;  // By the driver's name for the block, such as "umc".
};

// Reads each GPU's health as ReadGpuUsage() reads its usage. This costs more, since the driver asks
// each block for its errors. A GPU that does not answer gets an empty result.
std::vector<GpuHealth> ReadGpuHealth(const v1::Node& node, uint64_t timeout_ns);

// Returns the GPU's folder in sysfs, which the partitions of one device share.
std::string DeviceOf(const v1::Gpu& gpu);

}  // namespace rocprofd::daemon
