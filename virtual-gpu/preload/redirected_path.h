#pragma once

#include <string>

namespace rocprofd::vgpu {

// A path as the virtual machine has it: inside the node if the GPU driver would provide it, and
// otherwise unchanged, at the cost of a few comparisons.
class RedirectedPath {
 public:
  enum class Use { kOpen, kInspect };

  RedirectedPath(const char* path, Use use);

  const char* c_str() const { return redirected_.empty() ? original_ : redirected_.c_str(); }

 private:
  const char* original_;
  std::string redirected_;
};

}  // namespace rocprofd::vgpu
