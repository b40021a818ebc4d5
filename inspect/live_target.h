// A running process, through descriptors that can only read. It is never stopped or attached to.
#pragma once

#include <string>

#include "base/unique_fd.h"
#include "inspect/target.h"

namespace rocprofd::inspect {

// The kernel checks rights as these are opened, and not as they are read.
struct ProcessFiles {
  // `folder` is the process's folder in /proc. Throws std::system_error.
  static ProcessFiles Open(int folder);

  UniqueFd memory;
  UniqueFd mappings;
  UniqueFd pages;  // The kernel may lack it.
  UniqueFd environment;
  UniqueFd root;
};

// Returns the first megabytes of a file in /proc.
std::string ReadProcFile(const UniqueFd& file);

class LiveTarget final : public Target {
 public:
  explicit LiveTarget(const ProcessFiles& files)
      : Target(ParseMappings(ReadProcFile(files.mappings))), files_(files) {}

  std::vector<bool> ResidentPages(uint64_t address, size_t count) override;
  std::optional<Bytes> OpenFile(const std::string& path) override;

 private:
  bool ReadUnchecked(uint64_t address, void* into, size_t size) override;

  const ProcessFiles& files_;
};

}  // namespace rocprofd::inspect
