// Reads the table that a GPU's firmware keeps, and the driver shows as the file gpu_metrics.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rocprofd::daemon {

// What the table's revision or the GPU lacks is absent.
struct MetricsTable {
  // Why the firmware holds the clocks back, in the table's order and by AMD SMI's names.
  static constexpr std::array<const char*, 5> kViolations = {
      "processor_hot", "ppt", "socket_thermal", "vr_thermal", "hbm_thermal"};

  struct XgmiLink {
    uint32_t index = 0;
    uint64_t read_bytes = 0;
    uint64_t written_bytes = 0;
  };

  // The parser knows revisions 1.3 to 1.9, and gives nothing of any other.
  static MetricsTable Parse(std::string_view bytes);

  std::optional<double> energy_joules;
  // Up to revision 1.5, the table says whether the clocks are held back now. Later ones count how
  // often the firmware has looked, and how often it found each reason.
  std::optional<bool> is_throttled;
  std::optional<uint64_t> looks;
  std::array<std::optional<uint64_t>, kViolations.size()> violations;
  std::vector<XgmiLink> xgmi_links;
};

}  // namespace rocprofd::daemon
