#include "inspect/loaded_code.h"

#include <link.h>

#include "agent-lib/core/code/code_object_uri.h"
#include "inspect/elf_image.h"

namespace rocprofd::inspect {
namespace {

constexpr size_t kMaxCodeObjects = 1 << 16;
// Wheels bring their own copy, so a process may have several.
constexpr int kMaxRuntimes = 4;
constexpr size_t kMaxUriBytes = 16 << 10;

}  // namespace

LoadedCode::LoadedCode(Target& target) : target_(target) {
  int runtimes = 0;
  for (const Mapping& mapping : target.mappings()) {
    if (mapping.offset != 0 || mapping.path.find("/libhsa-runtime64") == std::string::npos)
      continue;
    if (const auto list = FindExport(target.Memory(), mapping.start, "_amdgpu_r_debug"))
      ReadList(*list);
    if (++runtimes == kMaxRuntimes) break;
  }
}

// The list has the layout of the dynamic loader's own list. An entry that is met twice closes a
// circle.
void LoadedCode::ReadList(uint64_t address) {
  uint64_t next = 0;
  if (!target_.Read(address + offsetof(r_debug, r_map), next)) return;
  for (link_map entry; uris_.size() < kMaxCodeObjects && target_.Read(next, entry);) {
    if (!uris_.try_emplace(entry.l_addr, reinterpret_cast<uint64_t>(entry.l_name)).second) return;
    next = reinterpret_cast<uint64_t>(entry.l_next);
  }
}

std::optional<CodeObject> LoadedCode::At(uint64_t address) {
  const auto after = uris_.upper_bound(address);
  if (after == uris_.begin()) return std::nullopt;
  const auto [load_delta, uri_address] = *std::prev(after);
  const std::string uri = target_.Memory().ReadText(uri_address, kMaxUriBytes);
  const std::optional<Bytes> file = Open(uri);
  const std::optional<Extent> extent = file ? ExtentOfCodeObject(*file) : std::nullopt;
  if (!extent) return std::nullopt;
  CodeObject code{uri, *file, load_delta + extent->first, extent->end - extent->first, load_delta};
  return code.Holds(address) ? std::optional(std::move(code)) : std::nullopt;
}

std::optional<Bytes> LoadedCode::Open(std::string_view uri) {
  using Scheme = agent::CodeObjectUri::Scheme;
  const auto [scheme, path, offset, size] = agent::CodeObjectUri::Parse(uri);
  if (scheme == Scheme::kMemory && size) return target_.Memory().Part(offset, *size);
  if (scheme != Scheme::kFile) return std::nullopt;
  return OpenFile(path, offset, size.value_or(UINT64_MAX));
}

// A library that holds code objects is mapped, and stays as it was when its file is upgraded.
std::optional<Bytes> LoadedCode::OpenFile(const std::string& path, uint64_t offset, uint64_t size) {
  const std::string deleted = path + " (deleted)";
  for (const Mapping& mapping : target_.mappings()) {
    const uint64_t start = offset - mapping.offset;
    if ((mapping.path == path || mapping.path == deleted) && mapping.is_safe_to_read() &&
        start < mapping.size() && size <= mapping.size() - start) {
      return target_.Memory().Part(mapping.start + start, size);
    }
  }
  const std::optional<Bytes> file = target_.OpenFile(path);
  return file ? std::optional(file->Part(offset, size)) : std::nullopt;
}

}  // namespace rocprofd::inspect
