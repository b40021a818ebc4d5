// Reads waves through the driver, which holds its own lock while it selects and reads each.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "daemon/host/cleanup.h"
#include "daemon/sources/pc_sampling/wave_source.h"

namespace rocprofd::daemon {
namespace {

constexpr char kRoot[] = "/sys/kernel/debug/dri";
constexpr size_t kDumpDwords = 8;  // No format has more that we use.

// What amdgpu_gprwave's ioctl takes.
struct WaveSelection {
  uint32_t reads_gprs = 0;
  uint32_t engine;
  uint32_t array;
  uint32_t instance;
  uint32_t wave;
  uint32_t simd;
  uint32_t xcc;
  uint32_t gpr_selection[2] = {};
};
constexpr auto kSelectWave = _IOWR(0x20, 0, WaveSelection);
static_assert(kSelectWave == 0xC0242000);

// The older amdgpu_wave has the slot in the file's offset.
uint64_t OffsetOf(const WaveSlot& slot) {
  return uint64_t{slot.engine} << 7 | uint64_t{slot.array} << 15 | uint64_t{slot.instance} << 23 |
         uint64_t{slot.wave} << 31 | uint64_t{slot.simd} << 37;
}

absl::Status WithRemedy(const absl::Status& status) {
  const char* remedy = absl::IsPermissionDenied(status)
                           ? "run rocprofd as root; in a VM, the host must allow debug access"
                           : "mount debugfs, also in the daemon's container";
  return absl::FailedPreconditionError(fmt::format("{}; {}", MessageOf(status), remedy));
}

// Folders are named by minor number or by address, so only their contents tell.
absl::StatusOr<std::string> FindFolder(const std::string& pci_address) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(kRoot));
  for (const std::string& name : names) {
    std::string folder = fmt::format("{}/{}", kRoot, name);
    const std::string device = ReadFile(folder + "/name").value_or("");
    if (device.find("dev=" + pci_address) != std::string::npos &&
        access((folder + "/amdgpu_regs2").c_str(), F_OK) == 0) {
      return folder;
    }
  }
  return absl::NotFoundError(fmt::format("{} has no register files for {}", kRoot, pci_address));
}

class DebugfsSource final : public WaveSource {
 public:
  explicit DebugfsSource(WaveLayout layout) : layout_(std::move(layout)) {}

  ~DebugfsSource() override {
    // The note is erased before the hold is released, since the driver warns of a second release or
    // takes it from somebody else.
    if (hold_ && hold_->Cancel()) AllowGfxoff(true).IgnoreError();
  }

  absl::Status OpenFiles() {
    ASSIGN_OR_RETURN(const std::string folder, FindFolder(layout_.pci_address));
    ASSIGN_OR_RETURN(registers_, OpenFile(folder + "/amdgpu_regs2", O_RDONLY));
    selects_by_ioctl_ = access((folder + "/amdgpu_gprwave").c_str(), F_OK) == 0;
    if (!selects_by_ioctl_ && layout_.first_xcc + layout_.xccs > 1) {
      return absl::UnimplementedError(
          "this driver lacks amdgpu_gprwave, and amdgpu_wave shows only the first XCC; upgrade it");
    }
    ASSIGN_OR_RETURN(
        waves_,
        OpenFile(folder + (selects_by_ioctl_ ? "/amdgpu_gprwave" : "/amdgpu_wave"), O_RDONLY));
    if (!layout_.powers_down()) return absl::OkStatus();
    gfxoff_path_ = folder + "/amdgpu_gfxoff";
    ASSIGN_OR_RETURN(gfxoff_, OpenFile(gfxoff_path_, O_WRONLY));
    return absl::OkStatus();
  }

  // Reading shaders that are powered down may hang. The driver counts holds, and forgets whose
  // they are.
  absl::Status HoldAwake(const std::string& state_dir) {
    if (!gfxoff_) return absl::OkStatus();
    struct stat file = {};
    if (fstat(gfxoff_.get(), &file) != 0) return ErrnoStatus("cannot examine " + gfxoff_path_);
    ASSIGN_OR_RETURN(std::unique_ptr<Cleanup> cleanup, Cleanup::StandBy(state_dir));
    RETURN_IF_ERROR(AllowGfxoff(false));
    hold_ = std::move(cleanup);
    return hold_->Note(
        {.kind = Leftover::Kind::kGfxoffHold, .inode = file.st_ino, .path = gfxoff_path_});
  }

  absl::StatusOr<std::optional<Wave>> ReadSlot(const WaveSlot& slot) override {
    WaveSelection selection{.engine = slot.engine,
                            .array = slot.array,
                            .instance = slot.instance,
                            .wave = slot.wave,
                            .simd = slot.simd,
                            .xcc = slot.xcc};
    if (selects_by_ioctl_ && ioctl(waves_.get(), kSelectWave, &selection) != 0) {
      return ErrnoStatus("cannot select a wave");
    }
    const uint64_t offset = selects_by_ioctl_ ? 0 : OffsetOf(slot);
    uint32_t dump[kDumpDwords];
    if (pread(waves_.get(), dump, sizeof dump, offset) != sizeof dump) {
      return ErrnoStatus("cannot read a wave");
    }
    return ParseWaveDump(dump);
  }

  absl::StatusOr<PasidTable> ReadPasidTable() override {
    PasidTable table;
    const off_t offset = layout_.PasidTableRegister() * sizeof(uint32_t);
    if (pread(registers_.get(), table.data(), sizeof table, offset) == sizeof table) return table;
    return ErrnoStatus("cannot read the GPU's table of processes");
  }

 private:
  absl::Status AllowGfxoff(bool allowed) {
    const uint32_t value = allowed;
    if (pwrite(gfxoff_.get(), &value, sizeof value, 0) == sizeof value) return absl::OkStatus();
    return ErrnoStatus("cannot keep the GPU awake");
  }

  const WaveLayout layout_;
  UniqueFd waves_;
  UniqueFd registers_;
  UniqueFd gfxoff_;
  std::string gfxoff_path_;
  bool selects_by_ioctl_ = false;
  std::unique_ptr<Cleanup> hold_;
};

absl::StatusOr<std::unique_ptr<DebugfsSource>> WithOpenFiles(const WaveLayout& layout) {
  RETURN_IF_ERROR(layout.Check());
  RETURN_IF_ERROR(CheckNotLockedDown());
  auto source = std::make_unique<DebugfsSource>(layout);
  const absl::Status opened = source->OpenFiles();
  if (opened.ok()) return source;
  return absl::IsUnimplemented(opened) ? opened : WithRemedy(opened);
}

}  // namespace

absl::Status CheckNotLockedDown() {
  const std::string modes = ReadFile("/sys/kernel/security/lockdown").value_or("[none]");
  if (modes.find("[none]") != std::string::npos) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the kernel is locked down, as under Secure Boot, and hides GPU registers; boot without "
      "lockdown, or use host_trap");
}

absl::Status CheckDebugfsSource(const WaveLayout& layout) { return WithOpenFiles(layout).status(); }

absl::StatusOr<std::unique_ptr<WaveSource>> OpenDebugfsSource(const WaveLayout& layout,
                                                              const std::string& state_dir) {
  ASSIGN_OR_RETURN(std::unique_ptr<DebugfsSource> source, WithOpenFiles(layout));
  RETURN_IF_ERROR(source->HoldAwake(state_dir));
  return source;
}

}  // namespace rocprofd::daemon
