// The little that rocprofd-inspect reads of ELF files. It holds no more than a few entries of one
// at a time, since a code object may have hundreds of megabytes.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "inspect/target.h"

namespace rocprofd::inspect {

// The address of a symbol of the shared library that is loaded at `base`, by its table in memory,
// which is there even if the file has been replaced.
std::optional<uint64_t> FindExport(const Bytes& memory, uint64_t base, std::string_view name);

struct Extent {
  uint64_t first = 0;
  uint64_t end = 0;
};

// The ELF addresses that a code object occupies once it is loaded. Returns nothing if it is no code
// object for an AMD GPU.
std::optional<Extent> ExtentOfCodeObject(const Bytes& file);

// Fills in each kernel's name that is still empty and that the file has. The keys are the addresses
// of the kernels' descriptors, which are `load_delta` above the file's.
void NameKernels(const Bytes& file, uint64_t load_delta, std::map<uint64_t, std::string>& names);

}  // namespace rocprofd::inspect
