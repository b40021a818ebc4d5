#include "client/pc_sampling/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <filesystem>

namespace rocprofd::analysis {
namespace {

// The limit is deeper than any template library nests, and shallow enough for the stack.
constexpr int kMaxScopeDepth = 512;

template <typename Value>
std::optional<Value> ValueAt(const std::map<uint64_t, std::optional<Value>>& runs,
                             uint64_t address) {
  const auto after = runs.upper_bound(address);
  return after == runs.begin() ? std::nullopt : std::prev(after)->second;
}

std::optional<Dwarf_Word> NumberOf(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number) != 0) return std::nullopt;
  return number;
}

}  // namespace

class DebugInfo::UnitReader {
 public:
  UnitReader(DebugInfo& info, Dwarf_Die& root) : info_(info), root_(root) {
    Dwarf_Attribute attribute;
    if (const char* folder = dwarf_formstring(dwarf_attr(&root, DW_AT_comp_dir, &attribute)))
      folder_ = folder;
  }

  void Read() {
    Dwarf_Lines* table = nullptr;
    size_t rows = 0;
    if (dwarf_getsrclines(&root_, &table, &rows) != 0) return;
    for (size_t index = 0; index < rows; ++index) AddLine(dwarf_onesrcline(table, index));
    if (dwarf_getsrcfiles(&root_, &files_, nullptr) == 0) AddCallsIn(root_, std::nullopt, 0);
  }

 private:
  std::string_view Keep(std::string text) { return *info_.texts_.insert(std::move(text)).first; }

  // ".." stays, since what precedes it may be a symbolic link.
  std::string_view PathOf(const char* file) {
    const auto [entry, is_new] = paths_.try_emplace(file);
    if (!is_new || file == nullptr) return entry->second;
    std::filesystem::path path;
    for (const std::filesystem::path& part : folder_ / file) {
      if (part != ".") path /= part;
    }
    return entry->second = Keep(path);
  }

  void AddLine(Dwarf_Line* row) {
    Dwarf_Addr address = 0;
    bool is_end = false;
    Line line{PathOf(dwarf_linesrc(row, nullptr, nullptr))};
    dwarf_lineaddr(row, &address);
    dwarf_lineendsequence(row, &is_end);
    dwarf_lineno(row, &line.number);
    if (is_end) {
      info_.lines_.try_emplace(address);
    } else {
      info_.lines_[address] = line;
    }
  }

  void AddCallsIn(Dwarf_Die& scope, std::optional<size_t> caller, int depth) {
    Dwarf_Die entry;
    if (depth == kMaxScopeDepth || dwarf_child(&scope, &entry) != 0) return;
    do {
      const int tag = dwarf_tag(&entry);
      // The linker leaves a function that it has discarded at address 0.
      if (Dwarf_Addr start = 0; dwarf_lowpc(&entry, &start) == 0 && start == 0) continue;
      if (tag == DW_TAG_inlined_subroutine) {
        AddCallsIn(entry, AddCall(entry, caller), depth + 1);
      } else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
                 tag == DW_TAG_namespace) {
        AddCallsIn(entry, caller, depth + 1);
      }
    } while (dwarf_siblingof(&entry, &entry) == 0);
  }

  // An inlined call is added after its caller, and takes over some of the caller's addresses.
  size_t AddCall(Dwarf_Die& entry, std::optional<size_t> caller) {
    const char* name = dwarf_diename(&entry);
    const std::optional<Dwarf_Word> file = NumberOf(entry, DW_AT_call_file);
    const size_t call = info_.calls_.size();
    info_.calls_.push_back(
        {.function = Keep(name != nullptr ? name : "(unnamed)"),
         .site = {PathOf(file ? dwarf_filesrc(files_, *file, nullptr, nullptr) : nullptr),
                  static_cast<int>(NumberOf(entry, DW_AT_call_line).value_or(0))},
         .caller = caller});
    auto& runs = info_.innermost_calls_;
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
      if (start >= end) continue;
      const std::optional<size_t> following = ValueAt(runs, end);
      runs.erase(runs.lower_bound(start), runs.upper_bound(end));
      runs[start] = call;
      runs[end] = following;
    }
    return call;
  }

  DebugInfo& info_;
  Dwarf_Die& root_;
  std::filesystem::path folder_;
  Dwarf_Files* files_ = nullptr;
  std::map<const char*, std::string_view> paths_;
};

// Reads every compilation unit, since Clang writes no index from addresses to units.
void DebugInfo::Read(Elf* elf_untrusted) {
  Dwarf* dwarf = dwarf_begin_elf(elf_untrusted, DWARF_C_READ, nullptr);
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    UnitReader(*this, root).Read();
  }
  dwarf_end(dwarf);
}

std::vector<Frame> DebugInfo::FramesAt(uint64_t address) const {
  const std::optional<Line> line = ValueAt(lines_, address);
  if (!line || line->file.empty()) return {};
  std::vector<Frame> frames = {{.file = line->file, .line = line->number}};
  for (auto index = ValueAt(innermost_calls_, address); index; index = calls_[*index].caller) {
    const Call& call = calls_[*index];
    frames.back().function = call.function;
    frames.push_back({.file = call.site.file, .line = call.site.number});
  }
  if (frames.size() == 1 && line->number == 0) frames[0].file = FileBefore(address, line->file);
  return frames;
}

// For line 0 the table just keeps the file that it had, which may be that of an inlined header.
std::string_view DebugInfo::FileBefore(uint64_t address, std::string_view otherwise) const {
  const auto row = std::prev(lines_.upper_bound(address));
  if (row == lines_.begin()) return otherwise;
  std::optional<size_t> call = ValueAt(innermost_calls_, std::prev(row)->first);
  if (!call) return otherwise;
  while (calls_[*call].caller) call = calls_[*call].caller;
  return calls_[*call].site.file;
}

}  // namespace rocprofd::analysis
