// A code object's ELF file. Addresses are the file's own. The Symbolizer owns it, and uses it on
// one thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/status.h"
#include "client/pc_sampling/debug_info.h"

struct Elf;

namespace rocprofd::analysis {

class CodeFile {
 public:
  struct Function {
    std::string mangled_name;
    uint64_t address;
    uint64_t size;
  };

  static absl::StatusOr<std::unique_ptr<CodeFile>> Parse(std::string bytes_untrusted);
  CodeFile(const CodeFile&) = delete;
  ~CodeFile();

  // Returns null if no function has the address.
  const Function* FunctionAt(uint64_t address) const;
  bool IsKernel(const Function& function) const {
    return descriptors_.contains(function.mangled_name + ".kd");
  }
  // Returns the bytes from `address` to the end of its section.
  std::string_view CodeFrom(uint64_t address) const;
  std::string_view CodeOf(const Function& function) const;

  const DebugInfo& debug_info() const { return debug_info_; }
  // Whether a compiler has left its version in the file, which an assembler does not.
  bool is_compiled() const { return is_compiled_; }

 private:
  explicit CodeFile(std::string bytes) : bytes_(std::move(bytes)) {}

  void ReadSections();

  std::string bytes_;
  Elf* elf_ = nullptr;
  DebugInfo debug_info_;
  bool is_compiled_ = false;
  std::set<std::string> descriptors_;
  // Both maps are keyed by the first address.
  std::map<uint64_t, Function> functions_;
  std::map<uint64_t, std::string_view> code_;
};

}  // namespace rocprofd::analysis
