#include "client/analysis/name_table.h"

namespace rocprofd::analysis {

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

}  // namespace rocprofd::analysis
