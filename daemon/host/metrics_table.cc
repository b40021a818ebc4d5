#include "daemon/host/metrics_table.h"

#include <cstring>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

constexpr double kJoulesPerCount = 1.0 / (1 << 16);
constexpr uint32_t kLinks = 8;

// One number in the table, or an array of them.
struct Field {
  size_t offset = 0;
  size_t bytes = 0;
  size_t count = 0;
};

struct Layout {
  Field energy;
  Field throttle_status;
  Field looks;
  std::array<Field, MetricsTable::kViolations.size()> violations;
  Field xgmi_read;
  Field xgmi_written;
};

// The driver leaves all bits set in what it does not know.
std::optional<uint64_t> Read(std::string_view table, Field field, size_t index = 0) {
  const size_t offset = field.offset + index * field.bytes;
  if (index >= field.count || offset + field.bytes > table.size()) return std::nullopt;
  uint64_t value = 0;
  std::memcpy(&value, table.data() + offset, field.bytes);
  return value != ~uint64_t{0} >> (64 - 8 * field.bytes) ? std::optional(value) : std::nullopt;
}

// The offsets are those of struct gpu_metrics_v1_N in the kernel's kgd_pp_interface.h.
Layout FixedLayout(unsigned revision) {
  auto from_1_4 = [](size_t energy, size_t xgmi) {
    Layout layout;
    layout.energy = {energy, 8, 1};
    layout.xgmi_read = {xgmi, 8, kLinks};
    layout.xgmi_written = {xgmi + 8 * kLinks, 8, kLinks};
    return layout;
  };
  Layout layout;
  if (revision == 3) {
    layout.throttle_status = {68, 4, 1};  // The unit of its energy differs from GPU to GPU.
  } else if (revision == 4 || revision == 5) {
    layout = revision == 4 ? from_1_4(24, 104) : from_1_4(88, 176);
    layout.throttle_status = {layout.energy.offset + 16, 4, 1};
  } else if (revision >= 6 && revision <= 8) {
    layout = revision == 6 ? from_1_4(16, 128) : from_1_4(24, 136);
    layout.looks = {layout.energy.offset + 16, 4, 1};
    for (size_t i = 0; i < layout.violations.size(); ++i)
      layout.violations[i] = {layout.looks.offset + 4 * (i + 1), 4, 1};
  }
  return layout;
}

// Revision 1.9 is a packed list, in which a word before each field gives its type, id and length.
Layout ListedLayout(std::string_view table) {
  enum Id { kEnergy = 7, kLooks = 9, kFirstViolation = 10, kXgmiRead = 29, kXgmiWritten = 30 };
  constexpr uint64_t kTypes = 8;  // Unsigned and signed, of 1, 2, 4 and 8 bytes.
  Layout layout;
  size_t offset = 8;
  for (uint64_t left = Read(table, {4, 4, 1}).value_or(0); left > 0; --left) {
    const std::optional<uint64_t> word = Read(table, {offset, 8, 1});
    if (!word || (*word >> 20 & 0xf) >= kTypes) return {};
    const Field field = {offset + 8, size_t{1} << (*word >> 21 & 3), *word & 0x3ff};
    const uint64_t id = *word >> 10 & 0x3ff;
    if (id == kEnergy) layout.energy = field;
    if (id == kLooks) layout.looks = field;
    if (id == kXgmiRead) layout.xgmi_read = field;
    if (id == kXgmiWritten) layout.xgmi_written = field;
    if (id >= kFirstViolation && id - kFirstViolation < layout.violations.size())
      layout.violations[id - kFirstViolation] = field;
    offset = field.offset + field.bytes * field.count;
  }
  return offset <= table.size() ? layout : Layout();
}

}  // namespace

MetricsTable MetricsTable::Parse(std::string_view bytes) {
  const std::optional<uint64_t> size = Read(bytes, {0, 2, 1});
  if (!size || *size > bytes.size() || Read(bytes, {2, 1, 1}) != 1) return {};
  bytes = bytes.substr(0, *size);
  const unsigned revision = Read(bytes, {3, 1, 1}).value_or(0);
  const Layout layout = revision == 9 ? ListedLayout(bytes) : FixedLayout(revision);

  MetricsTable table;
  if (const auto energy = Read(bytes, layout.energy))
    table.energy_joules = static_cast<double>(*energy) * kJoulesPerCount;
  if (const auto status = Read(bytes, layout.throttle_status)) table.is_throttled = *status != 0;
  table.looks = Read(bytes, layout.looks);
  for (size_t i = 0; i < table.violations.size(); ++i)
    table.violations[i] = Read(bytes, layout.violations[i]);
  for (uint32_t link = 0; link < layout.xgmi_read.count; ++link) {
    const std::optional<uint64_t> read = Read(bytes, layout.xgmi_read, link);
    const std::optional<uint64_t> written = Read(bytes, layout.xgmi_written, link);
    if (read && written) table.xgmi_links.push_back({link, *read * kKB, *written * kKB});
  }
  return table;
}

}  // namespace rocprofd::daemon
