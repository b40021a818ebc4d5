#include "virtual-gpu/device/code_object.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {
namespace {

using Image = std::span<const std::byte>;

constexpr std::string_view kDescriptorSuffix = ".kd";

// Returns an empty table unless all of it is inside the image: memory may only look like ELF.
template <typename T>
std::span<const T> Table(Image image, uint64_t offset, uint64_t count) {
  if (offset > image.size() || count > (image.size() - offset) / sizeof(T)) return {};
  return {reinterpret_cast<const T*>(image.data() + offset), count};
}

std::span<const Elf64_Phdr> Segments(Image image) {
  const auto header = Table<Elf64_Ehdr>(image, 0, 1);
  if (header.empty() || memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return {};
  return Table<Elf64_Phdr>(image, header[0].e_phoff, header[0].e_phnum);
}

std::span<const Elf64_Dyn> DynamicSection(Image image) {
  for (const auto& segment : Segments(image)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    return Table<Elf64_Dyn>(image, segment.p_vaddr, segment.p_memsz / sizeof(Elf64_Dyn));
  }
  return {};
}

bool IsPadding(uint32_t word) {
  constexpr uint32_t kNop = 0xbf800000;
  constexpr uint32_t kCodeEnd = 0xbf9f0000;
  return word == 0 || word == kNop || word == kCodeEnd;
}

// Kernels written in assembly, as Tensile's are, often have no size. Such a kernel reaches to the
// next symbol or the end of its segment, less the padding.
uint64_t CodeBytes(Image image, std::span<const Elf64_Sym> symbols, uint64_t entry) {
  uint64_t end = entry;
  for (const auto& segment : Segments(image)) {
    if (segment.p_type == PT_LOAD && entry - segment.p_vaddr < segment.p_memsz)
      end = segment.p_vaddr + segment.p_memsz;
  }
  for (const auto& symbol : symbols) {
    if (symbol.st_value == entry && symbol.st_size != 0) return symbol.st_size;
    // A label without a type may be in the middle of a kernel.
    if (symbol.st_value > entry && ELF64_ST_TYPE(symbol.st_info) != STT_NOTYPE)
      end = std::min(end, symbol.st_value);
  }
  auto words = Table<uint32_t>(image, entry, (end - entry) / sizeof(uint32_t));
  while (!words.empty() && IsPadding(words.back())) words = words.first(words.size() - 1);
  return words.size_bytes();
}

std::optional<KernelSymbol> FindInImage(Image image, uint64_t descriptor) {
  const auto dynamic = DynamicSection(image);
  const auto value_of = [&](int64_t tag) {
    const auto entry = std::ranges::find(dynamic, tag, &Elf64_Dyn::d_tag);
    return entry == dynamic.end() ? image.size() : entry->d_un.d_val;
  };
  struct HashHeader {
    uint32_t buckets;
    uint32_t symbols;
  };
  const auto hash = Table<HashHeader>(image, value_of(DT_HASH), 1);
  if (hash.empty()) return std::nullopt;
  const auto strings = Table<char>(image, value_of(DT_STRTAB), value_of(DT_STRSZ));
  const auto symbols = Table<Elf64_Sym>(image, value_of(DT_SYMTAB), hash[0].symbols);
  for (const auto& symbol : symbols) {
    if (symbol.st_value != descriptor || symbol.st_name >= strings.size()) continue;
    const char* start = &strings[symbol.st_name];
    const std::string_view name(start, strnlen(start, strings.size() - symbol.st_name));
    if (name.ends_with(kDescriptorSuffix)) {
      const uint64_t entry =
          descriptor + Table<KernelDescriptor>(image, descriptor, 1)[0].entry_offset;
      return KernelSymbol{std::string(name.substr(0, name.size() - kDescriptorSuffix.size())),
                          CodeBytes(image, symbols, entry)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<KernelSymbol> FindKernelSymbol(Image allocation, uint64_t offset) {
  for (uint64_t pages = offset / kPageBytes + 1; pages-- > 0;) {
    const uint64_t base = pages * kPageBytes;
    if (auto kernel = FindInImage(allocation.subspan(base), offset - base)) return kernel;
  }
  return std::nullopt;
}

}  // namespace rocprofd::vgpu
