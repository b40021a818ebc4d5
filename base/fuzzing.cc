#include "base/fuzzing.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sanitizer/common_interface_defs.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/files.h"

namespace rocprofd::fuzzing {
namespace {

constexpr char kSeparator[] = "<|>";

bool g_scratch_in_use = false;

void Fail(std::string_view what, std::source_location where) {
  // Standard error may have been closed, to silence the code under test.
  __sanitizer_report_error_summary(
      fmt::format("{}:{}: {}", where.file_name(), where.line(), what).c_str());
  std::abort();
}

// The folder has a link for each thread.
uintmax_t CountThreads() { return std::filesystem::hard_link_count("/proc/self/task"); }

// LeakSanitizer looks after each input, and takes what an ending thread holds for a leak.
void AwaitThreads(uintmax_t count) {
  constexpr useconds_t kPollUs = 50;
  while (CountThreads() > count) usleep(kPollUs);
}

}  // namespace

void Check(bool holds, std::source_location where) {
  if (!holds) Fail("the check failed", where);
}

void Check(const absl::Status& status, std::source_location where) {
  if (!status.ok()) Fail(MessageOf(status), where);
}

const std::string& ScratchDirectory() {
  static const std::string path =
      std::filesystem::temp_directory_path() / fmt::format("rocprofd-fuzzer-{}", getpid());
  if (!std::exchange(g_scratch_in_use, true)) Check(MakeDirectories(path, 0700));
  return path;
}

std::vector<std::string_view> Parts(std::string_view input) {
  std::vector<std::string_view> parts;
  for (const absl::string_view part : absl::StrSplit(ToAbsl(input), kSeparator)) {
    parts.emplace_back(part.data(), part.size());
  }
  return parts;
}

std::string Joined(const std::vector<std::string>& parts) {
  return absl::StrJoin(parts, kSeparator);
}

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  if (*argc != 3 || std::string_view((*argv)[1]) != "--write-seeds") return 0;
  int number = 0;
  for (const std::string& seed : Seeds()) {
    Check(ReplaceFile(fmt::format("{}/seed-{}", (*argv)[2], ++number), seed));
  }
  std::exit(0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const uintmax_t threads = CountThreads();
  Run({reinterpret_cast<const char*>(bytes), size});
  AwaitThreads(threads);
  if (g_scratch_in_use) std::filesystem::remove_all(ScratchDirectory());
  g_scratch_in_use = false;
  return 0;
}

}  // namespace rocprofd::fuzzing
