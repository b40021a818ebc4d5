// What a code object's DWARF says of each instruction: its source line, and the calls through which
// it was inlined. A CodeFile owns it. It does not change once it has been read.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace rocprofd::analysis {

// A line of a function that was inlined, or of the function that holds the code.
struct Frame {
  std::string_view function;  // Empty for the function that holds the code.
  std::string_view file;
  int line = 0;  // 0 for code that the compiler made up.
};

class DebugInfo {
 public:
  DebugInfo() = default;
  DebugInfo(const DebugInfo&) = delete;

  // Takes what it can from a damaged file.
  void Read(Elf* elf_untrusted);

  bool has_lines() const { return !lines_.empty(); }
  // Returns the frames with the innermost first, or none if the address has no line. Their texts
  // live as long as the DebugInfo does.
  std::vector<Frame> FramesAt(uint64_t address) const;

 private:
  class UnitReader;

  struct Line {
    std::string_view file;
    int number = 0;
  };
  struct Call {
    std::string_view function;
    Line site;
    std::optional<size_t> caller;  // An earlier call.
  };

  std::string_view FileBefore(uint64_t address, std::string_view otherwise) const;

  std::set<std::string> texts_;
  std::vector<Call> calls_;
  // Each entry holds from its address to the next entry's.
  std::map<uint64_t, std::optional<Line>> lines_;
  std::map<uint64_t, std::optional<size_t>> innermost_calls_;
};

}  // namespace rocprofd::analysis
