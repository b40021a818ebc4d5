#undef _FORTIFY_SOURCE  // It defines pread inline.

#include "virtual-gpu/preload/register_hooks.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <mutex>

#include "virtual-gpu/preload/hooks.h"
#include "virtual-gpu/preload/trapped_bar.h"
#include "virtual-gpu/waves/gfxoff.h"
#include "virtual-gpu/waves/register_files.h"
#include "virtual-gpu/waves/wave_registers.h"

namespace rocprofd::vgpu {
namespace {

constexpr unsigned long kSelectWave = 0xc0242000;

// The argument of kSelectWave.
struct WaveSelection {
  uint32_t reads_gprs, engine, shader_array, cu, wave, simd, xcc, thread, reads_vgprs;
};

struct ServedFile {
  enum class Kind { kGprWave, kWave, kRegisters, kGfxoff, kBar };

  dev_t device;
  ino_t inode;
  Kind kind;
  WaveRegisters* registers;
  GfxoffHolds holds;
  WaveSelection selection = {};
};
using Kind = ServedFile::Kind;

std::atomic<std::deque<ServedFile>*> g_files = nullptr;

ServedFile* FileBehind(int fd) {
  std::deque<ServedFile>* files = g_files;
  struct stat status;
  if (!files || fstat(fd, &status) != 0 || status.st_size != 0) return nullptr;
  const auto file = std::ranges::find_if(*files, [&](const ServedFile& served) {
    return served.device == status.st_dev && served.inode == status.st_ino;
  });
  return file == files->end() ? nullptr : &*file;
}

int Fail(int error) {
  errno = error;
  return -1;
}

ssize_t Read(const ServedFile& file, int fd, void* buffer, size_t size, uint64_t offset) {
  if (size % 4 != 0 || offset % 4 != 0 || file.kind == Kind::kGfxoff || file.kind == Kind::kBar) {
    return Fail(EINVAL);
  }
  // The driver's lock. Whoever locks the file plays a driver that is stuck in a reset.
  flock(fd, LOCK_SH);
  flock(fd, LOCK_UN);
  if (file.kind == Kind::kRegisters) {
    for (size_t i = 0; i < size / 4; ++i) {
      static_cast<uint32_t*>(buffer)[i] = file.registers->Read(offset / 4 + i);
    }
    return size;
  }
  WaveSelection at = file.selection;
  if (file.kind == Kind::kWave) {
    const auto bits = [&](int low, int count) -> uint32_t {
      return offset >> low & ((1 << count) - 1);
    };
    at = {.engine = bits(7, 8),
          .shader_array = bits(15, 8),
          .cu = bits(23, 8),
          .wave = bits(31, 6),
          .simd = bits(37, 8)};
    offset = bits(0, 7);
  }
  std::array<uint32_t, WaveRegisters::kWaveDwords> dump;
  if (at.reads_gprs != 0 || offset >= sizeof dump) return Fail(EINVAL);
  file.registers->DumpWave({at.xcc, at.engine, at.cu, at.simd, at.wave}, at.shader_array, dump);
  size = std::min(size, sizeof dump - offset);
  memcpy(buffer, &dump[offset / 4], size);
  return size;
}

ssize_t Write(const ServedFile& file, const void* buffer, size_t size, uint64_t offset) {
  if (size % 4 != 0 || offset % 4 != 0 || file.kind != Kind::kGfxoff) return Fail(EINVAL);
  for (size_t i = 0; i < size / 4; ++i) {
    file.holds.Change(/*release=*/static_cast<const uint32_t*>(buffer)[i] != 0);
  }
  return size;
}

}  // namespace

void ServeRegisterFiles(const Node& node) {
  static std::once_flag once;
  std::call_once(once, [&] {
    auto* files = new std::deque<ServedFile>;
    const Hardware hardware = node.ReadHardware();
    for (const GpuIdentity& gpu : hardware.gpus) {
      auto* registers = new WaveRegisters(node, gpu);
      const auto add = [&](const std::filesystem::path& path, Kind kind) {
        struct stat status;
        if (stat(path.c_str(), &status) != 0) return;  // Removed, to play an older kernel.
        files->push_back({status.st_dev, status.st_ino, kind, registers, {node, gpu}});
      };
      add(DebugfsFolder(node, gpu) / "amdgpu_gprwave", Kind::kGprWave);
      add(DebugfsFolder(node, gpu) / "amdgpu_wave", Kind::kWave);
      add(DebugfsFolder(node, gpu) / "amdgpu_regs2", Kind::kRegisters);
      add(DebugfsFolder(node, gpu) / "amdgpu_gfxoff", Kind::kGfxoff);
      add(RegisterBarFile(node, gpu), Kind::kBar);
    }
    g_files = files;
  });
}

std::optional<int> RegisterFileIoctl(int fd, unsigned long request, void* argument) {
  ServedFile* file = FileBehind(fd);
  if (!file) return std::nullopt;
  if (file->kind != Kind::kGprWave || request != kSelectWave) return Fail(EINVAL);
  memcpy(&file->selection, argument, sizeof file->selection);
  return 0;
}

std::optional<void*> MapRegisterFile(int fd, size_t size) {
  const ServedFile* file = FileBehind(fd);
  if (!file || file->kind != Kind::kBar) return std::nullopt;
  return MapTrappedBar(*file->registers, size);
}

}  // namespace rocprofd::vgpu

VGPU_HOOK ssize_t pread(int fd, void* buffer, size_t size, off_t offset) {
  if (const auto* file = rocprofd::vgpu::FileBehind(fd)) {
    return rocprofd::vgpu::Read(*file, fd, buffer, size, offset);
  }
  return syscall(SYS_pread64, fd, buffer, size, offset);
}

VGPU_HOOK ssize_t pread64(int fd, void* buffer, size_t size, off64_t offset) {
  return pread(fd, buffer, size, offset);
}

VGPU_HOOK ssize_t pwrite(int fd, const void* buffer, size_t size, off_t offset) {
  if (const auto* file = rocprofd::vgpu::FileBehind(fd)) {
    return rocprofd::vgpu::Write(*file, buffer, size, offset);
  }
  return syscall(SYS_pwrite64, fd, buffer, size, offset);
}

VGPU_HOOK ssize_t pwrite64(int fd, const void* buffer, size_t size, off64_t offset) {
  return pwrite(fd, buffer, size, offset);
}
