#include "client/pc_sampling/code_file.h"

#include <gelf.h>

#include <algorithm>

namespace rocprofd::analysis {
namespace {

// The last entry that starts at or before `address`.
template <typename Map>
const typename Map::value_type* AtOrBefore(const Map& map, uint64_t address) {
  const auto after = map.upper_bound(address);
  return after == map.begin() ? nullptr : &*std::prev(after);
}

}  // namespace

absl::StatusOr<std::unique_ptr<CodeFile>> CodeFile::Parse(std::string bytes_untrusted) {
  std::unique_ptr<CodeFile> file(new CodeFile(std::move(bytes_untrusted)));
  elf_version(EV_CURRENT);
  file->elf_ = elf_memory(file->bytes_.data(), file->bytes_.size());
  if (elf_kind(file->elf_) != ELF_K_ELF) return absl::DataLossError("its bytes are not ELF");
  file->ReadSections();
  file->debug_info_.Read(file->elf_);
  return file;
}

CodeFile::~CodeFile() { elf_end(elf_); }

void CodeFile::ReadSections() {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
    GElf_Shdr header;
    Elf_Data* data = gelf_getshdr(section, &header) ? elf_getdata(section, nullptr) : nullptr;
    if (data == nullptr || data->d_buf == nullptr) continue;
    const std::string_view bytes(static_cast<const char*>(data->d_buf), data->d_size);
    if (header.sh_flags & SHF_EXECINSTR) code_[header.sh_addr] = bytes;
    // Clang's version is in .comment, which has these flags, as do DWARF's strings.
    if (header.sh_flags == (SHF_MERGE | SHF_STRINGS))
      is_compiled_ |= bytes.find("clang version") != std::string_view::npos;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol) != nullptr; ++index) {
      const char* name = elf_strptr(elf_, header.sh_link, symbol.st_name);
      if (name == nullptr) continue;
      if (std::string_view(name).ends_with(".kd")) descriptors_.insert(name);
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      functions_[symbol.st_value] = {name, symbol.st_value, symbol.st_size};
    }
  }
}

const CodeFile::Function* CodeFile::FunctionAt(uint64_t address) const {
  const auto* entry = AtOrBefore(functions_, address);
  // Hand-written assembly often gives no sizes.
  const bool is_inside =
      entry != nullptr && (entry->second.size == 0 || address - entry->first < entry->second.size);
  return is_inside ? &entry->second : nullptr;
}

std::string_view CodeFile::CodeFrom(uint64_t address) const {
  const auto* entry = AtOrBefore(code_, address);
  if (entry == nullptr || address - entry->first >= entry->second.size()) return {};
  return entry->second.substr(address - entry->first);
}

std::string_view CodeFile::CodeOf(const Function& function) const {
  const auto next = functions_.upper_bound(function.address);
  const uint64_t room = next != functions_.end() ? next->first - function.address : UINT64_MAX;
  return CodeFrom(function.address).substr(0, std::min(room, function.size ? function.size : room));
}

}  // namespace rocprofd::analysis
