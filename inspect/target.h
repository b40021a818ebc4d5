// The process that rocprofd-inspect reads. All that comes from it is its tenant's to make up, and
// may change between two reads. main() owns it; the program has one thread.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent-lib/hsa/queues/ring_view.h"

namespace rocprofd::inspect {

inline constexpr uint64_t kPageBytes = 4096;

// A line of /proc/PID/maps.
struct Mapping {
  uint64_t size() const { return end - start; }
  bool is_render_node() const { return path.starts_with("/dev/dri/renderD"); }
  // Reading a device's registers or doorbells may have an effect.
  bool is_safe_to_read() const;

  uint64_t start = 0;
  uint64_t end = 0;
  bool is_readable = false;
  bool is_writable = false;
  uint64_t offset = 0;
  std::string path;
};

// Returns the mappings in the order of their addresses.
std::vector<Mapping> ParseMappings(std::string_view text);

// A range of a file or of memory, from which no read strays.
class Bytes {
 public:
  using Reader = std::function<bool(uint64_t position, void* into, size_t size)>;

  Bytes(Reader reader, uint64_t start, uint64_t size)
      : reader_(std::move(reader)), start_(start), size_(size) {}

  uint64_t size() const { return size_; }
  bool Read(uint64_t offset, void* into, size_t size) const {
    return offset <= size_ && size <= size_ - offset && reader_(start_ + offset, into, size);
  }
  template <typename Value>
  bool Read(uint64_t offset, Value& value) const {
    return Read(offset, &value, sizeof value);
  }
  // Reads a text up to its NUL, and `max_bytes` at most.
  std::string ReadText(uint64_t offset, size_t max_bytes) const;
  // Returns as much of that part as lies within the range.
  Bytes Part(uint64_t offset, uint64_t size) const;

 private:
  Reader reader_;
  uint64_t start_;
  uint64_t size_;
};

class Target : public agent::ReadableMemory {
 public:
  // It reads only from mappings that are safe to read.
  bool Read(uint64_t address, void* into, size_t size) final;
  using ReadableMemory::Read;
  // Offsets in it are addresses.
  Bytes Memory();

  const std::vector<Mapping>& mappings() const { return mappings_; }
  // Returns null if there is none.
  const Mapping* MappingAt(uint64_t address) const;

  // Tells which of `count` pages from `address` on are resident. Reading any other would make the
  // kernel bring it in.
  virtual std::vector<bool> ResidentPages(uint64_t address, size_t count) = 0;
  // Opens a regular file, by its path in the process's own tree.
  virtual std::optional<Bytes> OpenFile(const std::string& path) = 0;

 protected:
  explicit Target(std::vector<Mapping> mappings) : mappings_(std::move(mappings)) {}
  virtual bool ReadUnchecked(uint64_t address, void* into, size_t size) = 0;

 private:
  const std::vector<Mapping> mappings_;
};

}  // namespace rocprofd::inspect
