#include "agent-lib/core/code/code_origin.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>

#include "agent-lib/core/code/code_object_uri.h"
#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {
namespace {

// Every process pays for these copies, whether or not a session ever comes.
constexpr uint64_t kMaxCopiedBytes = 1 << 20;
constexpr size_t kMaxSectionNameBytes = 4096;

constinit std::atomic<uint64_t> g_copied_bytes = 0;

// Returns no entries unless all of them lie within the image.
template <typename Entry>
std::vector<Entry> ReadTable(std::string_view image, uint64_t offset, size_t count) {
  if (offset > image.size() || count * sizeof(Entry) > image.size() - offset) return {};
  std::vector<Entry> entries(count);
  image.copy(reinterpret_cast<char*>(entries.data()), count * sizeof(Entry), offset);
  return entries;
}

}  // namespace

std::optional<FileRange> FileRange::Of(const std::string& uri) {
  const CodeObjectUri parsed = CodeObjectUri::Parse(uri);
  if (parsed.scheme != CodeObjectUri::Scheme::kFile) return std::nullopt;
  FileRange range;
  range.path_ = parsed.path;
  range.start_ = parsed.offset;
  if (stat(range.path_.c_str(), &range.about_) != 0 || !S_ISREG(range.about_.st_mode)) {
    return std::nullopt;
  }
  return range;
}

bool FileRange::Read(uint64_t offset, std::span<char> into) const {
  const int fd = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return false;
  struct stat now;
  const bool ok = fstat(fd, &now) == 0 && now.st_ino == about_.st_ino &&
                  now.st_size == about_.st_size &&
                  std::memcmp(&now.st_mtim, &about_.st_mtim, sizeof now.st_mtim) == 0 &&
                  pread(fd, into.data(), into.size(), start_ + offset) == std::ssize(into);
  close(fd);
  return ok;
}

std::unique_ptr<CodeOrigin> CodeOrigin::Note(const std::string& uri, std::string_view image) {
  auto origin = std::make_unique<CodeOrigin>();
  if (image.size() > abi::kMaxCodeObjectBytes || !origin->NoteLayout(image)) return nullptr;
  origin->file_ = FileRange::Of(uri);
  const std::string_view tail = image.substr(origin->tail_offset_);
  const bool has_lines = origin->section_names_.find(".debug_line") != std::string::npos;
  if (has_lines && g_copied_bytes + tail.size() <= kMaxCopiedBytes) {
    origin->tail_copy_ = tail;
    g_copied_bytes += tail.size();
  } else if (!origin->file_) {
    origin->tail_address_ = reinterpret_cast<uintptr_t>(tail.data());
    origin->tail_hash_ = std::hash<std::string_view>()(tail);
  }
  return origin;
}

CodeOrigin::~CodeOrigin() { g_copied_bytes -= tail_copy_.size(); }

bool CodeOrigin::NoteLayout(std::string_view image) {
  const std::vector<Elf64_Ehdr> header = ReadTable<Elf64_Ehdr>(image, 0, 1);
  if (header.empty() || !image.starts_with(ELFMAG)) return false;
  size_ = image.size();
  for (const auto& segment : ReadTable<Elf64_Phdr>(image, header[0].e_phoff, header[0].e_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    tail_offset_ = std::clamp(segment.p_offset + segment.p_filesz, tail_offset_, size_);
  }
  sections_ = ReadTable<Elf64_Shdr>(image, header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx < sections_.size()) {
    const Elf64_Shdr& names = sections_[header[0].e_shstrndx];
    section_names_ = image.substr(std::min(names.sh_offset, size_),
                                  std::min(names.sh_size, kMaxSectionNameBytes));
  }
  return true;
}

// The tail is read through the kernel, since the application may have unmapped it.
std::optional<std::string> CodeOrigin::Tail() const {
  if (!tail_copy_.empty()) return tail_copy_;
  if (tail_address_ == 0) return std::nullopt;
  std::string tail(size_ - tail_offset_, '\0');
  const int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (memory < 0) return std::nullopt;
  const bool is_whole = pread(memory, tail.data(), tail.size(), tail_address_) == std::ssize(tail);
  close(memory);
  if (!is_whole || std::hash<std::string_view>()(tail) != tail_hash_) return std::nullopt;
  return tail;
}

std::string CodeOrigin::MakeTail(Elf64_Ehdr& header) const {
  std::string tail = section_names_ + '\0';
  header.e_shoff = abi::PaddedSize(tail_offset_ + tail.size());
  header.e_shnum = sections_.size();
  tail.resize(header.e_shoff - tail_offset_);
  for (size_t index = 0; index < sections_.size(); ++index) {
    Elf64_Shdr section = sections_[index];
    if (index == header.e_shstrndx) {
      section.sh_offset = tail_offset_;
      section.sh_size = section_names_.size() + 1;
    } else if (!(section.sh_flags & SHF_ALLOC)) {
      section = {};
    }
    tail.append(reinterpret_cast<const char*>(&section), sizeof section);
  }
  return tail;
}

}  // namespace rocprofd::agent
