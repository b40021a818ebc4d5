#include "virtual-gpu/node/metrics_table.h"

#include <cstdint>
#include <cstring>

#include "virtual-gpu/device/clock.h"

namespace rocprofd::vgpu {
namespace {

// The kernel's struct gpu_metrics_v1_3.
struct Revision3 {
  uint16_t size;
  uint8_t format, content;
  uint16_t temperatures[6], activities[3], socket_watts;
  uint64_t energy, clock_ns;
  uint16_t average_clocks[7], current_clocks[7];
  uint32_t throttle_status;
  uint16_t fan, pcie[2], padding;
  uint32_t accumulated_activities[2];
  uint16_t hbm_temperatures[4];
  uint64_t firmware_time;
  uint16_t voltages[3], more_padding;
  uint64_t independent_throttle_status;
};
static_assert(sizeof(Revision3) == 120);

// The kernel's struct gpu_metrics_v1_8, up to the figures of its partitions.
struct Revision8 {
  uint16_t size;
  uint8_t format, content;
  uint16_t temperatures[3], socket_watts, activities[2];
  uint64_t max_memory_bandwidth, energy, clock_ns;
  uint32_t accumulation_counter, throttler_residencies[5], clock_lock_status;
  uint16_t pcie[2], xgmi[2];
  uint32_t accumulated_activities[2];
  uint64_t pcie_counters[5];
  uint32_t pcie_naks[2];
  uint64_t xgmi_read_kb[8], xgmi_written_kb[8];
  uint16_t xgmi_link_status[8], padding;
  uint64_t firmware_time;
  uint16_t shader_clocks[8], other_clocks[12], memory_clock, partitions;
};

// As the driver does, it leaves all bits set in what it does not know.
template <typename Table>
Table Begin(uint8_t revision) {
  Table table;
  std::memset(&table, 0xff, sizeof table);
  table.size = sizeof table;
  table.format = 1;
  table.content = revision;
  table.socket_watts = kPackageWatts;
  table.clock_ns = NowNs();
  table.energy = table.clock_ns / 1'000'000 * kPackageWatts * 65536 / 1000;
  return table;
}

template <typename Table>
std::string BytesOf(const Table& table) {
  return {reinterpret_cast<const char*>(&table), sizeof table};
}

}  // namespace

std::string MetricsTable(const Hardware& hardware, const GpuIdentity& gpu) {
  if (hardware.architecture.xccs == 1) {
    auto table = Begin<Revision3>(3);
    table.independent_throttle_status = table.throttle_status = 0;
    return BytesOf(table);
  }
  auto table = Begin<Revision8>(8);
  table.accumulation_counter = table.clock_ns / 1'000'000;
  for (uint32_t& residency : table.throttler_residencies) residency = 0;
  for (const GpuIdentity& peer : hardware.gpus) {
    if (peer.index == gpu.index) continue;
    table.xgmi_read_kb[peer.index] = table.xgmi_written_kb[peer.index] = 0;
    table.xgmi_link_status[peer.index] = 1;
  }
  return BytesOf(table);
}

}  // namespace rocprofd::vgpu
