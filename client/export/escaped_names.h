// The names of events as a format spells them. A long kernel name is escaped only once. Each writer
// owns one, and uses it on its own thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/name_table.h"

namespace rocprofd::exporters {

class EscapedNames {
 public:
  using Escape = std::string (*)(std::string_view);

  EscapedNames(analysis::NameTable& names, Escape escape) : names_(names), escape_(escape) {}

  // The name is valid until the next call.
  const std::string& Of(const analysis::Process& process, const rocprofd_record_t& record) {
    // Markers are not cached, since there is no bound on how many different texts they have.
    if (record.kind == ROCPROFD_KIND_MARKER) return marker_ = escape_(abi::DataOf(record));
    const analysis::NameId id = names_.IdOf(process, record);
    if (id >= escaped_.size()) escaped_.resize(id + 1);
    if (escaped_[id].empty()) escaped_[id] = escape_(names_[id]);
    return escaped_[id];
  }

 private:
  analysis::NameTable& names_;
  const Escape escape_;
  std::vector<std::string> escaped_;
  std::string marker_;
};

}  // namespace rocprofd::exporters
