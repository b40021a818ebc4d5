#include "agent-lib/libraries/loaded_object.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "agent-lib/core/process_state.h"

namespace rocprofd::agent {
namespace {

uintptr_t PageOf(uintptr_t address) { return address & ~(kPageBytes - 1); }

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  const auto dynamic = std::ranges::find(segments_, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic == segments_.end()) return;
  const Elf64_Rela *data = nullptr, *calls = nullptr;
  size_t data_count = 0, relative_count = 0, call_count = 0;
  for (const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr);
       entry->d_tag != DT_NULL; ++entry) {
    const uint64_t value = entry->d_un.d_val;
    // The loader relocates the entries in place, unless the section is read-only.
    void* address = reinterpret_cast<void*>(value < base_ ? base_ + value : value);
    if (entry->d_tag == DT_SYMTAB) symbols_ = static_cast<Elf64_Sym*>(address);
    if (entry->d_tag == DT_STRTAB) names_ = static_cast<const char*>(address);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = static_cast<const uint32_t*>(address);
    if (entry->d_tag == DT_HASH) sysv_hash_ = static_cast<const uint32_t*>(address);
    if (entry->d_tag == DT_RELA) data = static_cast<const Elf64_Rela*>(address);
    if (entry->d_tag == DT_RELASZ) data_count = value / sizeof(Elf64_Rela);
    if (entry->d_tag == DT_RELACOUNT) relative_count = value;
    if (entry->d_tag == DT_JMPREL) calls = static_cast<const Elf64_Rela*>(address);
    if (entry->d_tag == DT_PLTRELSZ) call_count = value / sizeof(Elf64_Rela);
  }
  data_relocations_ = std::span(data, data_count).subspan(std::min(relative_count, data_count));
  call_relocations_ = {calls, call_count};
}

Elf64_Sym* LoadedObject::FindFunction(std::string_view name) const {
  if (gnu_hash_ != nullptr && gnu_hash_[0] != 0) {
    const uint32_t bucket_count = gnu_hash_[0], first_hashed = gnu_hash_[1];
    const uint32_t* buckets = gnu_hash_ + 4 + size_t{2} * gnu_hash_[2];
    const uint32_t* chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const uint8_t letter : name) hash = hash * 33 + letter;
    for (uint32_t index = buckets[hash % bucket_count]; index >= first_hashed && index != 0;
         ++index) {
      const uint32_t entry = chains[index - first_hashed];
      if (Elf64_Sym* symbol = (entry | 1) == (hash | 1) ? IfFunction(index, name) : nullptr)
        return symbol;
      if (entry & 1) break;
    }
  } else if (sysv_hash_ != nullptr && sysv_hash_[0] != 0) {
    const uint32_t *buckets = sysv_hash_ + 2, *chains = buckets + sysv_hash_[0];
    uint32_t hash = 0;
    for (const uint8_t letter : name) {
      hash = (hash << 4) + letter;
      hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t index = buckets[hash % sysv_hash_[0]]; index != 0; index = chains[index]) {
      if (Elf64_Sym* symbol = IfFunction(index, name)) return symbol;
    }
  }
  return nullptr;
}

Elf64_Sym* LoadedObject::IfFunction(uint32_t index, std::string_view name) const {
  Elf64_Sym& symbol = symbols_[index];
  return IsDefinedFunction(symbol) && names_ + symbol.st_name == name ? &symbol : nullptr;
}

bool LoadedObject::Imports(std::string_view name) const {
  bool found = false;
  ForEachBinding([&](const char* bound, const uint64_t*) { found |= bound == name; });
  return found;
}

// The search does not know where instructions begin, but other bytes will hardly make the exact
// distance.
bool LoadedObject::BranchesToAnyOf(std::span<const uintptr_t> addresses) const {
  constexpr uint8_t kCall = 0xe8, kJump = 0xe9;
  constexpr size_t kBranchBytes = 5;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type != PT_LOAD || (~segment.p_flags & (PF_R | PF_X)) != 0) continue;
    const auto* code = reinterpret_cast<const uint8_t*>(base_ + segment.p_vaddr);
    for (size_t at = 0; at + kBranchBytes <= segment.p_filesz; ++at) {
      if (code[at] != kCall && code[at] != kJump) continue;
      int32_t distance = 0;
      std::memcpy(&distance, code + at + 1, sizeof distance);
      const uintptr_t target = reinterpret_cast<uintptr_t>(code) + at + kBranchBytes + distance;
      if (std::ranges::binary_search(addresses, target)) return true;
    }
  }
  return false;
}

// Segments are listed in the order of their addresses.
uintptr_t LoadedObject::begin() const {
  const auto first = std::ranges::find(segments_, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
  return first != segments_.end() ? base_ + first->p_vaddr : 0;
}

uintptr_t LoadedObject::end() const {
  uintptr_t end = 0;
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD) end = base_ + segment.p_vaddr + segment.p_memsz;
  }
  return end;
}

bool LoadedObject::Store(uint64_t* word, uint64_t value) const {
  const uintptr_t page = PageOf(reinterpret_cast<uintptr_t>(word));
  const int protection = ProtectionOf(page);
  const bool is_read_only = !(protection & PROT_WRITE);
  // A page with code stays executable, since another thread may be in it.
  void* address = reinterpret_cast<void*>(page);
  if (is_read_only && mprotect(address, kPageBytes, protection | PROT_WRITE) != 0) return false;
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
  if (is_read_only) mprotect(address, kPageBytes, protection);
  return true;
}

int LoadedObject::ProtectionOf(uintptr_t page) const {
  int protection = PROT_READ;
  for (const Elf64_Phdr& segment : segments_) {
    const uintptr_t begin = base_ + segment.p_vaddr, end = begin + segment.p_memsz;
    if (page < PageOf(begin) || page >= end) continue;
    // The loader protects only the whole pages of what it has relocated.
    if (segment.p_type == PT_GNU_RELRO && page < PageOf(end)) return PROT_READ;
    if (segment.p_type != PT_LOAD) continue;
    protection = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment.p_flags & PF_X ? PROT_EXEC : 0);
  }
  return protection;
}

}  // namespace rocprofd::agent
