#include "inspect/target.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace rocprofd::inspect {

bool Mapping::is_safe_to_read() const {
  if (!is_readable || path.starts_with("/sys/") || path.starts_with("/proc/")) return false;
  // Some runtimes have the driver allocate a queue's descriptor or its ring.
  return !path.starts_with("/dev/") || is_render_node() || path.starts_with("/dev/shm/") ||
         path.starts_with("/dev/zero");
}

std::vector<Mapping> ParseMappings(std::string_view text) {
  std::vector<Mapping> mappings;
  while (!text.empty()) {
    const std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    Mapping mapping;
    char rights[5] = {};
    int path_start = 0;
    std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n", &mapping.start,
                &mapping.end, rights, &mapping.offset, &path_start);
    // The process may have changed its mappings while they were listed.
    const uint64_t last_end = mappings.empty() ? 0 : mappings.back().end;
    if (path_start == 0 || mapping.start < last_end || mapping.end <= mapping.start) continue;
    mapping.is_readable = rights[0] == 'r';
    mapping.is_writable = rights[1] == 'w';
    mapping.path = line.substr(path_start);
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

// It reads in small steps, since the page after the text's end need not be mapped.
std::string Bytes::ReadText(uint64_t offset, size_t max_bytes) const {
  constexpr uint64_t kStep = 256;
  std::string text;
  for (char piece[kStep]; text.size() < max_bytes && offset < size_;) {
    const size_t size = std::min(kStep - (start_ + offset) % kStep, size_ - offset);
    if (!Read(offset, piece, size)) break;
    const size_t length = strnlen(piece, size);
    text.append(piece, length);
    if (length < size) break;
    offset += size;
  }
  return text.substr(0, max_bytes);
}

Bytes Bytes::Part(uint64_t offset, uint64_t size) const {
  offset = std::min(offset, size_);
  return {reader_, start_ + offset, std::min(size, size_ - offset)};
}

bool Target::Read(uint64_t address, void* into, size_t size) {
  if (address + size < address) return false;
  for (uint64_t checked = address; checked < address + size;) {
    const Mapping* mapping = MappingAt(checked);
    if (mapping == nullptr || !mapping->is_safe_to_read()) return false;
    checked = mapping->end;
  }
  return size == 0 || ReadUnchecked(address, into, size);
}

Bytes Target::Memory() {
  auto read = [this](uint64_t address, void* into, size_t size) {
    return Read(address, into, size);
  };
  return {read, 0, UINT64_MAX};
}

const Mapping* Target::MappingAt(uint64_t address) const {
  const auto found = std::ranges::upper_bound(mappings_, address, {}, &Mapping::end);
  return found != mappings_.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace rocprofd::inspect
