// The file of a program or library, for what the loader does not map: its sections and its full
// table of symbols. It lives on the stack while that is looked at, and holds 64 KB of it at a time.
#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace rocprofd::agent {

class ObjectFile {
 public:
  // A file that cannot be read has no sections. A table with more than `max_name_bytes` of names is
  // not searched.
  ObjectFile(const char* path, uint64_t max_name_bytes);
  ObjectFile(const ObjectFile&) = delete;
  ~ObjectFile();

  bool HasSection(std::string_view name) const;
  // The entries for any of `names` in its table of that type, SHT_SYMTAB or SHT_DYNSYM, each with
  // the index of its name.
  std::vector<std::pair<size_t, Elf64_Sym>> FindSymbols(
      uint32_t table_type, std::span<const std::string_view> names) const;
  // Returns true only if the dynamic symbols can be searched, and `name` is not among them.
  bool LacksDynamicSymbol(std::string_view name) const;

 private:
  template <typename Item>
  bool Read(uint64_t offset, std::span<Item> into) const;
  bool IsSearchable(uint32_t section) const {
    return section < sections_.size() && sections_[section].sh_size <= max_name_bytes_;
  }
  // Where each of `names` is in a table of strings, with its index.
  std::vector<std::pair<uint64_t, size_t>> FindStrings(
      uint32_t section, std::span<const std::string_view> names) const;

  const int fd_;
  const uint64_t max_name_bytes_;
  uint32_t section_names_ = 0;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace rocprofd::agent
