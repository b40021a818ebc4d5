#include "daemon/host/gpu_usage.h"

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/files.h"
#include "daemon/host/kernel_files.h"
#include "daemon/runtime/timed_read.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

using Reading = std::shared_future<v1::GpuUsage>;

// A sensor that is absent, or whose GPU is being reset, is left out.
void ReadSensors(const std::string& hwmon, v1::GpuUsage& usage) {
  auto either = [&](const char* preferred, const char* other) {
    const std::optional<int64_t> number = ReadNumber(hwmon + preferred);
    return number ? number : ReadNumber(hwmon + other);
  };
  if (const auto microwatts = either("/power1_average", "/power1_input")) {
    usage.set_power_watts(*microwatts / 1e6);
  }
  // The junction's, and the edge's.
  if (const auto millidegrees = either("/temp2_input", "/temp1_input")) {
    usage.set_temperature_celsius(*millidegrees / 1e3);
  }
}

v1::GpuUsage ReadDevice(const std::string& device) {
  v1::GpuUsage usage;
  if (const auto used = ReadNumber(device + "/mem_info_vram_used")) {
    usage.set_vram_used_bytes(*used);
  }
  if (const auto all = ReadNumber(device + "/mem_info_vram_total")) {
    usage.set_vram_total_bytes(*all);
  }
  // Asking a sleeping GPU would wake it.
  if (ReadFile(device + "/power/runtime_status").value_or("") == "suspended\n") {
    usage.set_busy_percent(0);
    return usage;
  }
  if (const auto busy = ReadNumber(device + "/gpu_busy_percent")) usage.set_busy_percent(*busy);
  const std::string hwmons = device + "/hwmon/";
  for (const std::string& name : NamesIn(hwmons)) ReadSensors(hwmons + name, usage);
  return usage;
}

// Joins the reading that is under way, if there is one.
Reading StartReading(const std::string& device) {
  static std::mutex mutex;
  static std::map<std::string, Reading> readings;
  const std::lock_guard lock(mutex);
  Reading& reading = readings[device];
  if (!reading.valid() || IsReadyWithin(reading, 0)) {
    reading = StartDetached([device] { return ReadDevice(device); });
  }
  return reading;
}

// A partition's number stands in the place of the PCI function, which is always 0.
std::string DeviceOf(const v1::Gpu& gpu) {
  const std::string& address = gpu.pci_address();
  return "/sys/bus/pci/devices/" + address.substr(0, address.rfind('.')) + ".0";
}

}  // namespace

std::vector<v1::GpuUsage> ReadGpuUsage(const v1::Node& node, uint64_t timeout_ns) {
  const uint64_t deadline_ns = abi::BoottimeNs() + timeout_ns;
  std::map<std::string, Reading> readings;
  for (const v1::Gpu& gpu : node.gpus()) {
    const std::string device = DeviceOf(gpu);
    if (!readings.contains(device)) readings[device] = StartReading(device);
  }
  std::vector<v1::GpuUsage> usages;
  for (const v1::Gpu& gpu : node.gpus()) {
    const Reading& reading = readings[DeviceOf(gpu)];
    const bool answered =
        IsReadyWithin(reading, deadline_ns - std::min(deadline_ns, abi::BoottimeNs()));
    v1::GpuUsage& usage = usages.emplace_back(answered ? reading.get() : v1::GpuUsage());
    usage.set_gpu_id(gpu.gpu_id());
    usage.set_unresponsive(!answered);
  }
  return usages;
}

}  // namespace rocprofd::daemon
