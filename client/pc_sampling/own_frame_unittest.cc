#include "client/pc_sampling/own_frame.h"

#include <gtest/gtest.h>

namespace rocprofd::analysis {
namespace {

constexpr Frame kKernel{.file = "/home/me/gemm.hip", .line = 30};
constexpr Frame kOwnHeader{.file = "/home/me/include/tile.h", .line = 7};
constexpr Frame kHip{.file = "/opt/rocm-7.1.1/lib/llvm/bin/../../../include/hip/hip_fp16.h",
                     .line = 9};
constexpr Frame kRocprim{.file = "/opt/rocm/include/rocprim/block/block_scan.hpp", .line = 5};

size_t Own(const std::vector<Frame>& frames) { return OwnFrameOf(frames); }

TEST(OwnFrame, IsTheInnermostThatTheUserWrote) {
  EXPECT_EQ(Own({kKernel}), 0);
  EXPECT_EQ(Own({kHip, kHip, kKernel}), 2);
  EXPECT_EQ(Own({kHip, kRocprim, kOwnHeader, kKernel}), 2);
  // The user's functor, in a library's kernel.
  EXPECT_EQ(Own({kHip, kOwnHeader, kRocprim, kRocprim}), 1);
}

TEST(OwnFrame, SkipsHeadersWhereverTheyAreInstalled) {
  for (const char* file :
       {"/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/array",
        "/home/me/conda/lib/clang/19/include/__clang_hip_math.h",
        "/home/me/venv/lib/python3.12/site-packages/torch/include/c10/util/Half.h",
        "/home/me/triton/python/triton/language/standard.py",
        "/tmp/comgr-1/include/hiprtc_runtime.h", "/usr/include/eigen3/Eigen/Core"}) {
    EXPECT_EQ(Own({{.file = file, .line = 1}, kKernel}), 1) << file;
  }
}

TEST(OwnFrame, OfALibrarysKernelIsTheLibrarys) {
  EXPECT_EQ(Own({kHip, kRocprim, kRocprim}), 1);
  EXPECT_EQ(Own({kHip, kHip}), 1);
}

TEST(OwnFrame, IsTheCallIfTheCompilerMadeTheCodeUp) {
  EXPECT_EQ(Own({{.file = kOwnHeader.file}, kKernel}), 1);
  EXPECT_EQ(Own({kHip, {.file = kKernel.file}}), 1);
}

}  // namespace
}  // namespace rocprofd::analysis
