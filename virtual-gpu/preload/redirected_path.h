// A path as the virtual machine has it: inside the node if the GPU driver would provide it, and
// otherwise unchanged, at the cost of a few comparisons. It lives on the stack of a hook.
#pragma once

#include <optional>
#include <string>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

class RedirectedPath {
 public:
  enum class Use { kOpen, kInspect };

  RedirectedPath(const char* path, Use use);

  const char* c_str() const { return redirected_.empty() ? original_ : redirected_.c_str(); }

 private:
  const char* original_;
  std::string redirected_;
  std::optional<ScopedFd> gauge_;  // Holds a reading until it has been opened.
};

}  // namespace rocprofd::vgpu
