// Reads waves through the PCI BAR. The driver's lock cannot be had from here, so a bank is selected
// for one slot at a time, only when the driver seems not to be using one, and put back at once.

#include <fcntl.h>
#include <fmt/core.h>
#include <pciaccess.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "base/unique_fd.h"
#include "daemon/host/cleanup.h"
#include "daemon/sources/pc_sampling/wave_source.h"

namespace rocprofd::daemon {
namespace {

constexpr uint16_t kAmdVendorId = 0x1002;
constexpr int kRegisterBar = 5;

constexpr uint32_t kGrbmGfxIndex = 0xc200;
constexpr uint32_t kBroadcast = 0xe0000000;
constexpr uint32_t kSqIndIndex = 0x2378;
constexpr uint32_t kSqIndData = 0x2379;
constexpr uint32_t kForceRead = 1 << 13;

constexpr uint32_t kStatus = 0x12;
constexpr uint32_t kHardwareId = 0x14;
constexpr uint32_t kPcLow = 0x18;
constexpr uint32_t kPcHigh = 0x19;
constexpr uint32_t kExecLow = 0x27e;
constexpr uint32_t kExecHigh = 0x27f;

// The driver holds a bank for microseconds. One that stays selected is a killed daemon's.
constexpr uint32_t kMaxYields = 4096;

// libpciaccess has global state, and knows each mapping once.
std::mutex g_library_mutex;

absl::Status Failure(std::string_view what, int error) {
  return absl::FailedPreconditionError(
      fmt::format("{}: {}; run rocprofd as root, with /sys writable", what, std::strerror(error)));
}

std::string BarPathOf(const WaveLayout& layout) {
  return fmt::format("/sys/bus/pci/devices/{}/resource{}", layout.pci_address, kRegisterBar);
}

class BarSource final : public WaveSource {
 public:
  BarSource(WaveLayout layout, pci_device& device, void* mapping, std::unique_ptr<Cleanup> cleanup)
      : layout_(std::move(layout)),
        device_(device),
        mapping_(mapping),
        cleanup_(std::move(cleanup)) {}
  BarSource(const BarSource&) = delete;

  ~BarSource() override {
    cleanup_->Cancel();
    const std::lock_guard lock(g_library_mutex);
    pci_device_unmap_range(&device_, mapping_, device_.regions[kRegisterBar].size);
  }

  absl::StatusOr<std::optional<Wave>> ReadSlot(const WaveSlot& slot) override {
    const uint32_t found = Register(kGrbmGfxIndex);
    if (found == ~0U) return absl::UnavailableError("the GPU has dropped off the PCI bus");
    yields_ = found == last_found_ ? yields_ + 1 : 0;
    last_found_ = found;
    if (found != kBroadcast && yields_ < kMaxYields) return std::nullopt;

    const uint32_t bank = slot.instance | slot.array << 8 | slot.engine << 16;
    Register(kGrbmGfxIndex) = bank;
    const uint32_t index_before = Register(kSqIndIndex);
    auto read = [&](uint32_t index) -> uint32_t {
      Register(kSqIndIndex) = slot.wave | slot.simd << 4 | kForceRead | index << 16;
      return Register(kSqIndData);
    };
    // In the order of the driver's own dump for gfx9, which begins with its format's number.
    const uint32_t dump[] = {1,
                             read(kStatus),
                             read(kPcLow),
                             read(kPcHigh),
                             read(kExecLow),
                             read(kExecHigh),
                             read(kHardwareId),
                             0};
    // If the driver has chosen another bank meanwhile, it will put that back itself.
    if (Register(kGrbmGfxIndex) != bank) return std::nullopt;
    Register(kSqIndIndex) = index_before;
    Register(kGrbmGfxIndex) = kBroadcast;
    return ParseWaveDump(dump);
  }

  absl::StatusOr<PasidTable> ReadPasidTable() override {
    PasidTable table;
    for (uint32_t vmid = 0; vmid < kVmids; ++vmid) {
      table[vmid] = Register(layout_.PasidTableRegister() + vmid);
    }
    return table;
  }

 private:
  volatile uint32_t& Register(uint32_t number) {
    return static_cast<volatile uint32_t*>(mapping_)[number];
  }

  const WaveLayout layout_;
  pci_device& device_;
  void* const mapping_;
  const std::unique_ptr<Cleanup> cleanup_;
  uint32_t last_found_ = kBroadcast;
  uint32_t yields_ = 0;
};

}  // namespace

absl::Status CheckBarSource(const WaveLayout& layout) {
  RETURN_IF_ERROR(layout.Check());
  const uint32_t version = layout.gfx_version;
  if (version != 90000 && version != 90006 && version != 90008 && version != 90010) {
    return absl::UnimplementedError("it knows the registers only of gfx900, 906, 908 and 90a");
  }
  RETURN_IF_ERROR(CheckNotLockedDown());
  // What libpciaccess will map. Its own probe reads the device's configuration space.
  const UniqueFd bar(open(BarPathOf(layout).c_str(), O_RDWR | O_CLOEXEC));
  return bar ? absl::OkStatus() : Failure("cannot open the device's registers", errno);
}

absl::StatusOr<std::unique_ptr<WaveSource>> OpenBarSource(const WaveLayout& layout,
                                                          const std::string& state_dir) {
  RETURN_IF_ERROR(CheckBarSource(layout));
  const std::lock_guard lock(g_library_mutex);
  static const int init_error = pci_system_init();
  if (init_error != 0) return Failure("cannot list PCI devices", init_error);
  unsigned domain = 0, bus = 0, slot = 0, function = 0;
  std::sscanf(layout.pci_address.c_str(), "%x:%x:%x.%x", &domain, &bus, &slot, &function);
  pci_device* device = pci_device_find_by_slot(domain, bus, slot, function);
  if (device == nullptr || device->vendor_id != kAmdVendorId) {
    return absl::FailedPreconditionError("there is no AMD device at " + layout.pci_address);
  }
  if (const int error = pci_device_probe(device)) return Failure("cannot probe the device", error);
  const pci_mem_region& bar = device->regions[kRegisterBar];
  if (bar.is_IO || bar.is_prefetchable || bar.size <= kGrbmGfxIndex * sizeof(uint32_t)) {
    return absl::FailedPreconditionError("the device's BAR 5 does not hold its registers");
  }
  const Leftover leftover{.kind = Leftover::Kind::kSelectedBank, .path = BarPathOf(layout)};
  ASSIGN_OR_RETURN(std::unique_ptr<Cleanup> cleanup, Cleanup::Arrange(state_dir, leftover));
  void* mapping = nullptr;
  if (const int error = pci_device_map_range(device, bar.base_addr, bar.size,
                                             PCI_DEV_MAP_FLAG_WRITABLE, &mapping)) {
    return Failure("cannot map the device's registers", error);
  }
  return std::make_unique<BarSource>(layout, *device, mapping, std::move(cleanup));
}

}  // namespace rocprofd::daemon
