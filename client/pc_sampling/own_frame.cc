#include "client/pc_sampling/own_frame.h"

#include <algorithm>
#include <filesystem>
#include <string>

namespace rocprofd::analysis {
namespace {

// An instruction is charged to the earliest of these owners that it has.
enum class Owner { kUser, kLibrary, kToolchain, kNobody };

// The first two lists match anywhere in a path, since wheels, conda and modules each put ROCm
// somewhere else.
constexpr std::string_view kToolchainFolders[] = {
    "/include/hip/", "/hip/amd_detail/",   "/lib/clang/",      "/include/c++/",
    "/device-libs/", "/ROCm-Device-Libs/", "/triton/language/"};
constexpr std::string_view kLibraryFolders[] = {
    "/site-packages/",  "/dist-packages/",   "/include/rocprim/", "/include/hipcub/",
    "/include/thrust/", "/include/rocwmma/", "/include/rocrand/", "/include/hiprand/"};
constexpr std::string_view kSystemFolders[] = {"/usr/include/", "/usr/local/include/", "/usr/lib/",
                                               "/usr/lib64/", "/opt/rocm"};
// hipRTC compiles with a header that it holds in memory.
constexpr std::string_view kRuntimeCompilersHeader = "hiprtc_runtime.h";

Owner OwnerOf(const Frame& frame) {
  if (frame.file.empty() || frame.line == 0) return Owner::kNobody;
  const std::string path = std::filesystem::path(frame.file).lexically_normal();
  auto is_in = [&](std::string_view folder) { return path.find(folder) != std::string::npos; };
  auto is_under = [&](std::string_view folder) { return path.starts_with(folder); };
  if (std::ranges::any_of(kToolchainFolders, is_in) || path.ends_with(kRuntimeCompilersHeader))
    return Owner::kToolchain;
  const bool is_installed =
      std::ranges::any_of(kLibraryFolders, is_in) || std::ranges::any_of(kSystemFolders, is_under);
  return is_installed ? Owner::kLibrary : Owner::kUser;
}

}  // namespace

size_t OwnFrameOf(std::span<const Frame> frames) {
  const auto best = std::ranges::min_element(frames, {}, OwnerOf);
  // Where the compiler has merged calls from several lines, the kernel's file is all that is known.
  return OwnerOf(*best) >= Owner::kToolchain ? frames.size() - 1 : best - frames.begin();
}

}  // namespace rocprofd::analysis
