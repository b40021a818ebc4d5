#include "agent-lib/hsa/copy_kernel_names.h"

#include <utility>

namespace rocprofd::agent {

CopyKernel CopyKernelNamed(std::string_view name) {
  constexpr std::string_view kPrefix = "__amd_rocclr_";
  constexpr std::pair<std::string_view, CopyKernel> kKnown[] = {
      {"copyBuffer", CopyKernel::kBuffer},
      {"copyBufferAligned", CopyKernel::kBufferAligned},
      {"copyBufferRect", CopyKernel::kRectangle},
      {"copyBufferRectAligned", CopyKernel::kRectangle},
      {"copyBufferBatch", CopyKernel::kBatch},
      {"fillBufferAligned", CopyKernel::kFill},
      {"fillBufferAligned2D", CopyKernel::kFill2D}};
  if (!name.starts_with(kPrefix)) return CopyKernel::kNone;
  name.remove_prefix(kPrefix.size());
  for (const auto& [known, kernel] : kKnown) {
    if (name == known) return kernel;
  }
  return name.starts_with("copy") || name.starts_with("fill") ? CopyKernel::kUnknown
                                                              : CopyKernel::kNone;
}

}  // namespace rocprofd::agent
