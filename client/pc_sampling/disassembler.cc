#include "client/pc_sampling/disassembler.h"

#include <absl/strings/ascii.h>
#include <dlfcn.h>

#include <optional>
#include <vector>

namespace rocprofd::analysis {
namespace {

constexpr const char* kLibraries[] = {"libamd_comgr.so.3", "libamd_comgr.so.2",
                                      "/opt/rocm/lib/libamd_comgr.so"};

struct Job {
  std::string_view code;
  std::string text;
};

uint64_t ReadCode(uint64_t from, char* to, uint64_t size, void* job) {
  const std::string_view code = static_cast<Job*>(job)->code;
  return from < code.size() ? code.copy(to, size, from) : 0;
}

void TakeText(const char* text, void* job) { static_cast<Job*>(job)->text = text; }

void IgnoreTarget(uint64_t, void*) {}

}  // namespace

// The functions below have not changed since comgr 2.0. They return 0 for success.
struct Disassembler::Library {
  explicit Library(const char* name) {
    void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) return;
    create =
        reinterpret_cast<decltype(create)>(dlsym(library, "amd_comgr_create_disassembly_info"));
    run = reinterpret_cast<decltype(run)>(dlsym(library, "amd_comgr_disassemble_instruction"));
    destroy =
        reinterpret_cast<decltype(destroy)>(dlsym(library, "amd_comgr_destroy_disassembly_info"));
  }

  int (*create)(const char* isa, decltype(&ReadCode), decltype(&TakeText), decltype(&IgnoreTarget),
                uint64_t* handle) = nullptr;
  int (*run)(uint64_t handle, uint64_t address, void* job, uint64_t* size) = nullptr;
  int (*destroy)(uint64_t handle) = nullptr;
};

absl::StatusOr<std::unique_ptr<Disassembler>> Disassembler::For(const std::string& architecture) {
  // Only the first library that exists is loaded, since two versions of LLVM cannot share a
  // process.
  static const auto kComgr = []() -> std::optional<Library> {
    for (const char* name : kLibraries) {
      if (const Library library(name); library.create && library.run && library.destroy)
        return library;
    }
    return std::nullopt;
  }();
  std::vector<std::string> names = {architecture};
  if (architecture == "gfx942") names.emplace_back("gfx940");  // Its instructions' older name.
  for (const std::string& name : names) {
    const std::string isa = "amdgcn-amd-amdhsa--" + name;
    if (uint64_t handle = 0;
        kComgr && kComgr->create(isa.c_str(), ReadCode, TakeText, IgnoreTarget, &handle) == 0) {
      return std::unique_ptr<Disassembler>(new Disassembler(*kComgr, handle));
    }
  }
  return absl::UnimplementedError(
      "no disassembler here knows " + architecture +
      ", so only offsets and lines are shown; install the comgr (libamd-comgr2) of a ROCm that "
      "supports it, in /opt/rocm or on LD_LIBRARY_PATH");
}

Disassembler::~Disassembler() { library_.destroy(handle_); }

Disassembler::Instruction Disassembler::First(std::string_view code) const {
  Job job{code};
  uint64_t size = 0;
  if (library_.run(handle_, 0, &job, &size) != 0) return {};
  return {std::string(absl::StripAsciiWhitespace(job.text)), static_cast<uint32_t>(size)};
}

}  // namespace rocprofd::analysis
