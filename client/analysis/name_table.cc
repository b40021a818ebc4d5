#include "client/analysis/name_table.h"

#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace rocprofd::analysis {
namespace {

std::string_view WithoutParameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t i = name.size() - 1; i > 0; --i) {
    depth += (name[i] == ')') - (name[i] == '(');
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

}  // namespace

NameId NameTable::LookUp(uint64_t key, const Process& process, const rocprofd_record_t& record) {
  const auto [known, is_new] = by_key_.try_emplace(key);
  if (is_new) known->second = Intern(process.catalog->NameOf(record));
  return known->second;
}

NameId NameTable::Intern(std::string_view name) {
  if (const auto known = by_text_.find(name); known != by_text_.end()) return known->second;
  const NameId id = names_.size();
  by_text_.emplace(names_.emplace_back(name), id);
  return id;
}

NameId NameTable::InternMarker(std::string_view text) {
  if (const auto known = by_text_.find(text); known != by_text_.end()) return known->second;
  return Intern(++marker_texts_ <= kMaxMarkerTexts ? text : kOtherMarkers);
}

std::string ShortName(std::string_view name, size_t width) {
  constexpr std::string_view kVoid = "void ";
  constexpr std::string_view kEllipsis = "...";
  std::string text = Printable(name);
  if (text.size() <= width) return text;
  text =
      absl::StrReplaceAll(std::string(WithoutParameters(text)), {{"(anonymous namespace)::", ""}});
  if (text.starts_with(kVoid)) text.erase(0, kVoid.size());
  if (text.size() <= width) return text;
  size_t cut = width - kEllipsis.size();
  while (ContinuesCharacter(text[cut])) --cut;
  return text.substr(0, cut).append(kEllipsis);
}

}  // namespace rocprofd::analysis
