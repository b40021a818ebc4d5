#include "inspect/elf_image.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace rocprofd::inspect {
namespace {

constexpr uint64_t kMaxDynamicEntries = 256;
constexpr uint32_t kMaxChainLength = 4096;
constexpr uint64_t kMaxSymbols = 1 << 22;
constexpr size_t kMaxSymbolBytes = 64 << 10;
constexpr std::string_view kDescriptorSuffix = ".kd";

std::optional<Elf64_Ehdr> HeaderOf(const Bytes& file) {
  Elf64_Ehdr header;
  const bool is_elf = file.Read(0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                      header.e_ident[EI_CLASS] == ELFCLASS64;
  return is_elf ? std::optional(header) : std::nullopt;
}

// Visits a table's entries, for as long as they can be read.
template <typename Entry, typename Visit>
void ForEachEntry(const Bytes& file, uint64_t offset, uint64_t count, Visit visit) {
  constexpr uint64_t kEntriesPerRead = 256;
  Entry entries[kEntriesPerRead];
  for (uint64_t done = 0; done < count; done += kEntriesPerRead) {
    const size_t now = std::min(kEntriesPerRead, count - done);
    if (!file.Read(offset + done * sizeof(Entry), entries, now * sizeof(Entry))) return;
    std::for_each(entries, entries + now, visit);
  }
}

// The addresses that its dynamic section gives, by tag. The loader may or may not have moved them.
std::map<int64_t, uint64_t> DynamicAddresses(const Bytes& memory, uint64_t base) {
  const Bytes library = memory.Part(base, UINT64_MAX);
  const std::optional<Elf64_Ehdr> header = HeaderOf(library);
  if (!header) return {};
  Elf64_Phdr dynamic{};
  ForEachEntry<Elf64_Phdr>(library, header->e_phoff, header->e_phnum, [&](const auto& segment) {
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  });
  std::map<int64_t, uint64_t> addresses;
  const uint64_t count = std::min(dynamic.p_memsz / sizeof(Elf64_Dyn), kMaxDynamicEntries);
  ForEachEntry<Elf64_Dyn>(library, dynamic.p_vaddr, count, [&](const Elf64_Dyn& entry) {
    addresses[entry.d_tag] = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
  });
  return addresses;
}

uint32_t GnuHash(std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char byte : name) hash = hash * 33 + byte;
  return hash;
}

}  // namespace

std::optional<uint64_t> FindExport(const Bytes& memory, uint64_t base, std::string_view name) {
  std::map<int64_t, uint64_t> tables = DynamicAddresses(memory, base);
  struct {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  } hash;
  if (!memory.Read(tables[DT_GNU_HASH], hash) || hash.buckets == 0) return std::nullopt;
  const uint64_t buckets = tables[DT_GNU_HASH] + sizeof hash + hash.filter_words * sizeof(uint64_t);
  const uint64_t chains = buckets + hash.buckets * sizeof(uint32_t);
  uint32_t index = 0;
  if (!memory.Read(buckets + GnuHash(name) % hash.buckets * sizeof index, index))
    return std::nullopt;
  for (uint32_t length = 0; length < kMaxChainLength; ++length, ++index) {
    Elf64_Sym symbol;
    uint32_t link = 0;
    if (!memory.Read(tables[DT_SYMTAB] + index * sizeof symbol, symbol) ||
        !memory.Read(chains + (index - hash.first_symbol) * sizeof link, link)) {
      break;
    }
    if (memory.ReadText(tables[DT_STRTAB] + symbol.st_name, name.size() + 1) == name)
      return base + symbol.st_value;
    if ((link & 1) != 0) break;  // The last of its chain.
  }
  return std::nullopt;
}

std::optional<Extent> ExtentOfCodeObject(const Bytes& file) {
  const std::optional<Elf64_Ehdr> header = HeaderOf(file);
  if (!header || header->e_machine != EM_AMDGPU) return std::nullopt;
  Extent extent{.first = UINT64_MAX};
  ForEachEntry<Elf64_Phdr>(file, header->e_phoff, header->e_phnum, [&](const auto& segment) {
    if (segment.p_type != PT_LOAD) return;
    extent = {std::min(extent.first, segment.p_vaddr),
              std::max(extent.end, segment.p_vaddr + segment.p_memsz)};
  });
  return extent.first < extent.end ? std::optional(extent) : std::nullopt;
}

void NameKernels(const Bytes& file, uint64_t load_delta, std::map<uint64_t, std::string>& names) {
  const std::optional<Elf64_Ehdr> header = HeaderOf(file);
  if (!header) return;
  Elf64_Shdr symbols{}, strings{};
  ForEachEntry<Elf64_Shdr>(file, header->e_shoff, header->e_shnum, [&](const auto& section) {
    if (section.sh_type == SHT_DYNSYM) symbols = section;
  });
  if (!file.Read(header->e_shoff + symbols.sh_link * sizeof strings, strings)) return;
  const Bytes texts = file.Part(strings.sh_offset, strings.sh_size);
  const uint64_t count = std::min(symbols.sh_size / sizeof(Elf64_Sym), kMaxSymbols);
  ForEachEntry<Elf64_Sym>(file, symbols.sh_offset, count, [&](const Elf64_Sym& symbol) {
    const auto wanted = names.find(symbol.st_value + load_delta);
    if (wanted == names.end() || !wanted->second.empty()) return;
    const std::string name = texts.ReadText(symbol.st_name, kMaxSymbolBytes);
    if (name.ends_with(kDescriptorSuffix))
      wanted->second = name.substr(0, name.size() - kDescriptorSuffix.size());
  });
}

}  // namespace rocprofd::inspect
