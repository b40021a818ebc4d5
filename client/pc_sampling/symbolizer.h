// Turns the PCs of a capture's samples and thread traces into instructions and source lines. A
// command or an exporter owns it, and uses it on one thread. What it gives lives as long as it
// does.
#pragma once

#include <absl/container/node_hash_map.h>

#include <set>
#include <tuple>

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
  // The code object's URI. It is empty outside all known code, and `address` and `offset` are then
  // the GPU's address.
  std::string code_object;
  uint64_t address = 0;  // In the ELF file.
  uint64_t offset = 0;   // From the start of the function.
  std::string instruction;
  uint32_t size = 0;  // 0 if it could not be disassembled.
  // The user's own line, which is that of frames[own_frame].
  std::string file;
  int line = 0;
  std::vector<Frame> frames;  // The innermost first.
  size_t own_frame = 0;
};

class Symbolizer {
 public:
  static absl::StatusOr<std::unique_ptr<Symbolizer>> Open(CaptureView& view);

  // Uses the code that was loaded at the sample's time.
  const Location& Find(const Process& process, const rocprofd_pc_sample_t& sample);
  // `address` is in the code object's ELF file, or is the GPU's if the id is 0. Returns null unless
  // the capture has an instruction there.
  const Location* Find(const Process& process, const rocprofd_shader_data_t& trace,
                       uint64_t code_object_id, uint64_t address);

  // Lists a Location's function in program order, without the padding at its end. The list is empty
  // if the function has no symbol, or there is no disassembler for it.
  std::vector<const Location*> InstructionsOf(const capture::Kernel& function);

  // What could not be shown so far, and what to do about it.
  const std::set<std::string>& warnings() const { return warnings_; }

 private:
  // One ELF file; or a code object whose bytes the capture lacks; or a process's unknown code.
  struct Code {
    std::string uri;  // Empty for unknown code.
    std::unique_ptr<CodeFile> file;
    const Disassembler* disassembler = nullptr;
    std::string name_of_rest;  // For what lies in no function.
    std::map<std::string, capture::Kernel> functions;
    absl::node_hash_map<uint64_t, Location> locations;
  };
  struct Loaded {
    rocprofd_code_object_t record;
    std::string uri;
    uint64_t unloaded_ns = UINT64_MAX;
  };

  explicit Symbolizer(CaptureView& view) : view_(view) {}

  void AddCodeObject(uint64_t process_key, const rocprofd_code_object_t& record);
  const Loaded* FindLoaded(const Process& process, uint32_t gpu_id,
                           absl::FunctionRef<bool(const Loaded&)> is_it) const;
  const Loaded* LoadedAt(const Process& process, uint32_t gpu_id, uint64_t pc,
                         uint64_t time_ns) const;
  Code& CodeOf(const Process& process, const Loaded* loaded);
  const Disassembler* DisassemblerFor(const std::string& architecture);
  const Location& At(Code& code, uint64_t address);
  static void Describe(const Code& code, Location& location);

  CaptureView& view_;
  capture::CodeImages images_;
  // By process key and GPU, in the order of loading.
  std::map<std::pair<uint64_t, uint32_t>, std::vector<Loaded>> loaded_;
  // By content id, or for code without bytes, by process key and code object id.
  std::map<std::tuple<uint64_t, uint64_t, uint32_t>, Code> codes_;
  // The disassembler of each architecture, or null if comgr has none.
  std::map<std::string, std::unique_ptr<Disassembler>> disassemblers_;
  std::map<const capture::Kernel*, std::pair<Code*, const CodeFile::Function*>> symbols_;
  std::set<std::string> warnings_;
};

}  // namespace rocprofd::analysis
