// Turns the PCs of a capture's samples into instructions and source lines. A command or an exporter
// owns it, and uses it on one thread.
#pragma once

#include <absl/container/node_hash_map.h>

#include <set>

#include "capture/code_images.h"
#include "client/analysis/capture_view.h"
#include "client/pc_sampling/code_file.h"
#include "client/pc_sampling/disassembler.h"

namespace rocprofd::analysis {

// An instruction. Processes that loaded the same code share it.
struct Location {
  // "file:line", or nothing.
  std::string Source() const { return file.empty() ? "" : file + ":" + std::to_string(line); }

  // The kernel, or a function that kernels call. Locations in one function have the same pointer.
  const capture::Kernel* function = nullptr;
  bool is_in_kernel = false;
  // Empty outside all known code, and then both numbers are the GPU's address.
  std::string code_object;
  uint64_t address = 0;  // In the ELF file.
  uint64_t offset = 0;   // From the start of the function.
  std::string instruction;
  std::string file;
  int line = 0;
};

class Symbolizer {
 public:
  static absl::StatusOr<std::unique_ptr<Symbolizer>> Open(CaptureView& view);

  // Uses the code that was loaded at the sample's time. The result lives as long as this does.
  const Location& Find(const Process& process, const rocprofd_pc_sample_t& sample);

  // What could not be shown so far, and what to do about it.
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  struct Loaded {
    rocprofd_code_object_t record;
    std::string uri;
    uint64_t unloaded_ns = UINT64_MAX;
  };

  explicit Symbolizer(CaptureView& view) : view_(view) {}

  void AddCodeObject(uint64_t process_key, const rocprofd_code_object_t& record);
  const Loaded* LoadedAt(const Process& process, const rocprofd_pc_sample_t& sample) const;
  void Describe(const Process& process, const Loaded& loaded, Location& location);
  const capture::Kernel* FunctionNamed(uint64_t scope, const std::string& name);

  CaptureView& view_;
  capture::CodeImages images_;
  // By process key and GPU, in the order of loading.
  std::map<std::pair<uint64_t, uint32_t>, std::vector<Loaded>> loaded_;
  // By content id, and by architecture. Each is tried once; until then its status is "unknown".
  std::map<uint64_t, absl::StatusOr<std::unique_ptr<CodeFile>>> files_;
  std::map<std::string, absl::StatusOr<std::unique_ptr<Disassembler>>> disassemblers_;
  // A scope is a content id, or for code without bytes, something that tells it from other code.
  std::map<std::pair<uint64_t, std::string>, capture::Kernel> functions_;
  absl::node_hash_map<std::pair<uint64_t, uint64_t>, Location> locations_;
  std::set<std::string> warnings_;
};

}  // namespace rocprofd::analysis
