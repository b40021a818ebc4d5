#include "agent-lib/hsa/code_image.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {
namespace {

constexpr std::string_view kFileScheme = "file://";
constexpr std::string_view kOffsetKey = "#offset=";
constexpr uint64_t kSmallFileBytes = 128 << 10;
// A session at hour 30 needs these copies, so every process pays for them.
constexpr uint64_t kMaxCopiedBytes = 256 << 20;
constexpr uint64_t kMaxCopiedBytesForFiles = 16 << 20;

constinit std::atomic<uint64_t> g_copied_bytes = 0;

std::string Unescape(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%' || i + 2 >= text.size()) {
      plain += text[i];
      continue;
    }
    const char digits[] = {text[i + 1], text[i + 2], '\0'};
    plain += static_cast<char>(std::strtoul(digits, nullptr, 16));
    i += 2;
  }
  return plain;
}

}  // namespace

std::shared_ptr<const CodeImage> CodeImage::Keep(const std::string& uri, const void* memory,
                                                 uint64_t size) {
  if (size == 0 || size > abi::kMaxCodeObjectBytes) return nullptr;
  auto image = std::make_shared<CodeImage>();
  image->size_ = size;
  const bool is_cheap = size <= kSmallFileBytes && g_copied_bytes < kMaxCopiedBytesForFiles;
  const bool kept =
      (is_cheap && image->Copy(memory)) || image->Remember(uri) || image->Copy(memory);
  return kept ? image : nullptr;
}

CodeImage::~CodeImage() { g_copied_bytes -= copy_.size(); }

bool CodeImage::Remember(const std::string& uri) {
  if (!uri.starts_with(kFileScheme)) return false;
  const size_t fragment = uri.find(kOffsetKey);
  path_ = Unescape(std::string_view(uri).substr(0, fragment).substr(kFileScheme.size()));
  if (fragment != std::string::npos) {
    offset_in_file_ = std::strtoull(&uri[fragment + kOffsetKey.size()], nullptr, 0);
  }
  return stat(path_.c_str(), &file_) == 0 && S_ISREG(file_.st_mode);
}

bool CodeImage::Copy(const void* memory) {
  if (g_copied_bytes + size_ > kMaxCopiedBytes) return false;
  std::string bytes(size_, '\0');
  // Through the kernel, since the application may have unmapped it already.
  const iovec to{bytes.data(), size_};
  const iovec from{const_cast<void*>(memory), size_};
  if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) != static_cast<ssize_t>(size_) ||
      !bytes.starts_with("\177ELF")) {
    return false;
  }
  g_copied_bytes += size_;
  copy_ = std::move(bytes);
  return true;
}

bool CodeImage::Read(uint64_t offset, std::span<char> into) const {
  if (!copy_.empty()) return copy_.copy(into.data(), into.size(), offset) == into.size();
  const int fd = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  struct stat now;
  const bool ok = fstat(fd, &now) == 0 && now.st_ino == file_.st_ino &&
                  now.st_size == file_.st_size &&
                  std::memcmp(&now.st_mtim, &file_.st_mtim, sizeof now.st_mtim) == 0 &&
                  pread(fd, into.data(), into.size(), offset_in_file_ + offset) == std::ssize(into);
  close(fd);
  return ok;
}

}  // namespace rocprofd::agent
