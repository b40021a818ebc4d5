#include "agent-lib/libraries/object_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

namespace rocprofd::agent {
namespace {

constexpr uint64_t kPieceBytes = 64 << 10;
// Pieces overlap by this much, which is more than any name that we look for.
constexpr uint64_t kOverlapBytes = 64;
constexpr size_t kMaxSections = kPieceBytes / sizeof(Elf64_Shdr);

}  // namespace

ObjectFile::ObjectFile(const char* path, uint64_t max_name_bytes)
    : fd_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)),
      max_name_bytes_(max_name_bytes) {
  Elf64_Ehdr header;
  if (!Read(0, std::span(&header, 1)) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shnum > kMaxSections) {
    return;
  }
  section_names_ = header.e_shstrndx;
  sections_.resize(header.e_shnum);
  if (!Read(header.e_shoff, std::span(sections_))) sections_.clear();
}

ObjectFile::~ObjectFile() {
  if (fd_ >= 0) close(fd_);
}

template <typename Item>
bool ObjectFile::Read(uint64_t offset, std::span<Item> into) const {
  return pread(fd_, into.data(), into.size_bytes(), offset) ==
         static_cast<ssize_t>(into.size_bytes());
}

std::vector<std::pair<uint64_t, size_t>> ObjectFile::FindStrings(
    uint32_t section, std::span<const std::string_view> names) const {
  std::vector<std::pair<uint64_t, size_t>> places;
  if (!IsSearchable(section)) return places;
  const Elf64_Shdr& table = sections_[section];
  std::vector<char> piece;
  for (uint64_t start = 0; start < table.sh_size; start += kPieceBytes - kOverlapBytes) {
    piece.resize(std::min(kPieceBytes, table.sh_size - start));
    if (!Read(table.sh_offset + start, std::span(piece))) break;
    const char* const end = piece.data() + piece.size();
    for (size_t index = 0; index < names.size(); ++index) {
      // A name may be the end of a longer one, since linkers let them share their bytes.
      const std::string name = std::string(names[index]) + '\0';
      for (const char* at = piece.data();
           (at = static_cast<const char*>(memmem(at, end - at, name.data(), name.size()))); ++at) {
        places.emplace_back(start + (at - piece.data()), index);
      }
    }
  }
  return places;
}

bool ObjectFile::HasSection(std::string_view name) const {
  return !FindStrings(section_names_, {&name, 1}).empty();
}

std::vector<std::pair<size_t, Elf64_Sym>> ObjectFile::FindSymbols(
    uint32_t table_type, std::span<const std::string_view> names) const {
  std::vector<std::pair<size_t, Elf64_Sym>> found;
  const auto table = std::ranges::find(sections_, table_type, &Elf64_Shdr::sh_type);
  if (table == sections_.end()) return found;
  const auto places = FindStrings(table->sh_link, names);
  std::vector<Elf64_Sym> piece;
  const uint64_t count = places.empty() ? 0 : table->sh_size / sizeof(Elf64_Sym);
  for (uint64_t first = 0; first < count; first += piece.size()) {
    piece.resize(std::min(kPieceBytes / sizeof(Elf64_Sym), count - first));
    if (!Read(table->sh_offset + first * sizeof(Elf64_Sym), std::span(piece))) break;
    for (const Elf64_Sym& symbol : piece) {
      for (const auto& [place, index] : places) {
        if (symbol.st_name == place) found.emplace_back(index, symbol);
      }
    }
  }
  return found;
}

bool ObjectFile::LacksDynamicSymbol(std::string_view name) const {
  const auto table = std::ranges::find(sections_, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  return table != sections_.end() && IsSearchable(table->sh_link) &&
         FindStrings(table->sh_link, {&name, 1}).empty();
}

}  // namespace rocprofd::agent
