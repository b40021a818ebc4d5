#include "inspect/live_target.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <memory>
#include <system_error>

namespace rocprofd::inspect {
namespace {

constexpr size_t kMaxProcFileBytes = 64 << 20;
constexpr uint64_t kPageIsPresent = uint64_t{1} << 63;

bool ReadExactly(int file, uint64_t position, void* into, size_t size) {
  return pread(file, into, size, position) == static_cast<ssize_t>(size);
}

}  // namespace

ProcessFiles ProcessFiles::Open(int folder) {
  auto open_file = [&](const char* name, int flags) {
    UniqueFd file(openat(folder, name, flags | O_CLOEXEC));
    if (file) return file;
    const bool lacks_rights = errno == EACCES || errno == EPERM;
    throw std::system_error(errno, std::generic_category(),
                            lacks_rights ? "the daemon must run as root, with CAP_SYS_PTRACE"
                                         : "cannot open its memory");
  };
  return {.memory = open_file("mem", O_RDONLY),
          .mappings = open_file("maps", O_RDONLY),
          .pages = UniqueFd(openat(folder, "pagemap", O_RDONLY | O_CLOEXEC)),
          .environment = open_file("environ", O_RDONLY),
          .root = open_file("root", O_PATH | O_DIRECTORY)};
}

std::string ReadProcFile(const UniqueFd& file) {
  std::string text;
  char piece[16 << 10];
  for (ssize_t size = 0;
       text.size() < kMaxProcFileBytes && (size = read(file.get(), piece, sizeof piece)) > 0;) {
    text.append(piece, size);
  }
  return text;
}

std::vector<bool> LiveTarget::ResidentPages(uint64_t address, size_t count) {
  std::vector<uint64_t> entries(count);
  std::vector<bool> resident(count, true);
  constexpr size_t kEntryBytes = sizeof(uint64_t);
  if (ReadExactly(files_.pages.get(), address / kPageBytes * kEntryBytes, entries.data(),
                  count * kEntryBytes)) {
    for (size_t i = 0; i < count; ++i) resident[i] = (entries[i] & kPageIsPresent) != 0;
  }
  return resident;
}

// A link or a ".." could lead out of a container. The runtime's own paths have neither.
std::optional<Bytes> LiveTarget::OpenFile(const std::string& path) {
  const std::filesystem::path relative = std::filesystem::path(path).relative_path();
  UniqueFd folder(dup(files_.root.get()));
  for (const std::filesystem::path& name : relative.parent_path()) {
    if (name == "..") return std::nullopt;
    folder.Reset(openat(folder.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW));
  }
  const std::string name = relative.filename();
  struct stat about;
  // The type is checked first, since merely opening a device can have an effect.
  if (fstatat(folder.get(), name.c_str(), &about, AT_SYMLINK_NOFOLLOW) != 0 ||
      !S_ISREG(about.st_mode)) {
    return std::nullopt;
  }
  const auto file = std::make_shared<UniqueFd>(
      openat(folder.get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  if (fstat(file->get(), &about) != 0 || !S_ISREG(about.st_mode)) return std::nullopt;
  auto read_file = [file](uint64_t position, void* into, size_t size) {
    return ReadExactly(file->get(), position, into, size);
  };
  return Bytes(read_file, 0, about.st_size);
}

// Unlike process_vm_readv(), this also reaches memory that the driver has mapped.
bool LiveTarget::ReadUnchecked(uint64_t address, void* into, size_t size) {
  return ReadExactly(files_.memory.get(), address, into, size);
}

}  // namespace rocprofd::inspect
