// A view of the dynamic symbols and relocations of a program or library that the loader has mapped.
// It is for use inside dl_iterate_phdr(), which keeps the object loaded, and allocates nothing.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace rocprofd::agent {

// Calls `visit` with each object's dl_phdr_info until it returns false. It holds the loader's lock
// meanwhile, so `visit` must not throw.
template <typename Visitor>
void ForEachObject(Visitor visit) {
  dl_iterate_phdr([](dl_phdr_info* info, size_t,
                     void* visitor) { return (*static_cast<Visitor*>(visitor))(*info) ? 0 : 1; },
                  &visit);
}

inline bool IsDefinedFunction(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
}

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info);

  // Returns null unless it defines a function of that name.
  Elf64_Sym* FindFunction(std::string_view name) const;
  bool Imports(std::string_view name) const;
  // Whether its code has a direct call or jump to one of `addresses`, which are sorted.
  bool BranchesToAnyOf(std::span<const uintptr_t> addresses) const;
  // The range of addresses that its loaded segments span.
  uintptr_t begin() const;
  uintptr_t end() const;
  bool Contains(uintptr_t address) const { return address >= begin() && address < end(); }
  uintptr_t base() const { return base_; }

  // Calls `visit(name, word)` for each word in which the loader puts the address of a symbol.
  template <typename Visitor>
  void ForEachBinding(Visitor visit) const {
    for (const std::span<const Elf64_Rela> table : {data_relocations_, call_relocations_}) {
      for (const Elf64_Rela& relocation : table) {
        const uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64)
          continue;
        visit(names_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name,
              reinterpret_cast<uint64_t*>(base_ + relocation.r_offset));
      }
    }
  }

  // Changes a word of the object, also on a read-only page. Returns false if the system forbids
  // that.
  bool Store(uint64_t* word, uint64_t value) const;

 private:
  Elf64_Sym* IfFunction(uint32_t index, std::string_view name) const;
  int ProtectionOf(uintptr_t page) const;

  const uintptr_t base_;
  const std::span<const Elf64_Phdr> segments_;
  Elf64_Sym* symbols_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  std::span<const Elf64_Rela> data_relocations_;
  std::span<const Elf64_Rela> call_relocations_;
};

}  // namespace rocprofd::agent
