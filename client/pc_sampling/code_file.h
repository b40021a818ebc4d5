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

struct Elf;
struct Dwarf;

namespace rocprofd::analysis {

class CodeFile {
 public:
  struct Function {
    std::string mangled_name;
    uint64_t address;
    uint64_t size;
  };
  struct Line {
    const char* file = nullptr;  // Null after the end of a run of code.
    int number = 0;              // 0 for code that the compiler made up.
  };

  static absl::StatusOr<std::unique_ptr<CodeFile>> Parse(std::string bytes_untrusted);
  CodeFile(const CodeFile&) = delete;
  ~CodeFile();

  // Null if there is none.
  const Function* FunctionAt(uint64_t address) const;
  bool IsKernel(const Function& function) const {
    return descriptors_.contains(function.mangled_name + ".kd");
  }
  // For inlined code, the innermost.
  Line LineAt(uint64_t address) const;
  std::string_view CodeFrom(uint64_t address) const;

 private:
  explicit CodeFile(std::string bytes) : bytes_(std::move(bytes)) {}

  void ReadSections();
  void ReadLines();

  std::string bytes_;
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
  std::set<std::string> descriptors_;
  // All by their first address.
  std::map<uint64_t, Function> functions_;
  std::map<uint64_t, Line> lines_;
  std::map<uint64_t, std::string_view> code_;
};

}  // namespace rocprofd::analysis
