// The code objects that a process has loaded, from the list that the runtime keeps for debuggers.
// Nothing here reads VRAM.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "inspect/target.h"

namespace rocprofd::inspect {

struct CodeObject {
  bool Holds(uint64_t address) const { return address - load_base < load_size; }

  std::string uri;
  Bytes file;
  uint64_t load_base;
  uint64_t load_size;
  uint64_t load_delta;
};

class LoadedCode {
 public:
  explicit LoadedCode(Target& target);

  // Returns nothing for the runtime's own kernels, which are in no list, or if the file is gone.
  std::optional<CodeObject> At(uint64_t address);

 private:
  void ReadList(uint64_t address);
  std::optional<Bytes> Open(std::string_view uri);
  std::optional<Bytes> OpenFile(const std::string& path, uint64_t offset, uint64_t size);

  Target& target_;
  std::map<uint64_t, uint64_t> uris_;  // The address of each one's URI, by its load delta.
};

}  // namespace rocprofd::inspect
