#include "daemon/host/gpu_usage.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <future>
#include <map>
#include <mutex>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/kernel_files.h"
#include "daemon/runtime/timed_read.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

// Asking a sleeping GPU would wake it.
bool IsAsleep(const std::string& device) {
  return ReadFile(device + "/power/runtime_status").value_or("") == "suspended\n";
}

MetricsTable ReadMetricsTable(const std::string& device) {
  return MetricsTable::Parse(ReadFile(device + "/gpu_metrics").value_or(""));
}

// A sensor that is absent, or whose GPU is being reset, is left out.
void ReadSensors(const std::string& hwmon, v1::GpuUsage& usage) {
  auto either = [&](const char* preferred, const char* other) {
    const std::optional<int64_t> number = ReadNumber(hwmon + preferred);
    return number ? number : ReadNumber(hwmon + other);
  };
  if (const auto microwatts = either("/power1_average", "/power1_input")) {
    usage.set_power_watts(*microwatts / 1e6);
  }
  // temp2 is the junction's temperature, and temp1 the edge's.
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
  if (IsAsleep(device)) {
    usage.set_busy_percent(0);
    return usage;
  }
  if (const auto busy = ReadNumber(device + "/gpu_busy_percent")) usage.set_busy_percent(*busy);
  const std::string hwmons = device + "/hwmon/";
  for (const std::string& name : NamesIn(hwmons)) ReadSensors(hwmons + name, usage);
  if (const auto joules = ReadMetricsTable(device).energy_joules) usage.set_energy_joules(*joules);
  return usage;
}

// Each block has a file, which is named one way up to MI200 and another way from MI300 on.
void ReadEccErrors(const std::string& ras, GpuHealth& health) {
  for (const std::string& name : NamesIn(ras)) {
    absl::string_view block = name;
    if (!absl::ConsumeSuffix(&block, "_err_count") && !absl::ConsumePrefix(&block, "aca_"))
      continue;
    const std::string text = ReadFile(ras + name).value_or("");
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      const std::pair<absl::string_view, absl::string_view> fields = absl::StrSplit(line, ':');
      uint64_t count = 0;
      if (!absl::SimpleAtoi(fields.second, &count)) continue;
      GpuHealth::EccErrors& errors = health.ecc[ValidUtf8({block.data(), block.size()})];
      if (fields.first == "ce") errors.corrected = count;
      if (fields.first == "ue") errors.uncorrected = count;
      if (fields.first == "de") errors.deferred = count;
    }
  }
}

GpuHealth ReadHealthOfDevice(const std::string& device) {
  GpuHealth health;
  if (IsAsleep(device)) return health;
  const std::string hwmons = device + "/hwmon/";
  for (const std::string& name : NamesIn(hwmons)) {
    health.shader_hertz = ReadNumber(hwmons + name + "/freq1_input");
    health.memory_hertz = ReadNumber(hwmons + name + "/freq2_input");
  }
  health.firmware = ReadMetricsTable(device);
  ReadEccErrors(device + "/ras/", health);
  return health;
}

// Joins the reading of that type that is under way, if there is one.
template <typename Value>
std::shared_future<Value> StartReading(const std::string& device,
                                       Value (*read)(const std::string&)) {
  // The statics are never destroyed, since a worker may still be reading when the daemon exits.
  static auto& mutex = *new std::mutex;
  static auto& readings = *new std::map<std::string, std::shared_future<Value>>;
  const std::lock_guard lock(mutex);
  std::shared_future<Value>& reading = readings[device];
  if (!reading.valid() || IsReadyWithin(reading, 0))
    reading = StartDetached([device, read] { return read(device); });
  return reading;
}

// The result is empty for a GPU that has not answered in time.
template <typename Value>
std::vector<std::optional<Value>> ReadEach(const v1::Node& node, uint64_t timeout_ns,
                                           Value (*read)(const std::string&)) {
  const uint64_t deadline_ns = abi::BoottimeNs() + timeout_ns;
  std::map<std::string, std::shared_future<Value>> readings;
  for (const v1::Gpu& gpu : node.gpus()) {
    const std::string device = DeviceOf(gpu);
    if (!readings.contains(device)) readings[device] = StartReading(device, read);
  }
  std::vector<std::optional<Value>> values;
  for (const v1::Gpu& gpu : node.gpus()) {
    const std::shared_future<Value>& reading = readings[DeviceOf(gpu)];
    const bool answered =
        IsReadyWithin(reading, deadline_ns - std::min(deadline_ns, abi::BoottimeNs()));
    values.push_back(answered ? std::optional(reading.get()) : std::nullopt);
  }
  return values;
}

}  // namespace

// A partition's number stands in the place of the PCI function, which is always 0.
std::string DeviceOf(const v1::Gpu& gpu) {
  const std::string& address = gpu.pci_address();
  return "/sys/bus/pci/devices/" + address.substr(0, address.rfind('.')) + ".0";
}

std::vector<v1::GpuUsage> ReadGpuUsage(const v1::Node& node, uint64_t timeout_ns) {
  std::vector<v1::GpuUsage> usages;
  for (const std::optional<v1::GpuUsage>& answer : ReadEach(node, timeout_ns, ReadDevice)) {
    const v1::Gpu& gpu = node.gpus(usages.size());
    v1::GpuUsage& usage = usages.emplace_back(answer.value_or(v1::GpuUsage()));
    usage.set_gpu_id(gpu.gpu_id());
    usage.set_unresponsive(!answer);
  }
  return usages;
}

std::vector<GpuHealth> ReadGpuHealth(const v1::Node& node, uint64_t timeout_ns) {
  std::vector<GpuHealth> all;
  for (const std::optional<GpuHealth>& answer : ReadEach(node, timeout_ns, ReadHealthOfDevice))
    all.push_back(answer.value_or(GpuHealth()));
  return all;
}

}  // namespace rocprofd::daemon
